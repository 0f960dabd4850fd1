#include "server/jobs/dispatcher.hpp"

namespace weir {
namespace {

constexpr std::int64_t kClaimSize = 512;

// New jobs go straight to the head up to this size, which is several batches. A claim can add to that, as
// can held jobs and those with limits.
constexpr std::int64_t kHeadSize = 4096;

// Many holds end in steps, a little early. Waking for each would take CPU time from the jobs.
constexpr std::size_t kManyHolds = 256;
constexpr int kStepsPerHold = 100;

constexpr auto kRetryThreadStart = std::chrono::milliseconds(200);

}  // namespace

Dispatcher::Dispatcher(const config::Pool& settings, const Parts& parts,
                       std::function<void(bool)> on_throttle)
    : parts_(parts),
      on_throttle_(std::move(on_throttle)),
      settings_(settings),
      overload_log_(parts.strand, settings_, [this] { return is_saturated(); }),
      feeds_(
          parts.strand, parts.ledger,
          [this](const std::vector<LivePtr>& jobs, bool are_stale) { take_claimed(jobs, are_stale); },
          [this](const LiveJob& job) { return take_back(job); }),
      workers_(settings_, parts.runner, [this] { parts_.strand.post([this] { collect_reports(); }); }) {}

void Dispatcher::set_settings(const config::Pool& settings) {
  prepare_settings(settings);
  apply_settings();
  dispatch();
}

void Dispatcher::prepare_settings(const config::Pool& settings) {
  const std::lock_guard lock(settings_mutex_);
  settings_ = settings;
}

void Dispatcher::apply_settings() {
  config::Pool effective = settings_;
  // A share never fills the queues, so only the rule about spare threads can make the pool grow.
  if (share_) effective.min_spare_threads = std::max<std::size_t>(effective.min_spare_threads, 1);
  if (workers_.must_replace_threads(effective)) take_back_slots();
  workers_.apply(effective);
  for (const HandlerEntry* entry : handlers_) {
    entry->version()->handler->follow_pool(settings_.max_pool_size, settings_.keep_alive);
  }
}

void Dispatcher::set_handlers(std::vector<HandlerEntry*> handlers) {
  handlers_ = std::move(handlers);
  feeds_.set_handlers(handlers_);
  take_back_slots();
  std::vector<LivePtr> stale;
  for (const auto& [rank, job] : head_) {
    if (job->version != job->entry.version()) stale.push_back(job);
  }
  for (const LivePtr& job : stale) {
    drop_hold(job->rank());
    feeds_.release(head_.extract(job->rank()).mapped());
  }
  apply_settings();
  dispatch();
}

void Dispatcher::note_rejection() {
  rejected_.add();
  if (is_saturated()) overload_log_.note_overflow();
}

bool Dispatcher::admit(Rank rank) {
  const bool was_saturated = is_saturated();
  if (was_saturated && !paused_) overload_log_.note_overflow();
  ++admitted_;
  if (!may_start()) return false;
  // Under CallerRuns any submission may turn out to be held. The limit on connections bounds those.
  if (settings_.overload == config::Overload::caller_runs && (was_saturated || !share_)) return true;
  return rank < feeds_.horizon() && (room_in_head() >= 0 || is_more_urgent_than_those_waiting(rank.priority));
}

bool Dispatcher::admit_to_head(Rank rank) {
  const bool is_wanted = may_start() && rank < feeds_.horizon() && room_in_head() > 0;
  if (is_wanted) ++batched_for_head_;
  return is_wanted;
}

std::int64_t Dispatcher::room_in_head() const {
  return (share_ ? *share_ - occupied_ : kHeadSize) - unheld() - admitted_ - batched_for_head_;
}

bool Dispatcher::take_admitted(const LivePtr& claimed, const VersionPtr& admitted_under) {
  const bool is_wanted = !stopped_ && !paused_ && claimed->version == admitted_under;
  if (is_wanted) {
    head_.emplace_hint(head_.end(), claimed->rank(), claimed);
  } else {
    feeds_.release(claimed);
  }
  return is_wanted;
}

bool Dispatcher::is_more_urgent_than_those_waiting(Priority priority) const {
  const auto least_urgent = head_.empty() ? workers_.least_urgent() : head_.rbegin()->first;
  return least_urgent && priority < least_urgent->priority;
}

bool Dispatcher::settle(const LivePtr& claimed, const VersionPtr& admitted_under) {
  --admitted_;
  bool held = false;
  if (claimed && take_admitted(claimed, admitted_under)) {
    // Counted, not tried: the pool can refuse a ticket for the instant before an idle worker takes another.
    const bool overflows = load() > capacity();
    const Rank rank = claimed->rank();
    fill_slots();
    held = overflows && may_start() && settings_.overload == config::Overload::caller_runs &&
           head_.contains(rank);
    if (held) held_.insert(rank);
    if (held && claimed->version->handler->may_run_on_caller()) for_caller_.insert(rank);
    shrink_head(kHeadSize + kClaimSize);
  }
  feed_caller();
  claim();
  publish();
  return held;
}

void Dispatcher::admit_batch(std::int64_t count) {
  batched_ += count;
  publish();
}

void Dispatcher::settle(const std::vector<Admitted>& jobs, Applied applied) {
  batched_for_head_ -= std::ssize(jobs);
  for (const auto& [key, version] : jobs) {
    if (applied == Applied::committed) take_admitted(parts_.ledger.find(key), version);
  }
  dispatch();
}

Strand::Clock::time_point Dispatcher::latest_end_of_hold() const {
  const auto end = Strand::Clock::now() + settings_.max_hold;
  const Strand::Clock::duration step = settings_.max_hold / kStepsPerHold;
  return held_.size() < kManyHolds || step <= Duration::zero() ? end : end - end.time_since_epoch() % step;
}

bool Dispatcher::drop_hold(Rank rank) {
  if (held_.empty()) return false;
  for_caller_.erase(rank);
  return held_.erase(rank) > 0;
}

void Dispatcher::end_hold(Rank rank) {
  if (!drop_hold(rank)) return;
  if (rank >= feeds_.horizon() || unheld() > kHeadSize)
    feeds_.release(head_.extract(rank).mapped(), Haste::soon);
}

void Dispatcher::act_on_news() {
  claim();
  publish();
}

void Dispatcher::note_pulse(bool has_other_nodes) {
  pace_ = std::max(std::exchange(ended_since_pulse_, 0), pace_ / 2);
  const bool had_other_nodes = share_.has_value();
  share_ =
      has_other_nodes ? std::optional(std::min(threads() + 2 * pace_, capacity() + kHeadSize)) : std::nullopt;
  if (had_other_nodes != has_other_nodes) apply_settings();
  if (share_ && occupied_ + unheld() > *share_ + pace_) {
    take_back_slots();
    shrink_head(std::max<std::int64_t>(*share_ - occupied_, 0));
    fill_slots();
  }
  feeds_.recount();
  dispatch();
}

bool Dispatcher::withdraw(const LiveJob& job) {
  const bool was_waiting = take_back(job);
  was_waiting ? dispatch() : collect_reports();
  return was_waiting;
}

bool Dispatcher::take_back(const LiveJob& job) {
  drop_hold(job.rank());
  if (head_.erase(job.rank()) > 0) return true;
  if (!workers_.withdraw(job)) return false;
  --occupied_;
  return true;
}

void Dispatcher::set_paused(bool paused) {
  if (paused_.exchange(paused) == paused) return;
  // In the store, the jobs are there for any node when the pool resumes.
  paused ? release_all() : dispatch();
}

void Dispatcher::set_store_down(bool is_down) {
  if (std::exchange(store_down_, is_down) == is_down) return;
  is_down ? take_back_slots() : feeds_.recount();
  dispatch();
}

void Dispatcher::take_back_slots() {
  for (const LivePtr& job : workers_.withdraw_all()) {
    --occupied_;
    head_.emplace(job->rank(), job);
  }
}

void Dispatcher::release_all() {
  take_back_slots();
  publish();  // While the age of the oldest is still known.
  held_.clear();
  for_caller_.clear();
  for (const auto& [rank, job] : std::exchange(head_, {})) feeds_.release(job);
  collect_reports();
}

void Dispatcher::stop() {
  if (!std::exchange(stopped_, true)) release_all();
}

void Dispatcher::collect_reports() {
  std::vector<Workers::Report> reports = workers_.take_reports();
  for (const Workers::Report& report : reports) report.job->has_ended |= report.outcome.has_value();
  for (Workers::Report& report : reports) {
    if (!report.outcome) {
      parts_.runner.on_start(report.job, report.ran_by, report.time);
      continue;
    }
    if (report.ran_by == RanBy::caller) {
      caller_busy_ = false;
    } else {
      --occupied_;
      ++ended_since_pulse_;
    }
    parts_.runner.on_end(report.job, std::move(*report.outcome), report.time, throttling_);
    feeds_.note_end(report.job->entry);
  }
  dispatch();
}

void Dispatcher::dispatch() {
  fill_slots();
  feed_caller();
  claim();
  publish();
}

void Dispatcher::fill_slots() {
  // While replaced threads still run jobs, they count against the maximum, so nothing is queued.
  const std::int64_t slots = workers_.has_replaced_threads() ? threads() : INT64_MAX;
  while (may_start() && has_slot_candidate() && occupied_ < slots) {
    const auto first = head_.extract(head_.begin());
    const LivePtr left_out = workers_.offer(first.mapped());
    if (left_out) {
      head_.emplace(left_out->rank(), left_out);
    } else {
      ++occupied_;
    }
    if (left_out == first.mapped()) break;
    if (drop_hold(first.key())) parts_.waiters.wake(first.key().key, Waiters::Until::hold_ends);
  }
  // With no job on a worker, no report will come to try again. Only a failure to start a thread leads here.
  if (may_start() && occupied_ == 0 && has_slot_candidate()) {
    parts_.strand.cancel(retry_);
    retry_ = parts_.strand.after(kRetryThreadStart, [this] { dispatch(); });
  }
}

void Dispatcher::feed_caller() {
  if (caller_busy_ || for_caller_.empty() || !may_start()) return;
  const Rank rank = *for_caller_.begin();
  if (!workers_.run_on_caller(head_.at(rank))) return;
  caller_busy_ = true;
  caller_runs_.add();
  drop_hold(rank);
  head_.erase(rank);
}

void Dispatcher::claim() {
  if (!may_start()) return;
  std::int64_t room = share_ ? std::min(*share_ - occupied_, kClaimSize) : kClaimSize;
  feeds_.claim_limited([this, room](Priority most_urgent) {
    return room <= 0 && is_more_urgent_than_those_waiting(most_urgent) ? threads() : room;
  });
  if (feeds_.horizon() == kLastRank || feeds_.is_claiming() || has_slot_candidate()) return;

  // What is less urgent than all that waits here can stay where it is.
  Rank before = kLastRank;
  for (auto last = head_.rbegin(); unheld() > 0 && before == kLastRank; ++last) {
    if (!held_.contains(last->first)) before = {last->first.priority, last->first.key + 1};
  }
  if (room <= 0 && is_more_urgent_than_those_waiting(feeds_.horizon().priority)) {
    room = threads();
    before = std::min(before, Rank{feeds_.horizon().priority, INT64_MAX - 1});
  }
  if (room <= 0) return;
  feeds_.claim_backlog(static_cast<std::size_t>(room), before);
  if (!feeds_.is_claiming()) fill_slots();
}

void Dispatcher::take_claimed(const std::vector<LivePtr>& jobs, bool are_stale) {
  for (const LivePtr& job : jobs) {
    if (are_stale || stopped_ || paused_) {
      feeds_.release(job);
    } else {
      head_.emplace(job->rank(), job);
    }
  }
  fill_slots();
  shrink_head(kHeadSize + kClaimSize);
  dispatch();
}

void Dispatcher::shrink_head(std::int64_t unheld_to_keep) {
  // Without a share, a feed with limits would claim its job again at once. It bounds itself.
  if (!share_ && unheld() > unheld_to_keep) unheld_to_keep += feeds_.limited_in_memory();
  for (auto last = head_.end(); unheld() > unheld_to_keep && last != head_.begin();) {
    const LivePtr& job = (--last)->second;
    if (held_.contains(last->first) || (!share_ && job->version->rules.limits.any())) continue;
    feeds_.release(job);
    last = head_.erase(last);
  }
}

void Dispatcher::publish() {
  shown_backlog_.set(backlog());
  shown_saturated_.store(is_saturated(), std::memory_order_relaxed);
  // Of jobs that are only stored, it is known since when the backlog has not been empty or moved.
  Time since = backlog() == 0 ? Time::max() : backlog_waits_since_.load(std::memory_order_relaxed);
  if (!head_.empty()) since = head_.begin()->second->as_claimed->queued_at;
  if (backlog() > 0 && since == Time::max()) since = now();
  backlog_waits_since_.store(since, std::memory_order_relaxed);
  const bool throttling = caller_busy_ && is_saturated();
  if (std::exchange(throttling_, throttling) != throttling) on_throttle_(throttling);
}

PoolStatus Dispatcher::status() const {
  PoolStatus status = workers_.status();
  const Time time = now();
  status.oldest_wait = std::max(status.oldest_wait, time - std::min(time, backlog_waits_since_.load()));
  status.backlog = shown_backlog_.value();
  status.paused = paused_;
  status.saturated = shown_saturated_;
  status.caller_busy = caller_busy_;
  status.caller_runs = caller_runs_.value();
  status.rejected = rejected_.value();
  const std::lock_guard lock(settings_mutex_);
  status.settings = settings_;
  return status;
}

}  // namespace weir
