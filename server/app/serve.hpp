#pragma once

#include "server/config/load.hpp"

namespace weir {

// Runs a server until SIGTERM or SIGINT, and returns once it has drained. A second signal ends the process
// at once. Throws config::Error, or std::runtime_error if the store or a port cannot be had.
// SIGHUP makes it load the config again.
void serve(const config::Flags& flags);

}  // namespace weir
