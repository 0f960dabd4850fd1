#pragma once

#include <memory>

#include "server/config/config.hpp"
#include "server/handlers/handler.hpp"

namespace weir {

class IdleSessions;

// A handler that sends each job to a URL. docs/webhooks.md describes it. Throws config::Error for a bad URL,
// secret or CA file.
std::unique_ptr<Handler> make_webhook(const config::Url& url, const config::Handler& settings,
                                      const config::Limits& limits, std::shared_ptr<IdleSessions> idle);

}  // namespace weir
