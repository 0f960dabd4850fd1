#include <sys/resource.h>

#include <charconv>

#include "api/parse.hpp"
#include "server/cli/commands.hpp"
#include "server/cli/display/terminal.hpp"
#include "server/cli/interrupt.hpp"
#include "server/cli/load/report.hpp"
#include "server/cli/session.hpp"

namespace weir::cli {
namespace load {
namespace {

constexpr int kRowsPerHeading = 20;
constexpr rlim_t kOtherDescriptors = 32;

double parse_rate(std::string_view text) {
  const std::string_view number = text.ends_with("/s") ? text.substr(0, text.size() - 2) : text;
  double rate = 0;
  const auto read = std::from_chars(number.data(), number.data() + number.size(), rate);
  if (read.ptr == number.data() + number.size() && rate >= 0.001 && rate <= 1e6) return rate;
  throw std::invalid_argument(excerpt(text) + " is not a number of jobs a second from 0.001 to 1000000");
}

Plan make_plan(const Given& given) {
  Plan plan{.wait = given.has("--wait")};
  plan.handler = given.text("--handler").value_or(plan.handler);
  plan.payload = given.parsed("--payload", parse_json);
  const auto parse_pattern = [](std::string_view text) { return parse_choice<Pattern>(text, kPatternNames); };
  plan.pattern = given.parsed("--pattern", parse_pattern).value_or(plan.pattern);
  plan.rate = given.parsed("--rate", parse_rate).value_or(plan.rate);
  plan.period = given.positive_duration("--period").value_or(plan.period);
  if (plan.pattern == Pattern::waves) {
    plan.duration = plan.period;
  } else if (given.has("--period")) {
    throw UsageError("--period: only --pattern waves has a period");
  }
  plan.duration = given.positive_duration("--duration").value_or(plan.duration);
  plan.timeout = given.positive_duration("--timeout").value_or(plan.timeout);
  plan.connections = given.integer("--connections", 1, 10'000).value_or(plan.connections);
  return plan;
}

// Running short later would look like the server's fault.
void reserve_descriptors(std::size_t connections) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  if (connections + kOtherDescriptors > limit.rlim_max || ::setrlimit(RLIMIT_NOFILE, &limit) != 0) {
    throw UsageError("--connections: " + std::to_string(connections) + " is too many for the limit of " +
                     std::to_string(limit.rlim_max) + " open files");
  }
}

void run(const Given& given) {
  const client::Endpoint endpoint = find_endpoint(given);
  const Plan plan = make_plan(given);
  reserve_descriptors(plan.connections);

  int rows = 0;
  const Tally tally = generate(endpoint, plan, catch_interrupts(), [&rows](const Progress& progress) {
    err().write(format_progress(progress, rows++ % kRowsPerHeading == 0));
  });
  out().write(given.has("--json") ? format_summary_as_json(tally) : format_summary(tally));
  if (tally.failed) {
    throw std::runtime_error(std::to_string(tally.failed) + " of " + std::to_string(tally.requests()) +
                             " requests failed");
  }
}

}  // namespace
}  // namespace load

Command load_command() {
  const Options options{
      {"--handler", "NAME", "The jobs' handler (default echo)"},
      {"--payload", "JSON", "Each job's payload"},
      {"--rate", "N", "Jobs a second (default 100)"},
      {"--pattern", "NAME",
       "steady (the default), or waves: calm, a burst at the rate, overload at twice that, calm"},
      {"--period", "TIME", "The length of one wave (default 60s)"},
      {"--duration", "TIME", "How long to send (default 10s, or one wave)"},
      {"--connections", "N", "The most requests in flight (default 512)"},
      {"--timeout", "TIME", "The longest wait for a reply (default 30s)"},
      {"--wait", "", "Measure until each job has finished, and require that it succeeds"}};
  return {"load", "Submit jobs on a schedule, and measure the replies",
          concatenate(options, endpoint_options()),
          R"(weir load --rate 2000 --duration 30s
weir load --handler sleep --payload '{"ms":100}' --rate 70 --pattern waves)",
          load::run};
}

}  // namespace weir::cli
