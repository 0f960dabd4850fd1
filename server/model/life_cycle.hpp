#pragma once

#include <optional>
#include <variant>

#include "server/model/job.hpp"

// A job's life cycle, as one pure function.
//
//   a new job          -> queued, scheduled or blocked
//   scheduled          -> queued (Due), cancelled (Cancel)
//   blocked            -> queued or scheduled (ParentsSucceeded), failed (ParentFailed), cancelled (Cancel)
//   queued             -> running (Start), cancelled (Cancel)
//   running            -> succeeded, failed, cancelled; scheduled or queued for another attempt
//   failed, cancelled  -> queued or blocked (Retry)
namespace weir {

// Each change rewrites a job's attempts. So it keeps only the latest, and of those only the latest few keep
// more than the start of their errors.
constexpr std::size_t kAttemptsKept = 100;
constexpr std::size_t kAttemptsKeptWhole = 10;
constexpr std::size_t kShortenedMessage = 200;

// The crash that fails an idempotent job, which may be what keeps bringing the server down.
constexpr int kFatalCrash = 5;

// What a job's handler allows.
struct RetryPolicy {
  int max_attempts = 1;
  bool idempotent = false;
  Duration backoff{};
  Duration max_backoff{};
};

namespace event {

struct Due {};

struct ParentsSucceeded {};

struct ParentFailed {
  std::string message;
};

// A server gives up a claimed job that it has not seen start, or finds one that a crash left behind.
struct Release {
  bool after_crash = false;
};

struct Start {
  RanBy ran_by = RanBy::worker;
  std::string node;
};

struct Progress {
  double fraction = 0;
};

struct Succeed {
  SharedText result;
  std::optional<ResultOmitted> result_omitted;
};

struct Fail {
  JobError error;
  RetryPolicy policy;
  double jitter = 0;  // From 0 to 1.
  bool retry = true;
  Duration retry_after{};
};

// A shutdown or a crash cut the attempt off.
struct Interrupt {
  RetryPolicy policy;
  bool by_crash = false;
};

// The work never began, so the attempt is taken back.
struct Postpone {
  Duration delay{};
};

// A client asks. A running job stays running until its attempt ends.
struct Cancel {};

// The work has ended because of a Cancel.
struct Abort {};

struct Retry {};

}  // namespace event

using Event = std::variant<event::Due, event::ParentsSucceeded, event::ParentFailed, event::Release,
                           event::Start, event::Progress, event::Succeed, event::Fail, event::Interrupt,
                           event::Postpone, event::Cancel, event::Abort, event::Retry>;

inline bool may_cancel(JobState state) { return !is_final(state); }
inline bool may_retry(JobState state) { return state == JobState::failed || state == JobState::cancelled; }

// Gives a new job its first state. It was created at `job.created_at`.
void begin_life(Job& job);

// The job after `event` happens at `time`, or nothing if its state does not allow the event.
std::optional<Job> next(const Job& job, const Event& event, Time time);

// The same, for an event that the job's state is known to allow.
JobPtr after_event(const Job& job, const Event& event, Time time = now());

// How long to wait after the nth failure: `backoff` doubled for each earlier one, plus up to a quarter
// more by `jitter`. Once that reaches `max_backoff`, jitter shortens the wait instead.
Duration retry_delay(const RetryPolicy& policy, int failures, double jitter);

}  // namespace weir
