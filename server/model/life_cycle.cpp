#include "server/model/life_cycle.hpp"

#include <algorithm>
#include <cmath>

namespace weir {
namespace {

void make_room(std::vector<Attempt>& attempts) {
  if (attempts.size() >= kAttemptsKept) attempts.erase(attempts.begin());
  if (attempts.size() < kAttemptsKeptWhole) return;
  auto& error = attempts[attempts.size() - kAttemptsKeptWhole].error;
  if (error) shorten(error->message, kShortenedMessage);
}

// Each call changes the job and returns true, or returns false if the state does not allow the event.
class Transition {
 public:
  Transition(Job& job, Time time) : job_(job), time_(time) {}

  bool operator()(const event::Due& /*due*/) { return job_.state == JobState::scheduled && queue(); }

  void begin() { job_.has_parents ? block() : queue_when_due(); }

  bool operator()(const event::ParentsSucceeded& /*succeeded*/) {
    return job_.state == JobState::blocked && queue_when_due();
  }

  bool operator()(const event::ParentFailed& failure) {
    if (job_.state != JobState::blocked) return false;
    job_.error = {ErrorKind::dependency, failure.message};
    return finish(JobState::failed);
  }

  bool operator()(const event::Release& release) {
    if (!job_.claimed) return false;
    job_.claimed = false;
    job_.recovered |= release.after_crash;
    return true;
  }

  bool operator()(const event::Start& start) {
    if (job_.state != JobState::queued) return false;
    enter(JobState::running);
    job_.error.reset();
    job_.progress.reset();
    ++job_.attempt;
    make_room(job_.attempts);
    job_.attempts.push_back({.started_at = time_, .ran_by = start.ran_by, .node = start.node});
    return true;
  }

  bool operator()(const event::Progress& progress) {
    job_.progress = progress.fraction;
    return job_.state == JobState::running;
  }

  bool operator()(const event::Succeed& success) {
    if (!end_attempt(std::nullopt)) return false;
    job_.result = success.result;
    job_.result_omitted = success.result_omitted;
    return finish(JobState::succeeded);
  }

  bool operator()(const event::Fail& failure) {
    if (!end_attempt(failure.error)) return false;
    if (job_.cancel_requested) return finish(JobState::cancelled);
    if (!count_attempt(failure.policy) || !failure.retry) return finish(JobState::failed);
    return schedule(
        std::max(failure.retry_after, retry_delay(failure.policy, job_.counted_attempts, failure.jitter)));
  }

  bool operator()(const event::Interrupt& interrupt) {
    const char* message = interrupt.by_crash ? "the server stopped abruptly while the job was running"
                                             : "the server shut down before the job had finished";
    if (!end_attempt(JobError{ErrorKind::interrupted, message})) return false;
    if (job_.cancel_requested) return finish(JobState::cancelled);
    if (interrupt.by_crash) {
      job_.recovered = true;
      ++job_.crashes;
    }
    const bool again =
        interrupt.policy.idempotent ? job_.crashes < kFatalCrash : count_attempt(interrupt.policy);
    return again ? queue() : finish(JobState::failed);
  }

  bool operator()(const event::Postpone& postpone) {
    if (job_.state != JobState::running) return false;
    --job_.attempt;
    job_.attempts.pop_back();
    return job_.cancel_requested ? finish(JobState::cancelled) : schedule(postpone.delay);
  }

  bool operator()(const event::Cancel& /*cancel*/) {
    if (!may_cancel(job_.state)) return false;
    if (job_.state != JobState::running) return finish(JobState::cancelled);
    job_.cancel_requested = true;
    return true;
  }

  bool operator()(const event::Abort& /*abort*/) {
    return job_.cancel_requested && end_attempt(std::nullopt) && finish(JobState::cancelled);
  }

  bool operator()(const event::Retry& /*retry*/) {
    if (!may_retry(job_.state)) return false;
    job_.cancel_requested = false;
    job_.counted_attempts = 0;
    job_.crashes = 0;
    job_.error.reset();
    job_.finished_at.reset();
    return job_.has_parents ? block() : queue();
  }

 private:
  void enter(JobState state) {
    job_.state = state;
    job_.claimed = job_.parked = false;
    job_.run_at.reset();
  }

  bool block() {
    enter(JobState::blocked);
    job_.run_at = job_.not_before;
    return true;
  }

  bool queue_when_due() { return job_.not_before > time_ ? schedule(*job_.not_before - time_) : queue(); }

  bool queue() {
    enter(JobState::queued);
    job_.queued_at = time_;
    return true;
  }

  bool schedule(Duration delay) {
    enter(JobState::scheduled);
    job_.run_at = time_ + delay;
    return true;
  }

  bool finish(JobState state) {
    enter(state);
    job_.finished_at = time_;
    if (state == JobState::cancelled) job_.error.reset();
    return true;
  }

  bool end_attempt(const std::optional<JobError>& error) {
    if (job_.state != JobState::running) return false;
    job_.attempts.back().finished_at = time_;
    job_.attempts.back().error = error;
    job_.error = error;
    return true;
  }

  // Whether another attempt is allowed after this one.
  bool count_attempt(const RetryPolicy& policy) {
    return ++job_.counted_attempts < std::min(policy.max_attempts, job_.max_attempts.value_or(INT32_MAX));
  }

  Job& job_;
  Time time_;
};

}  // namespace

void begin_life(Job& job) { Transition(job, job.created_at).begin(); }

std::optional<Job> next(const Job& job, const Event& event, Time time) {
  std::optional<Job> changed = job;
  if (!std::visit(Transition(*changed, time), event)) changed.reset();
  return changed;
}

JobPtr after_event(const Job& job, const Event& event, Time time) {
  return std::make_shared<const Job>(next(job, event, time).value());
}

Duration retry_delay(const RetryPolicy& policy, int failures, double jitter) {
  constexpr double kSpread = 1.25;
  // In floating point, doubling ends at infinity, which the cap then replaces.
  const double doubled = std::ldexp(static_cast<double>(policy.backoff.count()), failures - 1);
  const double shortest = std::min(doubled, static_cast<double>(policy.max_backoff.count()) / kSpread);
  return std::min(policy.max_backoff, Duration(std::llround(shortest * std::lerp(1.0, kSpread, jitter))));
}

}  // namespace weir
