#include "api/client/poller.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <system_error>

namespace weir::client {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A signal that is handled just before the wait does not end it.
constexpr Clock::duration kLongestWait = 1s;
constexpr int kReadyAtOnce = 64;

[[noreturn]] void fail() {
  throw std::system_error(errno, std::generic_category(), "cannot wait for the server");
}

}  // namespace

Poller::Descriptor::Descriptor(int opened) : number(opened) {
  if (opened < 0) fail();
}

Poller::Descriptor::~Descriptor() { ::close(number); }

Poller::Poller()
    : epoll_(::epoll_create1(EPOLL_CLOEXEC)), alarm_(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {
  if (!watch({alarm_.number}, EPOLLIN)) fail();
}

bool Poller::watch(Socket socket, unsigned events) const noexcept {
  epoll_event wanted{.events = events, .data = {.u64 = std::bit_cast<std::uint64_t>(socket)}};
  const auto control = [&](int operation) {
    return ::epoll_ctl(epoll_.number, operation, socket.descriptor, &wanted) == 0;
  };
  if (events != 0) return control(EPOLL_CTL_ADD) || control(EPOLL_CTL_MOD);
  control(EPOLL_CTL_DEL);  // Fails if the socket has been closed, which removed it.
  return true;
}

std::vector<Poller::Socket> Poller::wait(Clock::time_point deadline) const {
  const std::chrono::nanoseconds left = std::clamp(deadline - Clock::now(), {}, kLongestWait);
  // Setting the timer also silences it, and a time of zero turns it off.
  const itimerspec timer{.it_value = {.tv_sec = left / 1s, .tv_nsec = (left % 1s).count()}};
  ::timerfd_settime(alarm_.number, 0, &timer, nullptr);
  std::array<epoll_event, kReadyAtOnce> events{};
  const int count = ::epoll_wait(epoll_.number, events.data(), kReadyAtOnce, left == 0s ? 0 : -1);
  if (count < 0 && errno != EINTR) fail();
  std::vector<Socket> ready;
  for (int i = 0; i < count; ++i) {
    const auto socket = std::bit_cast<Socket>(std::uint64_t{events[i].data.u64});
    if (socket.descriptor != alarm_.number) ready.push_back(socket);
  }
  return ready;
}

}  // namespace weir::client
