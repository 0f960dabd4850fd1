#pragma once

#include <atomic>
#include <random>

#include "server/jobs/waiters.hpp"

namespace weir {

// Turns the start and the end of an attempt into changes of state, and stops attempts. On the strand.
class Runner {
 public:
  Runner(Strand& strand, Store& store, Ledger& ledger, Waiters& waiters)
      : strand_(strand), store_(store), ledger_(ledger), waiters_(waiters) {}

  void on_start(const LivePtr& live, RanBy ran_by, Time time);
  void on_end(const LivePtr& live, Outcome outcome, Time time, bool is_pool_throttling);

  // Calls back once the store shows the starts that clients may have seen.
  void after_storing_starts(std::function<void()> done);

  // The job's outbox has something to store. This one is safe from any thread.
  void on_report(const LivePtr& live, Outbox::Urgency urgency);

  // These two are safe from any thread.
  bool holds_lease() const { return store_.holds_lease(); }
  // Results are coming faster than the store takes them.
  bool is_store_behind() const { return unstored_result_bytes_ > kMostUnstoredResultBytes; }

  // Asks the handler to stop. The first reason stands.
  static void stop(LiveJob& live, LiveJob::StopReason reason);

 private:
  static constexpr std::size_t kMostUnstoredResultBytes = std::size_t{32} << 20U;

  void let_through(const LivePtr& live, Applied start);
  void store_start(const LivePtr& live, Haste haste);
  void store_starts();
  void start_timeout(const LivePtr& live, Duration used = {});
  void store_output(const LivePtr& live);
  void store_progress(const LivePtr& live);
  Event event_for(const LiveJob& live, Outcome outcome);

  Strand& strand_;
  Store& store_;
  Ledger& ledger_;
  Waiters& waiters_;
  std::vector<LivePtr> starts_to_store_;
  std::atomic<std::size_t> unstored_result_bytes_ = 0;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace weir
