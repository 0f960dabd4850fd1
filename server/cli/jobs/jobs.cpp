#include "server/cli/commands.hpp"
#include "server/cli/display/cells.hpp"
#include "server/cli/display/words.hpp"
#include "server/cli/jobs/filter.hpp"
#include "server/cli/jobs/outcome.hpp"
#include "server/cli/jobs/pages.hpp"

namespace weir::cli {
namespace {

// What most needs saying about a job in its state.
Cell remark_on(const Value& job) {
  const std::string state = job["state"].text();
  if (state == "running" && job["cancel_requested"]) return {"cancelling", Style::yellow};
  if (state == "running" && job["progress"]) return {percent(job["progress"].number())};
  if (state == "scheduled" && job["run_at"]) return {"due " + time_cell(job["run_at"]).text};
  if (job["error"]) return {describe_error(job["error"]), Style::red};
  if (job["attempt"].integer() > 1) return {"attempt " + job["attempt"].text(), Style::dim};
  return {job["ref"].text(), Style::dim};
}

void add_row(Table& table, const Value& job) {
  const Value end = job["finished_at"];
  table.add({{job["id"].text()},
             state_cell(job["state"].text()),
             {job["handler"].text()},
             time_cell(job["created_at"]),
             end || job["state"].text() == "running" ? elapsed_cell(job["started_at"], end) : Cell{},
             remark_on(job)});
}

void print_result_on_its_lines(Session& session, const Value& job) {
  if (job["state"].text() != "succeeded") return;
  if (!print_result(session, job) && !out().is_terminal()) out().write("\n");
}

void list_jobs(Session& session, const Given& given) {
  given.forbid_together("--ids", "--results");
  given.forbid_together("--ids", "--json");
  given.forbid_together("--results", "--json");
  if (given.has("--full") && !session.wants_json()) throw UsageError("--full needs --json");
  const std::vector<std::string> filters = filter_queries(given);
  std::string query = given.has("--full") || given.has("--results") ? "full=true" : "full=false";
  if (!filters.empty()) query += "&" + filters.front();

  Table table({{"ID"}, {"STATE"}, {"HANDLER"}, {"CREATED"}, {"RAN", Align::right}, {"NOTE"}});
  list_pages(session, given, "jobs", query, [&](const std::vector<Value>& jobs) {
    if (given.has("--results")) {
      for (const Value& job : jobs) print_result_on_its_lines(session, job);
    } else if (given.has("--ids")) {
      std::string lines;
      for (const Value& job : jobs) lines += printable(job["id"].text()) + '\n';
      out().write(lines);
    } else {
      for (const Value& job : jobs) add_row(table, job);
      out().write(table.take());
    }
  });
}

std::string format_attempts(const Value& job) {
  const std::vector<Value> attempts = job["attempts"].elements();
  if (attempts.empty()) return {};
  Table table({{"ATTEMPT"}, {"STARTED"}, {"RAN", Align::right}, {"BY"}, {"ERROR"}});
  // Only the latest are kept.
  std::int64_t number = job["attempt"].integer() - std::ssize(attempts);
  for (const Value& attempt : attempts) {
    table.add({{std::to_string(++number)},
               time_cell(attempt["started_at"]),
               elapsed_cell(attempt["started_at"], attempt["finished_at"]),
               {attempt["ran_by"].text() + (attempt["node"] ? " on " + attempt["node"].text() : "")},
               {describe_error(attempt["error"]), Style::red}});
  }
  return '\n' + table.take();
}

void show_job(Session& session, const Given& given) {
  const Value job = session.get(path_of("jobs", *given.text("ID")));
  if (given.has("--wait")) return await_outcome(session, job);
  if (session.wants_json()) return print_json(job.json());
  out().write(format_fields(job, "attempts") + format_attempts(job));
}

}  // namespace

Command jobs_command() {
  const Options views{{"--ids", "", "Print only the ids", Occurs::maybe, 'q'},
                      {"--results", "", "Print only the results, of those that succeeded"},
                      {"--full", "", "With --json, add payloads, results and attempts"}};
  return client_command({"jobs", "List jobs, newest first",
                         concatenate(concatenate(filter_options(Occurs::maybe), paging_options()), views),
                         R"(weir jobs --state failed --since 2h
weir jobs --batch ID --all --results
weir jobs --state succeeded --all --ids | xargs -r weir delete)"},
                        list_jobs);
}

Command job_command() {
  return client_command(
      {"job",
       "Show a job and its attempts",
       {{"ID", "", "The job", Occurs::once},
        {"--wait", "", "Wait for it and print only its result, as submit does", Occurs::maybe, 'w'}},
       "weir job ID\nweir job ID --wait > result.txt"},
      show_job);
}

}  // namespace weir::cli
