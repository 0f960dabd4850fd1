#include "server/cli/server_commands.hpp"

#include <fmt/core.h>

#include "server/app/check.hpp"
#include "server/app/serve.hpp"
#include "server/app/stores.hpp"
#include "server/cli/display/terminal.hpp"
#include "server/config/load.hpp"
#include "server/config/values.hpp"
#include "server/store/postgres/postgres_store.hpp"
#include "server/store/sqlite/sqlite_store.hpp"

namespace weir::cli {
namespace {

void check_and_summarize(const config::Config& config) {
  check(config);
  std::string text =
      fmt::format("The config is valid.\nlisten {}, admin {}, store {}\n", config.server.listen.text(),
                  config.server.admin_listen.text(), describe_store(config.server.store));
  for (const config::Pool& pool : config.pools) {
    std::vector<std::string_view> handlers;
    for (const config::Handler& handler : config.handlers) {
      if (handler.pool == pool.name) handlers.push_back(handler.name);
    }
    text +=
        fmt::format("pool {} ({} to {} threads, queues of {}): {}\n", pool.name, pool.core_pool_size,
                    pool.max_pool_size, pool.queue_size, handlers.empty() ? "no handlers" : join(handlers));
  }
  for (const config::Schedule& schedule : config.schedules) {
    text += fmt::format("schedule {} ({}): {} next at", schedule.name, schedule.calendar.definition(),
                        schedule.handler);
    for (const Time time : schedule.calendar.next(now(), 3)) text.append(" ").append(format_time(time));
    text += '\n';
  }
  out().write(text);
}

void print_token(const config::Config& config) {
  const auto token = config.server.token ? config.server.token : read_stored_token(config.server.store);
  if (!token) {
    throw std::runtime_error("the store " + describe_store(config.server.store) +
                             " has no token; a server makes one when it first listens beyond loopback");
  }
  out().write(*token + '\n');
}

void back_up(const config::Config& config, const std::filesystem::path& file) {
  if (!config.server.store.url.empty())
    throw config::Error("back up a PostgreSQL store with pg_dump --schema=weir");
  sqlite::back_up(config.server.store.folder, file);
  out().write(
      fmt::format("Copied the store {} to {}.\n", describe_store(config.server.store), file.string()));
}

void migrate(const Given& given) {
  const auto locate = [&given](const std::string& flag, bool is_url) {
    return parse_from(flag, *given.text(flag), [is_url](const std::string& text) {
      config::StoreLocation store = config::parse_store(text, std::filesystem::current_path());
      if (store.url.empty() != is_url) return store;
      throw std::invalid_argument(is_url ? "expected a postgres:// URL" : "expected a store's folder");
    });
  };
  const config::StoreLocation source = locate("--from", false);
  const config::StoreLocation target = locate("--to", true);
  const std::string name = describe_store(target);
  const std::int64_t jobs = postgres::move_in(source.folder, target.url);
  out().write(fmt::format(
      "Copied {} jobs to {}. Serve only that from now on, or the unfinished ones will run twice.\n", jobs,
      name));
}

Options store_options() {
  return {{"--config", "FILE", "The TOML config (WEIR_CONFIG)"},
          {"--store", "DIR|URL", "A folder, or a postgres:// URL (WEIR_STORE; default weir-data)"}};
}

Options serve_options() {
  return concatenate(
      store_options(),
      {{"--listen", "HOST:PORT", "Where jobs are submitted (WEIR_LISTEN; default 127.0.0.1:8080)"},
       {"--admin-listen", "HOST:PORT",
        "Metrics and status, never slowed (WEIR_ADMIN_LISTEN; default 127.0.0.1:9464)"},
       {"--node-name", "NAME", "Among nodes that share a database (WEIR_NODE_NAME; default HOST:PID)"},
       {"--log-level", "LEVEL", "debug, info, warn or error (WEIR_LOG_LEVEL; default info)"},
       {"--log-format", "FORMAT", "text or json (WEIR_LOG_FORMAT; default text)"}});
}

config::Flags store_flags(const Given& given, const std::vector<config::Handler>& functions) {
  return {.config = given.text("--config"), .store = given.text("--store"), .functions = functions};
}

config::Flags serve_flags(const Given& given, const std::vector<config::Handler>& functions) {
  config::Flags flags = store_flags(given, functions);
  flags.listen = given.text("--listen");
  flags.admin_listen = given.text("--admin-listen");
  flags.node_name = given.text("--node-name");
  flags.log_level = given.text("--log-level");
  flags.log_format = given.text("--log-format");
  return flags;
}

}  // namespace

std::vector<Command> server_commands(const std::vector<config::Handler>& functions) {
  return {
      {"serve", "Run the server", serve_options(),
       "weir serve --config weir.toml\nweir serve --listen 0.0.0.0:8080 --store /var/lib/weir",
       [functions](const Given& given) { serve(serve_flags(given, functions)); }},
      {"check", "Check a config without starting the server", serve_options(),
       "weir check --config weir.toml",
       [functions](const Given& given) { check_and_summarize(config::load(serve_flags(given, functions))); }},
      {"token", "Print the server's token", store_options(),
       "export WEIR_TOKEN=$(weir token --config weir.toml)",
       [functions](const Given& given) { print_token(config::load(store_flags(given, functions))); }},
      {"backup", "Copy the store to one file, even while the server runs",
       concatenate({{"FILE", "", "The file to make", Occurs::once}}, store_options()),
       "weir backup --config weir.toml monday.db",
       [functions](const Given& given) {
         back_up(config::load(store_flags(given, functions)), *given.text("FILE"));
       }},
      {"migrate",
       "Move a stopped server's jobs to PostgreSQL",
       {{"--from", "DIR", "The store's folder (required)", Occurs::once},
        {"--to", "URL", "A postgres:// URL (required)", Occurs::once}},
       "weir migrate --from weir-data --to postgres:///weir",
       migrate}};
}

}  // namespace weir::cli
