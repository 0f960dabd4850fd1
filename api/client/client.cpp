#include "api/client/client.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <unordered_map>

#include <climits>

#include "api/client/transfer.hpp"

namespace weir::client {
namespace {

using namespace std::chrono_literals;

void check(CURLMcode code) {
  if (code != CURLM_OK) throw std::runtime_error(std::string("libcurl: ") + curl_multi_strerror(code));
}

// libcurl's own timeout is in whole milliseconds, which is longer than many a request takes.
class Alarm {
 public:
  Alarm() {
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "cannot make a timer");
  }
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm() { ::close(descriptor_); }

  // A descriptor that becomes readable at `deadline`.
  curl_waitfd ring_at(Clock::time_point deadline) const {
    // A time of zero would turn the timer off.
    const std::chrono::nanoseconds left = std::max(deadline - Clock::now(), Clock::duration(1));
    const itimerspec timer{.it_value = {.tv_sec = left / 1s, .tv_nsec = (left % 1s).count()}};
    ::timerfd_settime(descriptor_, 0, &timer, nullptr);
    return {.fd = descriptor_, .events = CURL_WAIT_POLLIN};
  }

 private:
  const int descriptor_ = ::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
};

}  // namespace

class Client::State {
 public:
  explicit State(Endpoint endpoint) : endpoint_(std::move(endpoint)), is_local_(is_local(endpoint_.url)) {
    // By default the number of kept connections follows the number of requests, so uneven load reconnects.
    check(curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, long{INT_MAX}));
  }

  ~State() {
    for (const auto& [handle, pending] : pending_) curl_multi_remove_handle(multi_.get(), handle);
  }

  void start(Request request, std::function<void(Outcome)> done) {
    auto transfer = std::make_unique<Transfer>(endpoint_, is_local_, std::move(request));
    CURL* const handle = transfer->handle();
    check(curl_multi_add_handle(multi_.get(), handle));
    pending_.emplace(handle, Pending{std::move(transfer), std::move(done)});
  }

  void poll(Clock::time_point deadline) {
    // Returns at once if a request has just been started.
    curl_waitfd alarm = alarm_.ring_at(deadline);
    check(curl_multi_poll(multi_.get(), &alarm, 1, kLongestPollMs, nullptr));
    int count = 0;
    check(curl_multi_perform(multi_.get(), &count));
    while (const CURLMsg* const ended = curl_multi_info_read(multi_.get(), &count)) {
      finish(ended->easy_handle, ended->data.result);
    }
  }

  std::size_t requests_under_way() const { return pending_.size(); }

 private:
  struct Pending {
    std::unique_ptr<Transfer> transfer;
    std::function<void(Outcome)> done;
  };

  static constexpr int kLongestPollMs = 1000;

  void finish(CURL* handle, CURLcode code) {
    check(curl_multi_remove_handle(multi_.get(), handle));
    const Pending pending = std::move(pending_.extract(handle).mapped());
    pending.done(pending.transfer->finish(code));
  }

  const Endpoint endpoint_;
  const bool is_local_;
  Alarm alarm_;
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{curl_multi_init(), curl_multi_cleanup};
  std::unordered_map<CURL*, Pending> pending_;
};

Client::Client(Endpoint endpoint) {
  if (const CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT)) {
    throw std::runtime_error(std::string("libcurl: ") + curl_easy_strerror(code));
  }
  state_ = std::make_unique<State>(std::move(endpoint));
}

Client::~Client() {
  state_.reset();
  curl_global_cleanup();
}

void Client::start(Request request, std::function<void(Outcome)> done) {
  state_->start(std::move(request), std::move(done));
}

void Client::poll(Clock::time_point deadline) { state_->poll(deadline); }

std::size_t Client::requests_under_way() const { return state_->requests_under_way(); }

}  // namespace weir::client
