#include "api/client/client.hpp"

#include <algorithm>
#include <unordered_map>

#include <climits>

#include "api/client/poller.hpp"
#include "api/client/transfer.hpp"

namespace weir::client {
namespace {

void check(CURLMcode code) {
  if (code != CURLM_OK) throw std::runtime_error(std::string("libcurl: ") + curl_multi_strerror(code));
}

}  // namespace

class Client::State {
 public:
  explicit State(Endpoint endpoint) : endpoint_(std::move(endpoint)), is_local_(is_local(endpoint_.url)) {
    // By default the number of kept connections follows the number of requests, so uneven load reconnects.
    check(curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, long{INT_MAX}));
    check(curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, &watch_socket));
    check(curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, &poller_));
    check(curl_multi_setopt(multi_.get(), CURLMOPT_TIMERFUNCTION, &set_timer));
    check(curl_multi_setopt(multi_.get(), CURLMOPT_TIMERDATA, &timer_due_));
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
    int count = 0;
    // Starting a request makes the timer due at once.
    for (const epoll_event& ready : poller_.wait(std::min(deadline, timer_due_))) {
      check(curl_multi_socket_action(multi_.get(), ready.data.fd, 0, &count));
    }
    if (Clock::now() >= timer_due_) {
      timer_due_ = Clock::time_point::max();
      check(curl_multi_socket_action(multi_.get(), CURL_SOCKET_TIMEOUT, 0, &count));
    }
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

  static int watch_socket(CURL* /*transfer*/, curl_socket_t socket, int what, void* poller,
                          void* /*unused*/) {
    const unsigned events = (what & CURL_POLL_IN ? EPOLLIN : 0U) | (what & CURL_POLL_OUT ? EPOLLOUT : 0U);
    return static_cast<Poller*>(poller)->watch(socket, events) ? 0 : -1;
  }

  static int set_timer(CURLM* /*multi*/, long milliseconds, void* due) {
    *static_cast<Clock::time_point*>(due) =
        milliseconds < 0 ? Clock::time_point::max() : Clock::now() + std::chrono::milliseconds(milliseconds);
    return 0;
  }

  void finish(CURL* handle, CURLcode code) {
    check(curl_multi_remove_handle(multi_.get(), handle));
    const Pending pending = std::move(pending_.extract(handle).mapped());
    pending.done(pending.transfer->finish(code));
  }

  const Endpoint endpoint_;
  const bool is_local_;
  // libcurl uses these two until it has been cleaned up.
  Poller poller_;
  Clock::time_point timer_due_ = Clock::time_point::max();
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
