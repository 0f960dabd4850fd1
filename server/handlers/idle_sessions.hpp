#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "server/handlers/http_session.hpp"

namespace weir {

// The sessions of all URL handlers that are between two jobs. Each holds three descriptors, so only the
// latest are kept. Safe from any thread.
class IdleSessions {
 public:
  static constexpr std::size_t kMostKept = 256;

  // The one used last, as its connection is the likeliest to be open still. Null if there is none.
  std::unique_ptr<HttpSession> take(const Endpoint& endpoint);

  void keep(const Endpoint& endpoint, std::unique_ptr<HttpSession> session);

 private:
  struct Idle {
    const Endpoint* endpoint = nullptr;
    std::unique_ptr<HttpSession> session;
  };

  std::mutex mutex_;
  std::list<Idle> idle_;  // Guarded by mutex_. The latest is first.
};

}  // namespace weir
