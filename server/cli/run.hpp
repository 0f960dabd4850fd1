#pragma once

#include <vector>

#include "server/handlers/function.hpp"

namespace weir::cli {

// Runs the subcommand that the arguments name, reports any error on standard error, and returns the exit
// status. The server has `functions` as handlers, beside those of its config.
int run(int argc, const char* const* argv, std::vector<Function> functions = {});

}  // namespace weir::cli
