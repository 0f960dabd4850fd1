#include "server/jobs/runner.hpp"

#include "server/log/log.hpp"

namespace weir {
namespace {

using Gate = LiveJob::Gate;
using StopReason = LiveJob::StopReason;

constexpr Duration kWaitOutShortage = std::chrono::milliseconds(500);
// A job that need not wait for its start to be stored, and ends within this, costs one write for both.
constexpr auto kGatherStartsFor = std::chrono::milliseconds(5);
constexpr auto kGatherReportsFor = std::chrono::milliseconds(25);

Duration timeout_of(const LiveJob& live) {
  const Duration allowed = live.version->settings.timeout;
  return std::min(allowed, live.latest->timeout.value_or(allowed));
}

}  // namespace

void Runner::on_start(const LivePtr& live, RanBy ran_by, Time time) {
  HandlerEntry& entry = live->entry;
  auto running =
      std::make_shared<Job>(next(*live->latest, event::Start{ran_by, store_.node()}, time).value());
  running->pool = live->version->settings.pool;  // The handler may have moved since the job was stored.
  entry.wait_time.observe(time - running->queued_at);
  if (running->attempt > 1) entry.retries.add();
  if (log::enabled(log::Level::debug)) {
    log::debug("job started", {{"job", running->id.text()},
                               {"handler", running->handler},
                               {"attempt", running->attempt},
                               {"ran_by", name_of(ran_by)}});
  }
  Ledger::show_start(*live, running);

  if (live->gated) {
    ledger_.write(live, running, [this, live](Applied applied) { let_through(live, applied); });
    return;
  }
  // A rate goes by the start that was stored last, so its starts are stored in their order.
  if (live->has_ended && !live->next_turn) return;
  // Under these limits, the store goes by this start to let the next job through.
  const HardLimits& limits = live->version->rules.limits;
  if (limits.per_key || limits.start_gap) return store_start(live, Haste::at_once);
  if (starts_to_store_.empty()) strand_.after(kGatherStartsFor, [this] { store_starts(); });
  starts_to_store_.push_back(live);
}

void Runner::store_start(const LivePtr& live, Haste haste) {
  if (live->latest->state != JobState::running) return;
  if (live->written.stage == Stage::claimed) ledger_.write(live, live->latest, nullptr, haste);
  start_timeout(live, now() - live->latest->attempts.back().started_at);
}

void Runner::store_starts() {
  for (const LivePtr& live : std::exchange(starts_to_store_, {})) store_start(live, Haste::soon);
}

void Runner::after_storing_starts(std::function<void()> done) {
  store_starts();
  store_.sync(std::move(done));
}

void Runner::let_through(const LivePtr& live, Applied start) {
  if (start != Applied::committed) return live->open_gate(Gate::abandon);
  ledger_.complete(live->as_claimed, [this, live](const Result<JobPtr>& loaded) {
    const auto* job = std::get_if<JobPtr>(&loaded);
    if (!job) return live->open_gate(Gate::abandon);
    live->payload = (*job)->payload;
    start_timeout(live);
    live->open_gate(Gate::go);
  });
}

void Runner::start_timeout(const LivePtr& live, Duration used) {
  // The clock may have been stepped.
  used = std::clamp<Duration>(used, {}, kGatherStartsFor);
  live->timeout = strand_.after(timeout_of(*live) - used, [live] { stop(*live, StopReason::timeout); });
}

void Runner::on_end(const LivePtr& live, Outcome outcome, Time time, bool is_pool_throttling) {
  strand_.cancel(live->timeout);
  if (const auto* postponed = std::get_if<Postponed>(&outcome)) {
    log::warn("job could not start and was put back",
              {{"job", live->latest->id.text()}, {"cause", postponed->reason}});
  } else {
    live->entry.run_time.observe(time - live->latest->attempts.back().started_at);
  }
  store_output(live);
  JobPtr job = live->latest;
  if (const auto fraction = live->outbox.take_progress()) job = after_event(*job, event::Progress{*fraction});
  job = after_event(*job, event_for(*live, std::move(outcome)), time);
  const std::size_t bytes = job->result ? job->result->size() : 0;
  unstored_result_bytes_ += bytes;
  // Under overload a sync for each end would take CPU time from the jobs. Very quick ones share theirs
  // anyway.
  const Haste haste =
      is_pool_throttling && live->written.stage == Stage::running ? Haste::soon : Haste::at_once;
  ledger_.write(live, job, [this, bytes](Applied /*applied*/) { unstored_result_bytes_ -= bytes; }, haste);
}

void Runner::on_report(const LivePtr& live, Outbox::Urgency urgency) {
  if (urgency == Outbox::Urgency::no_change) return;
  strand_.post([this, live, urgency] {
    if (urgency == Outbox::Urgency::now) store_output(live);
    if (live->has_ended) return;
    strand_.after(kGatherReportsFor, [this, live] {
      store_output(live);
      store_progress(live);
    });
  });
}

void Runner::store_output(const LivePtr& live) {
  auto pieces = live->outbox.take_output();
  for (std::size_t stream = 0; stream < pieces.size(); ++stream) {
    auto& [position, bytes] = pieces[stream];
    const std::size_t size = bytes.size();
    if (size == 0) continue;
    store_.append_output({live->key(), live->as_claimed->attempt + 1, static_cast<Stream>(stream), position},
                         std::move(bytes), [this, live, size](Applied /*applied*/) {
                           live->outbox.note_stored(size);
                           waiters_.wake(live->key(), Waiters::Until::more_output);
                         });
  }
}

void Runner::store_progress(const LivePtr& live) {
  if (live->latest->state != JobState::running) return;
  const auto fraction = live->outbox.take_progress();
  if (!fraction) return;
  ledger_.write(live, after_event(*live->latest, event::Progress{*fraction}),
                [live](Applied /*applied*/) { live->outbox.note_stored(Outbox::kProgressSize); });
}

Event Runner::event_for(const LiveJob& live, Outcome outcome) {
  if (auto* success = std::get_if<Succeeded>(&outcome)) {
    return event::Succeed{std::move(success->result), success->result_omitted};
  }
  if (std::holds_alternative<Postponed>(outcome)) return event::Postpone{kWaitOutShortage};

  const RetryPolicy policy = live.version->rules.retry;
  const double jitter = std::uniform_real_distribution()(random_);
  if (auto* failure = std::get_if<Failed>(&outcome)) {
    return event::Fail{std::move(failure->error), policy, jitter, failure->retry, failure->retry_after};
  }
  if (live.stop_reason == StopReason::cancel) return event::Abort{};
  // With no reason given, its supervisor has seen the node's lease run out.
  if (live.stop_reason != StopReason::timeout)
    return event::Interrupt{policy, live.stop_reason != StopReason::shutdown};
  return event::Fail{
      {ErrorKind::timeout, "the job ran longer than its timeout of " + format_duration(timeout_of(live))},
      policy,
      jitter};
}

void Runner::stop(LiveJob& live, StopReason reason) {
  if (live.stop_reason == StopReason::none) live.stop_reason = reason;
  live.stop.request_stop();
}

}  // namespace weir
