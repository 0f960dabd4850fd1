#include <unistd.h>

#include <algorithm>

#include <climits>

#include "api/parse.hpp"
#include "api/submission.hpp"
#include "server/config/sections.hpp"

namespace weir::config {
namespace {

namespace fs = std::filesystem;

// A setting's value, and the flag, variable or line that gave it.
template <typename Value>
struct Given {
  Value value;
  std::string origin;
};

template <typename Parse>
auto parse_given(const std::string& text, const std::string& origin, Parse parse) {
  try {
    return Given<decltype(parse(text))>{parse(text), origin};
  } catch (const std::invalid_argument& error) {
    throw Error(origin + ": " + error.what());
  }
}

// The three places that can give a setting, strongest first.
struct Sources {
  std::string flag;
  const std::optional<std::string>& flag_text;
  const char* variable;
  std::string_view key;
};

// Sets `setting` from the strongest source that gives it, and returns that source's name, if any.
// `parse` takes the text and the folder where a relative path starts.
template <typename Value, typename Parse>
std::string merge(Value& setting, const Sources& sources, Table& table, Parse parse) {
  const auto take = [&](const std::string& text, const std::string& origin, const fs::path& base) {
    setting = parse_given(text, origin, [&](std::string_view given) { return parse(given, base); }).value;
    return origin;
  };
  const auto in_file = table.string(sources.key);
  if (sources.flag_text) return take(*sources.flag_text, sources.flag, fs::current_path());
  if (const auto text = variable(sources.variable)) return take(*text, sources.variable, fs::current_path());
  return in_file ? take(*in_file, table.origin(sources.key), table.folder()) : "";
}

void read_addresses(Server& server, Table& table, const Flags& flags) {
  const auto address = [](std::string_view text, const fs::path&) { return parse_address(text); };
  const std::string main =
      merge(server.listen, {"--listen", flags.listen, "WEIR_LISTEN", "listen"}, table, address);
  const std::string admin =
      merge(server.admin_listen, {"--admin-listen", flags.admin_listen, "WEIR_ADMIN_LISTEN", "admin_listen"},
            table, address);
  if (server.listen.port != 0 && server.listen.text() == server.admin_listen.text()) {
    throw Error((admin.empty() ? main : admin) + ": listen and admin_listen are both " +
                server.listen.text() + "; give each a port of its own");
  }
}

void read_logging(Server& server, Table& table, const Flags& flags) {
  merge(server.log_level, {"--log-level", flags.log_level, "WEIR_LOG_LEVEL", "log_level"}, table,
        [](std::string_view text, const fs::path&) { return parse_choice<LogLevel>(text, kLogLevelNames); });
  merge(
      server.log_format, {"--log-format", flags.log_format, "WEIR_LOG_FORMAT", "log_format"}, table,
      [](std::string_view text, const fs::path&) { return parse_choice<LogFormat>(text, kLogFormatNames); });
}

Limits read_limits(Table& table) {
  Limits limits;
  // SQLite holds no value of a billion bytes, and Beast no header field of 64 KiB.
  const auto body_size = table.size("max_body_size", 1, 512 * kMiB);
  const auto batch_size = table.size("max_batch_size", 1, 512 * kMiB);
  set(limits.max_batch_jobs, table.integer("max_batch_jobs", 1, 10'000'000));
  set(limits.max_header_size, table.size("max_header_size", kKiB, 63 * kKiB));
  set(limits.max_json_depth, table.integer("max_json_depth", 2, 10'000));
  set(limits.max_connections, table.integer("max_connections", 1, 1'000'000));
  const auto body_memory =
      table.size("max_body_memory", std::max(body_size.value_or(1), batch_size.value_or(1)));
  set(limits.max_wait, table.duration("max_wait"));
  set(limits.header_timeout, table.duration("header_timeout", 1ms));
  set(limits.idle_timeout, table.duration("idle_timeout", 1ms));

  // The largest body must fit in memory, so a default gives way to the size that was set.
  limits.max_body_size =
      body_size.value_or(std::min(limits.max_body_size, body_memory.value_or(limits.max_body_size)));
  limits.max_batch_size =
      batch_size.value_or(std::min(limits.max_batch_size, body_memory.value_or(limits.max_batch_size)));
  limits.max_body_memory =
      body_memory.value_or(std::max({limits.max_body_memory, limits.max_body_size, limits.max_batch_size}));
  return limits;
}

std::optional<Given<std::string>> read_token(const char* variable_name, Table& table, std::string_view key) {
  const auto file = table.path(key);
  if (const auto text = variable(variable_name)) return parse_given(*text, variable_name, parse_token);
  if (!file) return std::nullopt;
  return parse_given(*file, table.origin(key),
                     [](const std::string& path) { return parse_token(read_file(path)); });
}

void set_tokens(Server& server, const std::optional<Given<std::string>>& token,
                const std::optional<Given<std::string>>& submit_token) {
  if (token) server.token = token->value;
  if (!submit_token) return;
  if (submit_token->value == server.token) {
    throw Error(submit_token->origin + ": the submit token must differ from the main token");
  }
  if (!token && !server.listens_beyond_loopback()) {
    throw Error(
        submit_token->origin +
        ": a submit token restricts nothing while there is no main token; set WEIR_TOKEN or token_file too");
  }
  server.submit_token = submit_token->value;
}

std::string default_node_name() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), host.size() - 1);
  return std::string(host.data()) + ":" + std::to_string(::getpid());
}

}  // namespace

ServerSection read_server(Table table, const Flags& flags) {
  ServerSection section;
  Server& server = section.server;
  read_addresses(server, table, flags);
  server.store.folder = table.folder() / "weir-data";
  merge(server.store, {"--store", flags.store, "WEIR_STORE", "store"}, table, parse_store);
  set(server.lease, table.duration("lease", 500ms, 1h));
  server.node_name = default_node_name();
  merge(server.node_name, {"--node-name", flags.node_name, "WEIR_NODE_NAME", "node_name"}, table,
        [](std::string_view text, const fs::path&) { return parse_label(std::string(text)); });
  set(server.retention, table.duration("retention"));
  server.max_store_size = table.size("max_store_size", kMiB);
  server.min_free_space = table.size("min_free_space", 0);
  set(server.shutdown_grace, table.duration("shutdown_grace"));
  set(server.accept_pause, table.duration("accept_pause", 0s, 1min));
  const auto token = read_token("WEIR_TOKEN", table, "token_file");
  const auto submit_token = read_token("WEIR_SUBMIT_TOKEN", table, "submit_token_file");
  server.tls_cert = table.path("tls_cert");
  server.tls_key = table.path("tls_key");
  read_logging(server, table, flags);
  server.limits = read_limits(table);
  set(section.builtin_handlers, table.boolean("builtin_handlers"));
  table.refuse_unknown_keys();

  set_tokens(server, token, submit_token);
  if (!server.store.url.empty()) {
    if (server.max_store_size)
      table.fail("max_store_size", "applies only to a store in a folder; use retention");
    if (server.min_free_space) table.fail("min_free_space", "applies only to a store in a folder");
  }
  if (server.tls_cert && !server.tls_key) table.fail("tls_cert", "tls_key must be set too");
  if (server.tls_key && !server.tls_cert) table.fail("tls_key", "tls_cert must be set too");
  return section;
}

}  // namespace weir::config
