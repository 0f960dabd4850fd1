#include "server/app/check.hpp"

#include <algorithm>

#include "server/app/stores.hpp"
#include "server/config/load.hpp"
#include "server/http/tls.hpp"

namespace weir {

void check(const config::Config& config) {
  const HandlerFactory factory(config.server.limits);
  for (const config::Handler& handler : config.handlers) factory.make(handler);
  check_schedules(config, factory);
  describe_store(config.server.store);
  http::load_tls(config.server);
}

void check_schedules(const config::Config& config, const HandlerFactory& factory) {
  for (const config::Schedule& schedule : config.schedules) {
    const auto handler =
        factory.make(*std::ranges::find(config.handlers, schedule.handler, &config::Handler::name));
    try {
      handler->check(schedule.payload ? *schedule.payload : handler->default_payload());
    } catch (const Problem& problem) {
      throw config::Error(schedule.payload_origin + ": " + problem.what());
    }
  }
}

}  // namespace weir
