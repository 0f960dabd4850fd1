#include "server/cli/jobs/outcome.hpp"

#include <sstream>

#include <fmt/core.h>

#include "api/job.hpp"
#include "server/cli/display/cells.hpp"
#include "server/cli/display/words.hpp"
#include "server/cli/interrupt.hpp"
#include "server/cli/retrier.hpp"

namespace weir::cli {
namespace {

using namespace std::chrono_literals;

std::string describe_wait(const Value& job, Duration waited) {
  std::string text = fmt::format("{} {}", job["handler"].text(), job["state"].text());
  if (job["run_at"]) text += ", due " + time_cell(job["run_at"]).text;
  if (job["attempt"].integer() > 1) text += ", attempt " + job["attempt"].text();
  if (job["progress"]) {
    const double progress = job["progress"].number();
    text += fmt::format("  {} {}", bar(progress, 16), percent(progress));
  }
  return printable(text + "  " + rounded(waited));
}

Value wait_until_finished(Session& session, Value job) {
  const std::string path = path_of("jobs", job["id"].text());
  const Time began = now();
  const StatusLine status;
  Retrier retrier(session);
  while (!has_finished(job)) {
    job = retrier.call(long_poll(path, poll_interval()));
    if (!has_finished(job)) StatusLine::show(describe_wait(job, now() - began));
  }
  return job;
}

void tell_how_to_go_on(const Session& session, const std::string& id) {
  note(fmt::format(
      "\nStopped waiting, but the job goes on.\n  See it:     {}\n  Wait again: {}\n  Cancel it:  {}",
      session.command_line("job " + id), session.command_line("job " + id + " --wait"),
      session.command_line("cancel " + id)));
}

// The message may hold the end of the program's standard error, so its lines are kept.
std::string describe_failure(const Value& job) {
  const std::string opening = "job " + job["id"].text();
  if (job["state"].text() == "cancelled") return opening + " was cancelled";
  std::string text = opening + " failed: ";
  std::istringstream lines(describe_error(job["error"]));
  for (std::string line; std::getline(lines, line);) text += printable(line) + '\n';
  text.pop_back();
  return text;
}

}  // namespace

bool has_finished(const Value& job) {
  const auto state = parse_name<JobState>(job["state"].text(), kJobStateNames);
  if (!state) throw std::runtime_error("the server's reply is not a job; check --url or WEIR_URL");
  return is_final(*state);
}

client::Request long_poll(const std::string& path, Duration wait) {
  return {.target = path + "?wait=" + format_duration(wait), .timeout = wait + 30s};
}

Duration poll_interval() { return err().can_redraw() ? Duration(250ms) : Duration(20s); }

bool print_result(Session& session, const Value& job) {
  JobOutput output(out());
  bool is_kept = false;
  bool ends_its_line = false;
  const auto write = [&](std::string_view bytes) {
    is_kept = true;
    if (!bytes.empty()) ends_its_line = bytes.ends_with('\n');
    output.write(bytes);
  };
  const Value result = job["result"];
  if (!job["result_omitted"]) {
    write(result.type() == json::Type::string ? result.text() : std::string(result.json()) + '\n');
  } else {
    session.stream(
        {{.target = path_of("jobs", job["id"].text()) + "/stdout", .timeout = {}, .on_body = write}});
    if (!is_kept) note("The result was not kept (" + printable(job["result_omitted"].text()) + ").");
  }
  output.finish();
  return ends_its_line;
}

void await_outcome(Session& session, Value job) {
  const std::string id = job["id"].text();
  catch_interrupts();
  try {
    job = wait_until_finished(session, std::move(job));
  } catch (...) {
    tell_how_to_go_on(session, id);
    throw;
  }
  if (session.wants_json()) print_json(job.json());
  if (job["state"].text() != "succeeded") throw std::runtime_error(describe_failure(job));
  if (!session.wants_json()) print_result(session, job);
}

void report_new_job(Session& session, const Value& job, bool wait) {
  if (wait) return await_outcome(session, job);
  session.wants_json() ? print_json(job.json()) : out().write(printable(job["id"].text()) + '\n');
}

}  // namespace weir::cli
