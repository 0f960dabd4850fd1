#include "server/cli/run.hpp"

#include <iostream>

#include "server/cli/commands.hpp"
#include "server/cli/interrupt.hpp"
#include "server/cli/parser.hpp"
#include "server/cli/server_commands.hpp"
#include "server/config/load.hpp"
#include "server/handlers/function_handler.hpp"

namespace weir::cli {
namespace {

enum ExitStatus { kDone = 0, kFailed = 1, kWrongUsage = 2 };

std::vector<CommandGroup> all_commands(std::vector<Function> functions) {
  return {{"Jobs",
           {submit_command(), jobs_command(), job_command(), logs_command(), cancel_command(),
            retry_command(), delete_command(), batches_command(), batch_command()}},
          {"A running server",
           {pools_command(), handlers_command(), schedules_command(), health_command(), load_command()}},
          {"On the server's machine", server_commands(register_functions(std::move(functions)))}};
}

int report(const std::exception& error, ExitStatus status) {
  std::cerr << "weir: " << error.what() << '\n';
  return status;
}

}  // namespace

int run(int argc, const char* const* argv, std::vector<Function> functions) {
  try {
    const std::vector<CommandGroup> groups = all_commands(std::move(functions));
    if (const auto invocation = parse_arguments(groups, argc, argv))
      invocation->command.run(invocation->given);
    return kDone;
  } catch (const Interrupted& interrupted) {
    interrupted.end_process();
  } catch (const UsageError& error) {
    return report(error, kWrongUsage);
  } catch (const config::Error& error) {
    return report(error, kWrongUsage);
  } catch (const std::exception& error) {
    return report(error, kFailed);
  }
}

}  // namespace weir::cli
