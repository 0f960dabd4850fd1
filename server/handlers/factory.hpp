#pragma once

#include <chrono>
#include <memory>

#include "server/config/config.hpp"
#include "server/handlers/handler.hpp"

namespace weir {

class IdleSessions;
class Supervisors;
class WorkerKeeper;

// Makes the handlers that a config describes. They share its supervisor processes. Once they and the
// factory are destroyed, no process of theirs is left; the last to go may wait up to 2 s for idle workers.
class HandlerFactory {
 public:
  explicit HandlerFactory(const config::Limits& limits);

  // Starts no process. Throws config::Error for a handler that could never run.
  std::unique_ptr<Handler> make(const config::Handler& settings) const;

  // Every supervisor started from now on keeps a copy of this descriptor until its descendants are gone.
  // A lock on it therefore outlives a killed server for as long as any of its work does.
  void share_with_supervisors(int descriptor);

  // From the first call on, commands and workers may run only until the latest time given. Then their
  // supervisors kill them, even if this process is frozen: a running attempt is Stopped, and a new one is
  // Postponed until the lease is extended again. Cheap, and safe from any thread.
  void extend_lease(std::chrono::steady_clock::time_point until);

 private:
  config::Limits limits_;
  std::shared_ptr<Supervisors> supervisors_;
  std::shared_ptr<WorkerKeeper> keeper_;
  std::shared_ptr<IdleSessions> idle_sessions_;
};

}  // namespace weir
