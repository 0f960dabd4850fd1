#pragma once

#include <map>
#include <set>

#include "server/jobs/feeds.hpp"
#include "server/jobs/overload_log.hpp"
#include "server/jobs/pool_status.hpp"
#include "server/jobs/runner.hpp"
#include "server/jobs/waiters.hpp"
#include "server/jobs/workers.hpp"

namespace weir {

// Decides which of one pool's ready jobs get queue slots, and which runs on the caller thread.
// On the strand, except for status().
//
// A ready job is in one of three places:
//   the ready set  it has a queue slot (see Workers)
//   the head       it has none, and is in memory. Held jobs, whose submitters still wait, are here
//   the store      it has none, and is not claimed (see Feeds)
// The head and the store together are the backlog. Only jobs more urgent than the store's horizon get slots,
// so slots go by urgency although the head may hold jobs that are less urgent than stored ones.
//
// Beside other nodes it keeps only a share in memory: a job for each thread, and what it is likely to start
// in the next moment. The rest stays in the store, for whichever node is free first.
class Dispatcher {
 public:
  struct Parts {
    Strand& strand;
    Ledger& ledger;
    Runner& runner;
    Waiters& waiters;
  };

  // `on_throttle` hears when the caller thread starts and stops being busy in a saturated pool.
  Dispatcher(const config::Pool& settings, const Parts& parts, std::function<void(bool)> on_throttle);

  const config::Pool& settings() const { return settings_; }
  void set_settings(const config::Pool& settings);

  // They take effect with set_handlers(), so that new threads start no job under its old limits.
  void prepare_settings(const config::Pool& settings);

  // The jobs that wait in memory under an older version of their handler go back to the store.
  void set_handlers(std::vector<HandlerEntry*> handlers);

  // Whether the pool's jobs, with those about to be committed, leave a thread or a slot for each of `count`.
  bool has_room_for(std::int64_t count) const { return load() + admitted_ + batched_ + count <= capacity(); }
  bool is_saturated() const { return !has_room_for(1); }
  void note_rejection();

  // Counts a ready job's submission until settle(). Says whether it should be stored as claimed.
  bool admit(Rank rank);

  // A submission's commit has ended. `claimed` is null if it failed or the job is not live.
  // Says whether the job is held: it waits for the caller thread or a slot, or is on the caller thread.
  bool settle(const LivePtr& claimed, const VersionPtr& admitted_under);

  // Counts the ready jobs of a batch while it is being stored, or with a negative number stops.
  void admit_batch(std::int64_t count);

  // Says whether one of them should be stored as claimed, which saves a write and a read. If so, it must be
  // settled once its commit has ended.
  bool admit_to_head(Rank rank);
  struct Admitted {
    std::int64_t key = 0;
    VersionPtr version;
  };
  void settle(const std::vector<Admitted>& jobs, Applied applied);

  // The submitter waits no longer, so the job is left to the workers.
  void end_hold(Rank rank);

  void note(HandlerEntry& entry, const HandlerNews& news) { feeds_.note(entry, news); }
  void act_on_news();
  void note_pulse(bool has_other_nodes);

  // Takes back a ready job. False if it has started, which its state then shows.
  bool withdraw(const LiveJob& job);

  // While either is on, nothing starts.
  void set_paused(bool paused);
  void set_store_down(bool is_down);

  // Gives the ready jobs back to the store.
  void release_all();

  // Does that, and starts nothing more.
  void stop();

  Strand::Clock::time_point latest_end_of_hold() const;  // For one that begins now.
  bool is_throttling() const { return throttling_; }
  PoolStatus status() const;

 private:
  std::int64_t threads() const { return static_cast<std::int64_t>(settings_.max_pool_size); }
  std::int64_t capacity() const { return threads() * static_cast<std::int64_t>(settings_.queue_size + 1); }
  std::int64_t load() const { return occupied_ + backlog(); }
  std::int64_t backlog() const { return std::ssize(head_) + feeds_.backlog(); }
  std::int64_t unheld() const { return std::ssize(head_) - std::ssize(held_); }
  bool may_start() const { return !paused_ && !store_down_ && !stopped_; }
  bool has_slot_candidate() const { return !head_.empty() && head_.begin()->first < feeds_.horizon(); }
  bool is_more_urgent_than_those_waiting(Priority priority) const;

  std::int64_t room_in_head() const;
  bool take_admitted(const LivePtr& claimed, const VersionPtr& admitted_under);
  void collect_reports();
  void dispatch();
  void fill_slots();
  void feed_caller();
  void claim();
  void take_claimed(const std::vector<LivePtr>& jobs, bool are_stale);
  bool take_back(const LiveJob& job);
  void take_back_slots();
  void shrink_head(std::int64_t unheld_to_keep);
  bool drop_hold(Rank rank);
  void apply_settings();
  void publish();

  const Parts parts_;
  const std::function<void(bool)> on_throttle_;
  mutable std::mutex settings_mutex_;  // Held to write settings_, and to read it off the strand.
  config::Pool settings_;
  std::vector<HandlerEntry*> handlers_;
  OverloadLog overload_log_;
  Feeds feeds_;

  std::map<Rank, LivePtr> head_;
  std::set<Rank> held_;        // In head_.
  std::set<Rank> for_caller_;  // Those of held_ that may run on the caller thread.
  // Jobs that are being committed: single ones, those of batches, and of those the ones bound for the head.
  std::int64_t admitted_ = 0;
  std::int64_t batched_ = 0;
  std::int64_t batched_for_head_ = 0;
  std::int64_t occupied_ = 0;          // Jobs that have a slot or are on a worker.
  std::optional<std::int64_t> share_;  // Set while there are other nodes.
  std::int64_t ended_since_pulse_ = 0;
  std::int64_t pace_ = 0;  // Attempts that end between two pulses, lately.
  bool throttling_ = false;
  bool store_down_ = false;
  bool stopped_ = false;
  Strand::Timer retry_;

  // Written on the strand and read by status().
  std::atomic<bool> paused_ = false;
  std::atomic<bool> caller_busy_ = false;
  metrics::Count caller_runs_;
  metrics::Count rejected_;
  metrics::Count shown_backlog_;
  std::atomic<bool> shown_saturated_ = false;
  std::atomic<Time> backlog_waits_since_ = Time::max();

  Workers workers_;
};

}  // namespace weir
