#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "api/client/endpoint.hpp"
#include "api/client/message.hpp"

namespace weir::client {

using Clock = std::chrono::steady_clock;

// Talks to one server, from one thread. Each request under way has a connection of its own, and connections
// are kept for later requests. Redirects are not followed.
//
// If a kept connection closes before any of the reply has come, libcurl sends the request once more. So a
// submission that must not be doubled needs an Idempotency-Key.
class Client {
 public:
  explicit Client(Endpoint endpoint);
  ~Client();  // Abandons the requests under way, without calling their callbacks.

  // Begins a request without waiting. A later poll() calls `done`, which may start others.
  void start(Request request, std::function<void(Outcome)> done);

  // Moves the requests along. Returns when one has ended, when a signal has been handled, or at `deadline`,
  // and may return sooner.
  void poll(Clock::time_point deadline);

  std::size_t requests_under_way() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace weir::client
