#pragma once

#include "server/config/config.hpp"
#include "server/handlers/factory.hpp"

namespace weir {

// Finds what would stop a server with this config from working, short of opening its store and ports.
// Throws config::Error.
void check(const config::Config& config);

// The part that a reload repeats: whether each schedule's handler takes its payload.
void check_schedules(const config::Config& config, const HandlerFactory& factory);

}  // namespace weir
