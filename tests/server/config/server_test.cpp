#include "tests/server/config/config_fixture.hpp"

namespace weir::config {
namespace {

namespace fs = std::filesystem;
using ServerConfig = ConfigFixture;
using Tokens = ConfigFixture;

TEST_F(ServerConfig, NoFileGivesTheDefaults) {
  const Server server = config::load({}).server;
  EXPECT_EQ(server.listen.text(), "127.0.0.1:8080");
  EXPECT_EQ(server.admin_listen.text(), "127.0.0.1:9464");
  EXPECT_EQ(server.store.folder, fs::current_path() / "weir-data");
  EXPECT_FALSE(server.token);
  EXPECT_EQ(load("").server.store.folder, folder_ / "weir-data");
}

TEST_F(ServerConfig, EveryKeyReachesItsField) {
  const Server server = load(R"([server]
    listen = "[::1]:0"
    admin_listen = "localhost:1"
    store = "data/"
    retention = "3d"
    max_store_size = "1.5GiB"
    min_free_space = 1000
    shutdown_grace = "4s"
    accept_pause = "5ms"
    tls_cert = "tls/cert.pem"
    tls_key = "/etc/key.pem"
    log_level = "WARN"
    log_format = "Json"
    max_body_size = "2 mb"
    max_header_size = "8KiB"
    max_json_depth = 9
    max_connections = 10
    max_body_memory = "11MiB"
    max_wait = "12s"
    header_timeout = "13s"
    idle_timeout = "14s")")
                            .server;
  EXPECT_EQ(server.listen.host, "::1");
  EXPECT_EQ(server.listen.text(), "[::1]:0");
  EXPECT_EQ(server.admin_listen.text(), "localhost:1");
  EXPECT_EQ(server.store.folder, folder_ / "data");
  EXPECT_EQ(server.retention, 72h);
  EXPECT_EQ(server.max_store_size, 1536 * kMiB);
  EXPECT_EQ(server.min_free_space, 1000U);
  EXPECT_EQ(server.shutdown_grace, 4s);
  EXPECT_EQ(server.accept_pause, 5ms);
  EXPECT_EQ(server.tls_cert, folder_ / "tls/cert.pem");
  EXPECT_EQ(server.tls_key, "/etc/key.pem");
  EXPECT_EQ(server.log_level, LogLevel::warn);
  EXPECT_EQ(server.log_format, LogFormat::json);
  EXPECT_EQ(server.limits.max_body_size, 2'000'000U);
  EXPECT_EQ(server.limits.max_header_size, 8192U);
  EXPECT_EQ(server.limits.max_json_depth, 9U);
  EXPECT_EQ(server.limits.max_connections, 10U);
  EXPECT_EQ(server.limits.max_body_memory, 11 * kMiB);
  EXPECT_EQ(server.limits.max_wait, 12s);
  EXPECT_EQ(server.limits.header_timeout, 13s);
  EXPECT_EQ(server.limits.idle_timeout, 14s);
}

TEST_F(ServerConfig, AFlagBeatsItsVariableWhichBeatsTheFile) {
  const std::string file =
      "[server]\nlisten='a:1'\nadmin_listen='a:2'\nstore='a'\nlog_level='debug'\nlog_format='json'";
  const auto settings = [&](const Flags& flags) {
    const Server s = load(file, flags).server;
    return std::tuple(s.listen.text(), s.admin_listen.text(), s.store.folder, s.log_level, s.log_format);
  };
  set_variable("WEIR_LISTEN", "");
  EXPECT_EQ(settings({}), std::tuple("a:1", "a:2", folder_ / "a", LogLevel::debug, LogFormat::json));
  set_variable("WEIR_LISTEN", "b:1");
  set_variable("WEIR_ADMIN_LISTEN", "b:2");
  set_variable("WEIR_STORE", "b");
  set_variable("WEIR_LOG_LEVEL", "warn");
  set_variable("WEIR_LOG_FORMAT", "text");
  EXPECT_EQ(settings({}),
            std::tuple("b:1", "b:2", fs::current_path() / "b", LogLevel::warn, LogFormat::text));
  EXPECT_EQ(
      settings(
          {.listen = "c:1", .admin_listen = "c:2", .store = "c", .log_level = "error", .log_format = "json"}),
      std::tuple("c:1", "c:2", fs::current_path() / "c", LogLevel::error, LogFormat::json));
}

TEST_F(ServerConfig, TheVariableCanNameTheFile) {
  set_variable("WEIR_CONFIG", write("other.toml", "server.retention = '1h'"));
  EXPECT_EQ(config::load({}).server.retention, 1h);
  EXPECT_EQ(load("server.retention = '2h'").server.retention, 2h);
}

TEST_F(ServerConfig, AFileSavedOnWindowsReadsTheSame) {
  EXPECT_EQ(load("\xEF\xBB\xBF[server]\r\n\r\nretention = '1H'\r\n").server.retention, 1h);
}

TEST_F(ServerConfig, DotDotInAPathFollowsLinksAsTheKernelDoes) {
  fs::create_directories(folder_ / "releases/1");
  fs::create_directory_symlink("releases/1", folder_ / "current");
  EXPECT_EQ(load("server.store = 'current/../data'").server.store.folder, folder_ / "releases/data");
  EXPECT_EQ(load("server.store = 'releases/../current'").server.store.folder, folder_ / "current");
}

TEST_F(ServerConfig, ASizeWithAFractionLosesNoByte) {
  EXPECT_EQ(load("server.max_body_size = '4.1MB'").server.limits.max_body_size, 4'100'000U);
}

TEST_F(ServerConfig, BodyLimitDefaultsGiveWayToTheOneThatIsSet) {
  EXPECT_EQ(load("server.max_body_size = '300MiB'").server.limits.max_body_memory, 300 * kMiB);
  EXPECT_EQ(load("server.max_body_memory = '1MiB'").server.limits.max_body_size, kMiB);
}

TEST_F(ServerConfig, AFaultNamesFileLineKeyAndCause) {
  const std::map<std::string, std::string> faults{
      {"retension = '1d'", "retension: unknown key; the nearest known key is \"retention\""},
      {"Listen = 'a:1'", "Listen: unknown key; the nearest known key is \"listen\""},
      {"listen = 8080", "listen: expected a string in quotes, not a whole number"},
      {"listen = '8080'", "listen: \"8080\" is not HOST:PORT"},
      {"listen = '::1:80'", "listen: \"::1:80\" is not HOST:PORT"},
      {"listen = 'http://a:80'", "listen: \"http://a:80\" is not HOST:PORT"},
      {"listen = 'a:65536'", "listen: the port in \"a:65536\" is not a number from 0 to 65535"},
      {"listen = '127.0.0.1:9464'", "listen: listen and admin_listen are both 127.0.0.1:9464"},
      {"store = ''", "store: the path is empty"},
      {"store = '~/data'", "store: \"~\" is not expanded"},
      {R"(store = "a\u0000b")", "store: the string holds a NUL"},
      {"retention = 7", "retention: expected a duration with its unit"},
      {"retention = '1w'", "retention: \"1w\" is not a duration"},
      {"header_timeout = '0s'", "header_timeout: must be at least 1ms, not 0s"},
      {"max_body_size = '8M'", "max_body_size: \"8M\" is not a size"},
      {"max_body_size = 'nanB'", "max_body_size: \"nanB\" is not a size"},
      {"max_body_size = -1", "max_body_size: a size cannot be negative"},
      {"max_body_size = 1.5", "max_body_size: expected a size"},
      {"max_body_size = '1GiB'", "max_body_size: must be at most 512MiB, not 1GiB"},
      {"max_store_size = '99999999TiB'", "max_store_size: \"99999999TiB\" is too large"},
      {"max_body_memory = '1MiB'\nmax_body_size = '2MiB'", "max_body_memory: must be at least 2MiB"},
      {"max_connections = 0", "max_connections: must be at least 1, not 0"},
      {"log_level = 'loud'", "log_level: \"loud\" is not one of debug, info, warn, error"},
      {"builtin_handlers = 'no'", "builtin_handlers: expected true or false, not a string"},
      {"tls_cert = 'a'", "tls_cert: tls_key must be set too"},
      {"tls_key = 'a'", "tls_key: tls_cert must be set too"},
      {"token_file = 'absent'", "token_file: cannot read"},
  };
  for (const auto& [line, message] : faults) {
    EXPECT_CONTAINS(load_error("[server]\n\n" + line), "weir.toml:3: server." + message);
  }
  EXPECT_CONTAINS(load_error("\n[pool.a]"),
                  "weir.toml:2: pool: unknown key; the nearest known key is \"pools\"");
  EXPECT_CONTAINS(load_error("[[server]]"), "weir.toml:1: server: expected a table, not an array");
  EXPECT_CONTAINS(load_error("\n[server\n"), "weir.toml:2:8: not valid TOML");
}

TEST_F(ServerConfig, AFaultOutsideTheFileNamesItsFlagOrVariable) {
  EXPECT_CONTAINS(load_error("", {.listen = "nowhere"}), "--listen: \"nowhere\" is not HOST:PORT");
  EXPECT_CONTAINS(config_error([&] { config::load({.config = folder_}); }), "Is a directory");
  EXPECT_CONTAINS(config_error([&] { config::load({.config = "/dev/zero"}); }), "larger than 16MiB");
  set_variable("WEIR_LOG_FORMAT", "xml");
  EXPECT_CONTAINS(load_error(""), "WEIR_LOG_FORMAT: \"xml\" is not one of text, json");
  set_variable("WEIR_CONFIG", folder_ / "absent.toml");
  EXPECT_CONTAINS(config_error([] { config::load({}); }), "absent.toml\": No such file or directory");
}

TEST_F(ServerConfig, AStoreUrlIsForPostgresOrIsRefusedWithoutShowingItsPassword) {
  EXPECT_EQ(load("", {.store = "PostgreSQL://weir@localhost/jobs\r\n"}).server.store.url,
            "postgres://weir@localhost/jobs");
  for (const char* store : {"mysql://weir:hunter2@localhost/jobs", "host=localhost password=hunter2"}) {
    const std::string message = load_error("", {.store = store});
    EXPECT_CONTAINS(message, "--store: a store is a folder, or a URL that starts with postgres://");
    EXPECT_LACKS(message, "hunter2");
  }
}

TEST(Address, OnlyLoopbackAddressesAndLocalhostAreLoopback) {
  for (const char* host : {"127.0.0.1", "127.9.9.9", "::1", "LocalHost"})
    EXPECT_TRUE(Address{host}.is_loopback()) << host;
  for (const char* host : {"0.0.0.0", "::", "10.0.0.127", "127.example.com"})
    EXPECT_FALSE(Address{host}.is_loopback()) << host;
}

TEST_F(Tokens, AreTrimmedAndTheVariableBeatsTheFile) {
  write("main", "\xEF\xBB\xBF from-file \r\n\r\n");
  write("submit", "submit\n");
  const std::string file = "[server]\ntoken_file = 'main'\nsubmit_token_file = 'submit'";
  EXPECT_EQ(load(file).server.token, "from-file");
  EXPECT_EQ(load(file).server.submit_token, "submit");
  set_variable("WEIR_TOKEN", "from-variable\r");
  set_variable("WEIR_SUBMIT_TOKEN", "other");
  EXPECT_EQ(load(file).server.token, "from-variable");
  EXPECT_EQ(load(file).server.submit_token, "other");
}

TEST_F(Tokens, AnUnusableOneIsRefusedWithoutBeingShown) {
  write("token", " \r\n");
  EXPECT_CONTAINS(load_error("server.token_file = 'token'"), "server.token_file: the token is empty");
  for (const char* token : {"hunter2\nsecond", "hunter2 x", "hunter2\x7f", "hunter2\xC3\xA9"}) {
    set_variable("WEIR_TOKEN", token);
    EXPECT_CONTAINS(load_error(""), "WEIR_TOKEN: the token must be one line of printable ASCII");
    EXPECT_LACKS(load_error(""), "hunter2");
  }
}

TEST_F(Tokens, ASubmitTokenNeedsADifferentMainToken) {
  set_variable("WEIR_SUBMIT_TOKEN", "hunter2");
  EXPECT_CONTAINS(load_error(""), "WEIR_SUBMIT_TOKEN: a submit token restricts nothing");
  // Beyond loopback the server makes a main token itself.
  EXPECT_EQ(load("", {.listen = "0.0.0.0:80"}).server.submit_token, "hunter2");
  set_variable("WEIR_TOKEN", "hunter2");
  EXPECT_EQ(load_error(""), "WEIR_SUBMIT_TOKEN: the submit token must differ from the main token");
}

}  // namespace
}  // namespace weir::config
