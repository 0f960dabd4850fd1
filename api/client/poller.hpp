#pragma once

#include <sys/epoll.h>

#include <chrono>
#include <vector>

namespace weir::client {

// Waits for any of many sockets, at a cost that does not grow with their number.
class Poller {
 public:
  struct Socket {
    int descriptor = -1;
    int owner = 0;  // Means something only to the caller.
  };

  Poller();

  // `events` are epoll's. With none, the socket is forgotten. False if it cannot be watched.
  bool watch(Socket socket, unsigned events) const noexcept;

  // Gives the sockets that are ready, which is none at the deadline or after a signal.
  std::vector<Socket> wait(std::chrono::steady_clock::time_point deadline) const;

 private:
  struct Descriptor {
    explicit Descriptor(int opened);
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor();

    const int number;
  };

  const Descriptor epoll_;
  // epoll's own timeout is in whole milliseconds, which is longer than many a request takes.
  const Descriptor alarm_;
};

}  // namespace weir::client
