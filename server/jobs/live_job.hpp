#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <stop_token>

#include "server/jobs/catalog.hpp"
#include "server/jobs/outbox.hpp"
#include "server/jobs/strand.hpp"
#include "server/store/store.hpp"

namespace weir {

// A job that is in memory, from its claim until the end of one attempt.
struct LiveJob {
  enum class Gate { closed, go, abandon };
  enum class StopReason { none, cancel, timeout, shutdown, lease };

  LiveJob(const JobPtr& job, HandlerEntry& handler, std::shared_ptr<Time> turn)
      : as_claimed(job),
        entry(handler),
        version(handler.version()),
        next_turn(std::move(turn)),
        gated(!version->settings.idempotent || job->recovered || !job->payload),
        payload(job->payload),
        latest(job),
        shown(job),
        written(Guard::of(*job)) {}

  std::int64_t key() const { return as_claimed->id.key; }

  Rank rank() const { return as_claimed->rank(); }

  // When it may start: now, or at its turn under a rate. Call it once, under the lock of Workers.
  Time take_turn() const {
    const Time time = now();
    if (!next_turn) return time;
    const Time turn = *next_turn > time && *next_turn < time + kFarthestTurn ? *next_turn : time;
    *next_turn = turn + version->rules.limits.start_gap.value_or(Duration());
    return turn;
  }

  // Opens the gate unless it is open already.
  void open_gate(Gate verdict) {
    std::unique_lock lock(gate_mutex_);
    if (gate_ == Gate::closed) gate_ = verdict;
    lock.unlock();
    gate_opened_.notify_one();
  }

  Gate wait_at_gate() {
    std::unique_lock lock(gate_mutex_);
    gate_opened_.wait(lock, [this] { return gate_ != Gate::closed; });
    return gate_;
  }

  // Any thread may read these.
  const JobPtr as_claimed;
  HandlerEntry& entry;
  const VersionPtr version;
  const std::shared_ptr<Time> next_turn;  // Under a rate, the jobs of one claim share it.
  // The worker waits at the gate until the start is on disk and the payload is loaded. It may set this until
  // it reports the start.
  bool gated;
  std::stop_source stop;
  Outbox outbox;
  SharedText payload;  // The strand sets it before it opens the gate, and the worker reads it after.

  // The rest belongs to the strand.
  JobPtr latest;  // With every change so far, committed or not.
  JobPtr shown;   // What clients see: committed, except that a start shows at once.
  Guard written;  // What the store holds once the writes under way are done.
  StopReason stop_reason = StopReason::none;
  Strand::Timer timeout;
  bool started_ahead = false;  // Of the store, which still has it as claimed.
  bool has_ended = false;      // The attempt's end has been reported, though perhaps not yet handled.

 private:
  // Not std::atomic's wait(), which first yields several times: a commit always takes longer than that.
  std::mutex gate_mutex_;  // Guards gate_.
  std::condition_variable gate_opened_;
  Gate gate_ = Gate::closed;
};

using LivePtr = std::shared_ptr<LiveJob>;

}  // namespace weir
