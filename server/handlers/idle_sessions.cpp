#include "server/handlers/idle_sessions.hpp"

#include <algorithm>

namespace weir {

std::unique_ptr<HttpSession> IdleSessions::take(const Endpoint& endpoint) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(idle_, &endpoint, &Idle::endpoint);
  if (found == idle_.end()) return nullptr;
  std::unique_ptr<HttpSession> session = std::move(found->session);
  idle_.erase(found);
  return session;
}

// The oldest is closed under the lock, so that its endpoint cannot be destroyed meanwhile.
void IdleSessions::keep(const Endpoint& endpoint, std::unique_ptr<HttpSession> session) {
  const std::lock_guard lock(mutex_);
  idle_.push_front({&endpoint, std::move(session)});
  if (idle_.size() > kMostKept) idle_.pop_back();
}

}  // namespace weir
