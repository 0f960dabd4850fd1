#include "server/handlers/command.hpp"

#include "api/json_reader.hpp"
#include "server/handlers/command_run.hpp"
#include "server/handlers/failed_start.hpp"
#include "server/handlers/program.hpp"
#include "server/handlers/results.hpp"

namespace weir {

CommandHandler::CommandHandler(const config::Command& settings, std::size_t max_json_depth,
                               std::shared_ptr<Supervisors> supervisors)
    : command_line_(settings),
      launch_(prepare_launch(settings)),
      result_(settings.result),
      max_output_(settings.max_output),
      max_json_depth_(max_json_depth),
      supervisors_(std::move(supervisors)) {}

Outcome CommandHandler::run(const JobContext& job) {
  if (job.stop.stop_requested()) return Stopped{};
  std::optional<CommandRun> run;
  try {
    run.emplace(*supervisors_, launch_for(job), *job.payload, ProgramOutput(job.reporter, max_output_));
  } catch (...) {
    return outcome_of_failed_start();
  }
  try {
    return outcome_of(run->finish(job.stop), *run);
  } catch (const std::runtime_error& error) {
    return Failed{{ErrorKind::handler, error.what()}};
  }
}

// Checks the payload again, because links and the config may have changed since it was submitted.
Launch CommandHandler::launch_for(const JobContext& job) const {
  Launch launch = launch_;
  launch.arguments = command_line_.expand(*job.payload);
  launch.environment.push_back("WEIR_JOB_ID=" + job.id.text());
  launch.environment.push_back("WEIR_ATTEMPT=" + std::to_string(job.attempt));
  if (!job.traceparent.empty()) launch.environment.push_back("TRACEPARENT=" + std::string(job.traceparent));
  return launch;
}

Outcome CommandHandler::outcome_of(const Exit& exit, const CommandRun& run) const {
  if (auto unstarted = outcome_if_unstarted(launch_, exit)) return std::move(*unstarted);
  if (run.overflowed()) return run.output().overflow_failure();
  if (exit.stopped != 0) return Stopped{};
  if (exit.status != 0) return run.output().exit_failure(exit.status);
  return result_of(run.output());
}

Outcome CommandHandler::result_of(const ProgramOutput& output) const {
  Succeeded text = text_result(output.stdout_start());
  if (result_ == config::ResultFormat::text || text.result_omitted) return text;
  try {
    return Succeeded{share(json::compact(output.stdout_start(), max_json_depth_))};
  } catch (const json::SyntaxError& error) {
    return Failed{
        {ErrorKind::handler, output.with_stderr(std::string("stdout is not JSON (") + error.what() + ")")}};
  }
}

}  // namespace weir
