#include "server/handlers/factory.hpp"

#include "server/config/load.hpp"
#include "server/handlers/builtins.hpp"
#include "server/handlers/command.hpp"
#include "server/handlers/function_handler.hpp"
#include "server/handlers/idle_sessions.hpp"
#include "server/handlers/webhook.hpp"
#include "server/handlers/worker.hpp"
#include "server/handlers/worker_keeper.hpp"

namespace weir {

HandlerFactory::HandlerFactory(const config::Limits& limits)
    : limits_(limits),
      supervisors_(std::make_shared<Supervisors>()),
      keeper_(std::make_shared<WorkerKeeper>()),
      idle_sessions_(std::make_shared<IdleSessions>()) {}

std::unique_ptr<Handler> HandlerFactory::make(const config::Handler& settings) const {
  if (const auto* command = std::get_if<config::Command>(&settings.work)) {
    return std::make_unique<CommandHandler>(*command, limits_.max_json_depth, supervisors_);
  }
  if (const auto* worker = std::get_if<config::Worker>(&settings.work)) {
    return make_worker(*worker, limits_, supervisors_, keeper_);
  }
  if (const auto* url = std::get_if<config::Url>(&settings.work))
    return make_webhook(*url, settings, limits_, idle_sessions_);
  if (const auto* registered = std::get_if<config::Registered>(&settings.work)) {
    return make_function_handler(*registered->function, limits_.max_json_depth);
  }
  const auto kind = parse_name<config::BuiltinKind>(settings.name, config::kBuiltinNames);
  if (!kind) throw config::Error("there is no built-in handler " + excerpt(settings.name));
  return make_function_handler(builtin_function(*kind), std::nullopt);
}

void HandlerFactory::share_with_supervisors(int descriptor) { supervisors_->share(descriptor); }

void HandlerFactory::extend_lease(std::chrono::steady_clock::time_point until) {
  supervisors_->lease().extend(until);
}

}  // namespace weir
