#include "api/client/client.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include <climits>

#include "api/client/poller.hpp"
#include "api/client/transfer.hpp"

namespace weir::client {
namespace {

void check(CURLMcode code) {
  if (code != CURLM_OK) throw std::runtime_error(std::string("libcurl: ") + curl_multi_strerror(code));
}

// For each request, libcurl looks through all the connections of its multi handle. So the requests under way
// are spread over lanes, each with a handle of its own.
class Lane {
 public:
  static constexpr std::size_t kMostRequests = 64;

  Lane(Poller& poller, int number) : poller_(poller), number_(number) {
    // By default the number of kept connections follows the number of requests, so uneven load reconnects.
    check(curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, long{INT_MAX}));
    check(curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, &watch_socket));
    check(curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, this));
    check(curl_multi_setopt(multi_.get(), CURLMOPT_TIMERFUNCTION, &set_timer));
    check(curl_multi_setopt(multi_.get(), CURLMOPT_TIMERDATA, this));
  }
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  ~Lane() {
    for (const auto& [handle, pending] : pending_) curl_multi_remove_handle(multi_.get(), handle);
  }

  std::size_t requests() const { return pending_.size(); }
  Clock::time_point timer_due() const { return timer_due_; }
  bool is_unused(Clock::time_point time) const {
    return pending_.empty() && time > last_used_ + kLongestIdle;
  }

  // Makes the timer due at once.
  void start(std::unique_ptr<Transfer> transfer, std::function<void(Outcome)> done) {
    CURL* const handle = transfer->handle();
    check(curl_multi_add_handle(multi_.get(), handle));
    pending_.emplace(handle, Pending{std::move(transfer), std::move(done)});
  }

  // For a socket that is ready, or for CURL_SOCKET_TIMEOUT.
  void serve(curl_socket_t socket) {
    if (socket == CURL_SOCKET_TIMEOUT) timer_due_ = Clock::time_point::max();
    int count = 0;
    check(curl_multi_socket_action(multi_.get(), socket, 0, &count));
    while (const CURLMsg* const ended = curl_multi_info_read(multi_.get(), &count)) {
      finish(ended->easy_handle, ended->data.result);
    }
  }

 private:
  struct Pending {
    std::unique_ptr<Transfer> transfer;
    std::function<void(Outcome)> done;
  };

  static int watch_socket(CURL* /*transfer*/, curl_socket_t socket, int what, void* self, void* /*unused*/) {
    const Lane& lane = *static_cast<Lane*>(self);
    const unsigned events = (what & CURL_POLL_IN ? EPOLLIN : 0U) | (what & CURL_POLL_OUT ? EPOLLOUT : 0U);
    return lane.poller_.watch({socket, lane.number_}, events) ? 0 : -1;
  }

  static int set_timer(CURLM* /*multi*/, long milliseconds, void* self) {
    static_cast<Lane*>(self)->timer_due_ =
        milliseconds < 0 ? Clock::time_point::max() : Clock::now() + std::chrono::milliseconds(milliseconds);
    return 0;
  }

  void finish(CURL* handle, CURLcode code) {
    check(curl_multi_remove_handle(multi_.get(), handle));
    const Pending pending = std::move(pending_.extract(handle).mapped());
    last_used_ = Clock::now();
    pending.done(pending.transfer->finish(code));
  }

  // libcurl uses these three until it has been cleaned up.
  Poller& poller_;
  const int number_;
  Clock::time_point timer_due_ = Clock::time_point::max();
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{curl_multi_init(), curl_multi_cleanup};
  std::unordered_map<CURL*, Pending> pending_;
  Clock::time_point last_used_;
};

}  // namespace

class Client::State {
 public:
  explicit State(Endpoint endpoint) : endpoint_(std::move(endpoint)), is_local_(is_local(endpoint_.url)) {}

  // A lane is added only when all are full, so there are never more connections than there were requests.
  void start(Request request, std::function<void(Outcome)> done) {
    const auto roomy =
        std::ranges::find_if(lanes_, [](const Lane& lane) { return lane.requests() < Lane::kMostRequests; });
    Lane& lane =
        roomy != lanes_.end() ? *roomy : lanes_.emplace_back(poller_, static_cast<int>(lanes_.size()));
    lane.start(std::make_unique<Transfer>(endpoint_, is_local_, std::move(request)), std::move(done));
  }

  void poll(Clock::time_point deadline) {
    for (const Lane& lane : lanes_) deadline = std::min(deadline, lane.timer_due());
    for (const auto [socket, lane] : poller_.wait(deadline)) lanes_[lane].serve(socket);
    // By index, since a callback may add a lane.
    const auto time = Clock::now();
    for (std::size_t lane = lanes_.size(); lane-- > 0;) {
      if (lanes_[lane].timer_due() <= time) lanes_[lane].serve(CURL_SOCKET_TIMEOUT);
    }
    // libcurl closes old connections only when their handle gets a request.
    while (!lanes_.empty() && lanes_.back().is_unused(time)) lanes_.pop_back();
  }

  std::size_t requests_under_way() const {
    std::size_t requests = 0;
    for (const Lane& lane : lanes_) requests += lane.requests();
    return requests;
  }

 private:
  const Endpoint endpoint_;
  const bool is_local_;
  Poller poller_;
  std::deque<Lane> lanes_;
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
