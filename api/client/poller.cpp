#include "api/client/poller.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

namespace weir::client {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A signal that is handled just before the wait does not end it.
constexpr Clock::duration kLongestWait = 1s;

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
  if (!watch(alarm_.number, EPOLLIN)) fail();
}

bool Poller::watch(int socket, unsigned events) const noexcept {
  epoll_event wanted{.events = events, .data = {.fd = socket}};
  const auto control = [&](int operation) {
    return ::epoll_ctl(epoll_.number, operation, socket, &wanted) == 0;
  };
  if (events != 0) return control(EPOLL_CTL_ADD) || control(EPOLL_CTL_MOD);
  control(EPOLL_CTL_DEL);  // Fails if the socket has been closed, which removed it.
  return true;
}

std::span<const epoll_event> Poller::wait(Clock::time_point deadline) {
  const std::chrono::nanoseconds left = std::clamp(deadline - Clock::now(), {}, kLongestWait);
  // Setting the timer also silences it, and a time of zero turns it off.
  const itimerspec timer{.it_value = {.tv_sec = left / 1s, .tv_nsec = (left % 1s).count()}};
  ::timerfd_settime(alarm_.number, 0, &timer, nullptr);
  const int count =
      ::epoll_wait(epoll_.number, ready_.data(), static_cast<int>(ready_.size()), left == 0s ? 0 : -1);
  if (count < 0 && errno != EINTR) fail();
  const auto alarms = std::ranges::remove(std::span(ready_).first(std::max(count, 0)), alarm_.number,
                                          [](const epoll_event& event) { return event.data.fd; });
  return {ready_.data(), std::to_address(alarms.begin())};
}

}  // namespace weir::client
