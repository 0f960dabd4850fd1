#include "server/handlers/builtins.hpp"

#include <cmath>
#include <condition_variable>
#include <ctime>
#include <mutex>

#include "api/json_reader.hpp"
#include "server/handlers/payload_fields.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

// The duration in a payload such as {"ms":250}. Other fields are allowed, so that a load test can tag or pad
// its jobs.
Duration duration_field(std::string_view payload, const std::string& field, Duration unit) {
  require_object(payload);
  std::optional<std::string_view> value;
  json::Cursor members(payload);
  while (const auto member = members.next()) {
    if (member->name != field) continue;
    if (value) refuse_field(field, "the field is given twice");
    value = member->value;
  }
  if (!value) refuse_field(field, "the field is missing");
  const auto amount = parse_number(*value);
  const std::int64_t most = kLongestDuration / unit;
  if (!amount || *amount < 0 || *amount > static_cast<double>(most)) {
    refuse_field(field,
                 "expected a number from 0 to " + std::to_string(most) + ", not " + describe_value(*value));
  }
  return Duration(std::llround(*amount * static_cast<double>(unit.count())));
}

Outcome echo(const JobContext& job) { return Succeeded{job.payload}; }

Duration time_to_sleep(std::string_view payload) { return duration_field(payload, "ms", 1ms); }

Outcome sleep(const JobContext& job) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, job.stop, time_to_sleep(*job.payload), [] { return false; });
  if (job.stop.stop_requested()) return Stopped{};
  return Succeeded{};
}

Duration time_to_spin(std::string_view payload) { return duration_field(payload, "us", 1us); }

std::chrono::nanoseconds cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// Counts the thread's CPU time, so a job is the same amount of work however busy the machine is.
Outcome spin(const JobContext& job) {
  const auto end = time_to_spin(*job.payload) + cpu_time();
  while (cpu_time() < end) {
    if (job.stop.stop_requested()) return Stopped{};
  }
  return Succeeded{};
}

}  // namespace

Function builtin_function(config::BuiltinKind kind) {
  switch (kind) {
    case config::BuiltinKind::echo: return {.run = echo};
    case config::BuiltinKind::sleep: return {.run = sleep, .check = time_to_sleep};
    case config::BuiltinKind::spin: return {.run = spin, .check = time_to_spin};
  }
  return {};
}

}  // namespace weir
