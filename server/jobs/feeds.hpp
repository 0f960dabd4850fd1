#pragma once

#include <map>
#include <set>

#include "server/jobs/ledger.hpp"

namespace weir {

// Knows what the store holds for one pool, and claims it. On the strand.
//
// The handlers without limits share one feed. Their ready jobs in the store are backlog, and none of them is
// more urgent than the horizon. A handler with limits has a feed of its own. Only the store knows which of
// its jobs may start, so it is asked whenever anything happens to them, and those that stay hold up no
// others.
class Feeds {
 public:
  // `deliver` gets the jobs of each claim. They are stale if the handlers have changed since it was made.
  using Deliver = std::function<void(const std::vector<LivePtr>& jobs, bool are_stale)>;

  // `take_back` undoes the delivery of a job, unless that has started or left.
  using TakeBack = std::function<bool(const LiveJob& job)>;

  Feeds(Strand& strand, Ledger& ledger, Deliver deliver, TakeBack take_back)
      : strand_(strand), ledger_(ledger), deliver_(std::move(deliver)), take_back_(std::move(take_back)) {}

  void set_handlers(const std::vector<HandlerEntry*>& handlers);

  // Goes by the handlers' counts afresh, as they have changed without news.
  void recount();

  void note(HandlerEntry& entry, const HandlerNews& news);

  // An attempt's end is on its way to the store. A claim that follows now can share its commit.
  void note_end(HandlerEntry& entry);

  // Gives a job that has not started back to the store. It stays in the backlog all the while.
  void release(const LivePtr& job, Haste haste = Haste::at_once);

  Rank horizon() const { return horizon_; }
  std::int64_t backlog() const { return stored_ + releasing_; }
  bool is_claiming() const { return is_claiming_; }

  // The jobs of handlers with limits that wait in memory, or are being claimed. It looks at each handler.
  std::int64_t limited_in_memory() const;

  // Claims up to `limit` of the backlog's jobs that are more urgent than `before`, unless a claim is under
  // way.
  void claim_backlog(std::size_t limit, Rank before);

  // Claims for each handler with limits that may have jobs to start. `room_for` says how many at most.
  void claim_limited(const std::function<std::int64_t(Priority most_urgent)>& room_for);

 private:
  struct Limited {
    std::int64_t claiming = 0;  // How many jobs the claim under way is expected to bring.
    bool awaits_turn = false;   // Under a rate. A timer ends the wait.
    bool has_ended = false;     // An attempt has, since the last claim.
    std::map<Rank, std::weak_ptr<LiveJob>> delivered;  // Those that may still be waiting for a thread.
  };

  void lower_horizon(Rank rank);
  void make_way(const HandlerEntry& entry, Limited& feed, Priority priority);
  void claim_limited(HandlerEntry& entry, Limited& feed, std::int64_t limit);

  Strand& strand_;
  Ledger& ledger_;
  const Deliver deliver_;
  const TakeBack take_back_;
  int generation_ = 0;

  std::vector<HandlerEntry*> unlimited_;
  std::int64_t stored_ = 0;
  std::int64_t releasing_ = 0;
  Rank horizon_ = kLastRank;
  Rank lowered_during_claim_ = kLastRank;
  bool is_claiming_ = false;

  std::map<HandlerEntry*, Limited> limited_;
  std::set<HandlerEntry*> worth_asking_;
};

}  // namespace weir
