#include "server/app/serve.hpp"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/thread_pool.hpp>

#include "server/app/check.hpp"
#include "server/app/startup_log.hpp"
#include "server/app/stores.hpp"
#include "server/handlers/factory.hpp"
#include "server/http/listener.hpp"
#include "server/jobs/engine.hpp"
#include "server/log/log.hpp"
#include "server/metrics/process.hpp"

namespace weir {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using http::ListenerKind;
using metrics::Type;

constexpr metrics::Family kBuildInfo{"weir_build_info", Type::gauge,
                                     "Always 1, with the version as a label."};
constexpr metrics::Family kDroppedLines{"weir_log_dropped_lines_total", Type::counter,
                                        "Log lines dropped because the log's reader was too slow."};

// Skips destructors, for when something would never finish. To the store it is a crash, which loses nothing.
[[noreturn]] void exit_at_once(int status) {
  log::flush();
  std::_Exit(status);
}

std::string random_token() {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  std::string token(43, ' ');  // 256 bits.
  for (char& letter : token) letter = kLetters[::arc4random_uniform(kLetters.size())];
  return token;
}

http::Tokens find_tokens(const config::Server& settings, Store& store) {
  http::Tokens tokens{settings.token, settings.submit_token};
  if (!tokens.full && settings.listens_beyond_loopback()) {
    tokens.full = store.keep_token(random_token());
    log::info("listening beyond loopback, so requests need the stored token; `weir token` prints it");
  }
  return tokens;
}

// How long a drain can take when the disk and every handler do as they should.
Duration longest_drain(const config::Config& config) {
  Duration kill_grace{};
  for (const config::Handler& handler : config.handlers) {
    if (const auto* program = handler.program()) kill_grace = std::max(kill_grace, program->kill_grace);
  }
  return config.server.shutdown_grace + kill_grace + 3s;
}

// The main listener shares the engine's strand. The admin listener has a thread of its own, so that it
// answers under any load.
class Server {
 public:
  Server(const config::Config& config, const config::Flags& flags, const ConnectionLimits& connections)
      : config_(config),
        flags_(flags),
        longest_drain_(longest_drain(config)),
        connections_(connections),
        memory_(config.server.limits.max_body_memory,
                std::max(config.server.limits.max_body_size, config.server.limits.max_batch_size)),
        signals_(main_context_),
        hang_ups_(main_context_, SIGHUP),
        main_listener_(main_context_, config.server.listen),
        admin_listener_(admin_context_, config.server.admin_listen),
        strand_(main_context_),
        handlers_(config.server.limits),
        store_(open_store(
            config.server, [this](std::function<void()> work) { strand_.post(std::move(work)); }, registry_,
            handlers_)),
        tokens_(find_tokens(config.server, *store_)),
        engine_(
            config, [this](const config::Handler& settings) { return handlers_.make(settings); }, strand_,
            *store_, registry_),
        services_{engine_, registry_, config.server.limits,
                  [this](std::function<void()> work) { asio::post(offload_, std::move(work)); }},
        main_router_(services_, ListenerKind::main, tokens_),
        admin_router_(services_, ListenerKind::admin, tokens_) {
    registry_.count(kBuildInfo, {{"version", WEIR_VERSION}}).set(1);
    registry_.on_scrape([](const metrics::Sampler& sample) {
      sample(kDroppedLines, {}, static_cast<double>(log::dropped_lines()));
    });
    metrics::add_process_metrics(registry_);
  }

  void run() {
    // Only now, so that a signal can still end a start that is waiting for its store.
    signals_.add(SIGTERM);
    signals_.add(SIGINT);
    const http::TlsContext tls = http::load_tls(config_.server);
    engine_.start([this, tls] { open_listeners(tls); }, [this](bool on) { main_listener_.throttle(on); });
    const std::jthread admin_thread([this] {
      ::pthread_setname_np(::pthread_self(), "admin");
      run_until_stopped(admin_context_);
    });
    run_until_stopped(main_context_);
  }

 private:
  static void run_until_stopped(asio::io_context& context) {
    try {
      const auto keep_running = asio::make_work_guard(context);
      context.run();
    } catch (const std::exception& error) {
      log::error("stopping after an internal error", {{"cause", error.what()}});
      exit_at_once(1);
    }
  }

  void open_listeners(const http::TlsContext& tls) {
    main_listener_.start({config_.server, main_router_, memory_, tls, registry_, connections_.main});
    admin_listener_.start({config_.server, admin_router_, memory_, tls, registry_, connections_.admin});
    const std::string scheme = tls ? "https://" : "http://";
    log::info("listening", {{"url", scheme + main_listener_.address().text()},
                            {"admin_url", scheme + admin_listener_.address().text()}});
    on_signal([this] { drain(); });
    reload_on_hang_up();
  }

  void reload_on_hang_up() {
    hang_ups_.async_wait([this](const boost::system::error_code& error, int /*signal*/) {
      if (error) return;
      reload();
      reload_on_hang_up();
    });
  }

  void reload() {
    try {
      const config::Config fresh = config::load_again(flags_);
      check_schedules(fresh, handlers_);
      engine_.reload(fresh);
      longest_drain_ = std::max(longest_drain_, longest_drain(fresh));
      if (fresh.server != config_.server) log::warn("the changes under [server] need a restart");
      log::info("reloaded", {{"pools", fresh.pools.size()},
                             {"handlers", fresh.handlers.size()},
                             {"schedules", fresh.schedules.size()}});
    } catch (const std::exception& error) {
      log::error("could not reload; nothing has changed", {{"cause", error.what()}});
    }
  }

  void on_signal(std::function<void()> action) {
    signals_.async_wait([action = std::move(action)](const boost::system::error_code& error, int /*signal*/) {
      if (!error) action();
    });
  }

  void drain() {
    log::info("draining; a second signal stops at once",
              {{"shutdown_grace", format_duration(config_.server.shutdown_grace)}});
    const auto give_up = [](std::string_view reason) {
      log::warn("stopping at once; the next start settles the unfinished attempts", {{"reason", reason}});
      exit_at_once(0);
    };
    on_signal([give_up] { give_up("second signal"); });
    strand_.after(longest_drain_, [give_up] { give_up("a handler or the disk is not responding"); });
    engine_.drain([this] { main_listener_.close([this] { close_admin_and_stop(); }); });
  }

  void close_admin_and_stop() {
    asio::post(admin_context_, [this] {
      admin_listener_.close([this] {
        admin_context_.stop();
        main_context_.stop();
      });
    });
  }

  const config::Config& config_;
  const config::Flags& flags_;
  Duration longest_drain_;
  const ConnectionLimits connections_;
  // Before the contexts, because connections that are still open are destroyed with those.
  metrics::Registry registry_;
  http::MemoryBudget memory_;
  asio::io_context admin_context_{1};
  asio::io_context main_context_{1};
  asio::signal_set signals_;
  asio::signal_set hang_ups_;
  // Before the store, so that a busy port leaves no folder behind.
  http::Listener main_listener_;
  http::Listener admin_listener_;
  Strand strand_;
  HandlerFactory handlers_;
  const std::unique_ptr<Store> store_;
  const http::Tokens tokens_;
  Engine engine_;
  const http::Services services_;
  const http::Router main_router_;
  const http::Router admin_router_;
  asio::thread_pool offload_{1};
};

}  // namespace

void serve(const config::Flags& flags) {
  const config::Config config = config::load(flags);
  check(config);
  const ConnectionLimits connections = prepare_process(config.server.limits);
  log::start(static_cast<log::Level>(config.server.log_level),
             config.server.log_format == config::LogFormat::json);
  log_settings(config, connections);
  try {
    Server(config, flags, connections).run();
  } catch (...) {
    log::flush();
    throw;
  }
  log::info("stopped");
  if (!log::flush()) std::_Exit(0);
}

}  // namespace weir
