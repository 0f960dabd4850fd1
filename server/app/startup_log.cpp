#include "server/app/startup_log.hpp"

#include "server/app/stores.hpp"
#include "server/log/log.hpp"

namespace weir {

void log_settings(const config::Config& config, const ConnectionLimits& connections) {
  const config::Server& server = config.server;
  log::info("starting",
            {{"version", WEIR_VERSION},
             {"store", describe_store(server.store)},
             {"retention", format_duration(server.retention)},
             {"max_store_size", server.max_store_size ? std::to_string(*server.max_store_size) : "off"},
             {"shutdown_grace", format_duration(server.shutdown_grace)},
             {"accept_pause", format_duration(server.accept_pause)},
             {"max_body_size", server.limits.max_body_size},
             {"max_connections", connections.main}});
  if (!server.store.url.empty())
    log::info("node", {{"node", server.node_name}, {"lease", format_duration(server.lease)}});
  if (connections.main < server.limits.max_connections) {
    log::warn("the descriptor limit allows fewer connections than max_connections; raise it with ulimit -n");
  }
  for (const config::Pool& pool : config.pools) {
    log::info("pool", {{"pool", pool.name},
                       {"core_pool_size", pool.core_pool_size},
                       {"max_pool_size", pool.max_pool_size},
                       {"keep_alive", format_duration(pool.keep_alive)},
                       {"queue_size", pool.queue_size},
                       {"min_spare_threads", pool.min_spare_threads},
                       {"work_stealing", pool.work_stealing},
                       {"overload", config::kOverloadNames.at(static_cast<std::size_t>(pool.overload))},
                       {"max_hold", format_duration(pool.max_hold)}});
  }
  for (const config::Handler& handler : config.handlers) {
    log::info("handler", {{"handler", handler.name},
                          {"pool", handler.pool},
                          {"timeout", format_duration(handler.timeout)},
                          {"max_attempts", handler.max_attempts},
                          {"idempotent", handler.idempotent}});
  }
}

}  // namespace weir
