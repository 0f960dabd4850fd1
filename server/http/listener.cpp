#include "server/http/listener.hpp"

#include <netinet/tcp.h>
#include <poll.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "server/http/connection.hpp"
#include "server/log/log.hpp"

namespace weir::http {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using asio::ip::tcp;
using boost::system::error_code;
using metrics::Type;
using Phase = Connection::Phase;

constexpr metrics::Family kConnections{"weir_http_connections", Type::gauge,
                                       "Open connections, on both listeners."};
constexpr metrics::Family kThrottled{"weir_acceptor_throttled", Type::gauge,
                                     "1 while a caller thread is running a job for a saturated pool."};
constexpr metrics::Family kPaused{"weir_acceptor_paused_seconds_total", Type::counter,
                                  "Time that the main acceptor has paused between accepts.", 1e6};

constexpr auto kWatchEvery = 100ms;
// Asking a socket whether its client has gone is not free, so thousands are asked less often.
constexpr auto kWatchPerSocket = 200us;
constexpr auto kRetryAccept = 10ms;
// A connection that was in use a moment ago is probably about to be used again.
constexpr auto kIdleBeforeEviction = 1s;
constexpr auto kTimeToClose = 1s;
// The kernel would otherwise take megabytes for a slow reader, and report none of its progress until a third
// of them had gone. Accepted sockets inherit the limit.
constexpr int kMostUnsentBytes = 128 << 10;

tcp::endpoint resolve(asio::io_context& context, const config::Address& address) {
  const auto found = tcp::resolver(context).resolve(address.host, std::to_string(address.port),
                                                    tcp::resolver::passive | tcp::resolver::numeric_service);
  // Clients of "localhost" all try IPv4, and not all try IPv6.
  for (const auto& entry : found) {
    if (entry.endpoint().address().is_v4()) return entry;
  }
  return *found.begin();
}

void rethrow(const std::exception_ptr& failure) {
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

class Listener::State {
 public:
  State(asio::io_context& context, const config::Address& address)
      : acceptor_(context), pause_timer_(context) {
    const tcp::endpoint endpoint = resolve(context, address);
    acceptor_.open(endpoint.protocol());
    acceptor_.set_option(tcp::acceptor::reuse_address(true));
    ::setsockopt(acceptor_.native_handle(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &kMostUnsentBytes, sizeof(int));
    acceptor_.bind(endpoint);
    acceptor_.listen();
    acceptor_.non_blocking(true);
    bound = {endpoint.address().to_string(), acceptor_.local_endpoint().port()};
  }

  void start(const Settings& settings) {
    metrics::Registry& registry = settings.registry;
    context_ = std::make_shared<ConnectionContext>(
        ConnectionContext{settings.server.limits, settings.router, settings.memory, settings.tls,
                          RequestMetrics(registry, settings.router.routes()), registry.count(kConnections)});
    max_connections_ = settings.max_connections;
    accept_pause_ = settings.server.accept_pause;
    throttled_gauge_ = &registry.count(kThrottled);
    paused_microseconds_ = &registry.count(kPaused);
    asio::co_spawn(acceptor_.get_executor(), accept(), rethrow);
    asio::co_spawn(acceptor_.get_executor(), watch(), rethrow);
  }

  void throttle(bool on) {
    throttled_gauge_->set(on ? 1 : 0);
    pausing_ = on && accept_pause_ > Duration::zero();
    error_code ignored;
    if (pausing_) {
      acceptor_.cancel(ignored);
    } else {
      pause_timer_.cancel();
    }
  }

  void close(std::function<void()> on_closed) {
    acceptor_.close();
    context_->closing = true;
    asio::co_spawn(
        acceptor_.get_executor(), wait_for_responses(),
        [on_closed = std::move(on_closed)](const std::exception_ptr& /*failure*/) { on_closed(); });
  }

  config::Address bound;

 private:
  using Async = asio::awaitable<void, Executor>;
  static constexpr asio::as_tuple_t<asio::use_awaitable_t<Executor>> kAwaitError{};

  Async sleep(Clock::duration duration) {
    Timer timer(acceptor_.get_executor(), duration);
    co_await timer.async_wait(kAwaitError);
  }

  Async accept() {
    for (bool failing = false; acceptor_.is_open();) {
      Socket socket(acceptor_.get_executor());
      error_code error;
      if (pausing_) {
        const auto began = Clock::now();
        pause_timer_.expires_after(accept_pause_);
        co_await pause_timer_.async_wait(kAwaitError);
        paused_microseconds_->add(std::chrono::round<Duration>(Clock::now() - began).count());
        acceptor_.accept(socket, error);
      } else {
        std::tie(error) = co_await acceptor_.async_accept(socket, kAwaitError);
      }
      if (error == asio::error::would_block || error == asio::error::operation_aborted ||
          !acceptor_.is_open())
        continue;
      if (error) {
        // Out of descriptors, most likely. The connection stays pending, so trying again at once would spin.
        if (!std::exchange(failing, true))
          log::warn("cannot accept connections for now", {{"cause", error.message()}});
        evict_longest_idle();
        co_await sleep(kRetryAccept);
        continue;
      }
      failing = false;
      while (context_->connections.size() >= max_connections_)
        co_await sleep(evict_longest_idle() ? 0ms : kRetryAccept);
      start_connection(std::move(socket), context_);
    }
  }

  bool evict_longest_idle() {
    Connection* longest = nullptr;
    auto idle_since = Clock::now() - kIdleBeforeEviction;
    for (Connection* connection : context_->connections) {
      if (connection->phase != Phase::idle || connection->phase_began >= idle_since) continue;
      longest = connection;
      idle_since = connection->phase_began;
    }
    if (longest) longest->interrupt();
    return longest != nullptr;
  }

  Async watch() {
    while (acceptor_.is_open()) {
      co_await sleep(kWatchEvery);
      check_connections();
    }
  }

  // Nothing reads from a connection while it waits for its response, so one poll looks at all of those.
  void check_connections() {
    const auto time = Clock::now();
    std::vector<Connection*> answering;
    std::vector<pollfd> sockets;
    for (Connection* connection : context_->connections) {
      if (time > connection->deadline) connection->interrupt();
      if (connection->phase != Phase::answering || time < next_poll_) continue;
      answering.push_back(connection);
      sockets.push_back({connection->descriptor, POLLRDHUP, 0});
    }
    if (sockets.empty()) return;
    next_poll_ = time + kWatchPerSocket * sockets.size();
    if (::poll(sockets.data(), sockets.size(), 0) <= 0) return;
    for (std::size_t i = 0; i < sockets.size(); ++i) {
      if (sockets[i].revents != 0)
        answering[i]->note_hang_up((sockets[i].revents & (POLLERR | POLLHUP)) != 0);
    }
  }

  Async wait_for_responses() {
    const auto is_busy = [](const Connection* connection) { return connection->phase != Phase::idle; };
    const auto deadline = Clock::now() + kTimeToClose;
    do {
      co_await sleep(2ms);
    } while (std::ranges::any_of(context_->connections, is_busy) && Clock::now() < deadline);
  }

  asio::basic_socket_acceptor<tcp, Executor> acceptor_;
  Timer pause_timer_;
  std::shared_ptr<ConnectionContext> context_;
  std::size_t max_connections_ = 0;
  Duration accept_pause_{};
  Clock::time_point next_poll_;
  bool pausing_ = false;
  metrics::Count* throttled_gauge_ = nullptr;
  metrics::Count* paused_microseconds_ = nullptr;
};

Listener::Listener(asio::io_context& context, const config::Address& address) {
  try {
    state_ = std::make_unique<State>(context, address);
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error("cannot listen on " + address.text() + ": " + error.code().message());
  }
}

Listener::~Listener() = default;

config::Address Listener::address() const { return state_->bound; }

void Listener::start(const Settings& settings) { state_->start(settings); }

void Listener::throttle(bool on) { state_->throttle(on); }

void Listener::close(std::function<void()> on_closed) { state_->close(std::move(on_closed)); }

}  // namespace weir::http
