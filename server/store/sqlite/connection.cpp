#include "server/store/sqlite/connection.hpp"

#include <cerrno>
#include <mutex>
#include <system_error>
#include <utility>

#include <sqlite3.h>

#include "server/store/sqlite/gathering_vfs.hpp"

namespace weir::sqlite {
namespace {

constexpr int kBusyTimeoutMs = 5000;

std::string describe(sqlite3* connection) {
  std::string text = sqlite3_errmsg(connection);
  const int code = sqlite3_errcode(connection) & 0xFF;
  if (sqlite3_extended_errcode(connection) == SQLITE_IOERR_FSYNC) text += " in fsync";
  if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && sqlite3_system_errno(connection) != 0) {
    text += " (" + std::generic_category().message(sqlite3_system_errno(connection)) + ")";
  }
  return text;
}

bool is_shortage(sqlite3* connection) {
  const int code = sqlite3_extended_errcode(connection);
  if (code == SQLITE_IOERR_WRITE) {
    const int cause = sqlite3_system_errno(connection);
    return cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
  }
  const int primary = code & 0xFF;
  return code == SQLITE_IOERR_SHMSIZE || code == SQLITE_IOERR_NOMEM || primary == SQLITE_FULL ||
         primary == SQLITE_NOMEM || primary == SQLITE_BUSY || primary == SQLITE_CANTOPEN;
}

class Prepared final : public sql::Statement {
 public:
  Prepared(sqlite3* connection, const std::string& sql) : connection_(connection) {
    check(sqlite3_prepare_v3(connection, sql.c_str(), -1, SQLITE_PREPARE_PERSISTENT, &statement_, nullptr));
  }
  Prepared(const Prepared&) = delete;
  Prepared& operator=(const Prepared&) = delete;
  ~Prepared() override { sqlite3_finalize(statement_); }

  void bind_integer(int parameter, std::optional<std::int64_t> value) override {
    check(value ? sqlite3_bind_int64(statement_, parameter, *value)
                : sqlite3_bind_null(statement_, parameter));
  }

  void bind_text(int parameter, std::optional<std::string_view> text) override {
    check(sqlite3_bind_text64(statement_, parameter, start_of(text), text.value_or("").size(), SQLITE_STATIC,
                              SQLITE_UTF8));
  }

  void bind_bytes(int parameter, std::optional<std::string_view> bytes) override {
    check(sqlite3_bind_blob64(statement_, parameter, start_of(bytes), bytes.value_or("").size(),
                              SQLITE_STATIC));
  }

  void bind_list(int parameter, const sql::Keys& keys) override {
    json::Writer list;
    list.begin_array();
    for (const std::int64_t key : keys) list.integer(key);
    bind_copy(parameter, list.end_array().take());
  }

  void bind_list(int parameter, const sql::Texts& texts) override {
    json::Writer list;
    list.begin_array();
    for (const std::string& text : texts) list.string(text);
    bind_copy(parameter, list.end_array().take());
  }

  bool step() override {
    const int code = sqlite3_step(statement_);
    if (code != SQLITE_ROW && code != SQLITE_DONE) throw Error(connection_);
    return code == SQLITE_ROW;
  }

  int changed_rows() override { return sqlite3_changes(connection_); }

  std::optional<std::int64_t> integer(int column) override {
    if (sqlite3_column_type(statement_, column) == SQLITE_NULL) return std::nullopt;
    return sqlite3_column_int64(statement_, column);
  }

  std::optional<std::string_view> text(int column) override {
    if (sqlite3_column_type(statement_, column) == SQLITE_NULL) return std::nullopt;
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return std::string_view(bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column)));
  }

  void add_row() override {
    step();
    written_.push_back(changed_rows() > 0);
    sqlite3_reset(statement_);
  }

  std::vector<bool> finish_rows() override { return std::exchange(written_, {}); }

  void reset() noexcept override {
    sqlite3_reset(statement_);
    written_.clear();
  }

 private:
  // A null pointer binds NULL, and an empty view may hold one.
  static const char* start_of(std::optional<std::string_view> value) {
    return !value ? nullptr : value->empty() ? "" : value->data();
  }

  void bind_copy(int parameter, const std::string& text) {
    check(
        sqlite3_bind_text64(statement_, parameter, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
  }

  void check(int code) const {
    if (code != SQLITE_OK) throw Error(connection_);
  }

  sqlite3* connection_;
  sqlite3_stmt* statement_ = nullptr;
  std::vector<bool> written_;
};

}  // namespace

Error::Error(sqlite3* connection)
    : std::runtime_error(describe(connection)), transient_(is_shortage(connection)) {}

void Connection::Close::operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }

Connection::Connection(const std::filesystem::path& file, Mode mode) {
  // Memory statistics put one process-wide lock around every allocation.
  static std::once_flag configured;
  std::call_once(configured, [] { sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); });

  const int flags = mode == Mode::write ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
  sqlite3* opened = nullptr;
  const int code = sqlite3_open_v2(file.c_str(), &opened, flags | SQLITE_OPEN_NOMUTEX,
                                   mode == Mode::write ? gathering_vfs() : nullptr);
  handle_.reset(opened);
  if (code != SQLITE_OK) throw Error(opened);
  sqlite3_busy_timeout(opened, kBusyTimeoutMs);
}

void Connection::execute(const std::string& script) {
  if (sqlite3_exec(handle(), script.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) throw Error(handle());
}

void Connection::read(const std::function<void()>& work) {
  try {
    query("BEGIN").run();
    work();
    query("COMMIT").run();
  } catch (...) {
    roll_back();
    throw;
  }
}

void Connection::roll_back() {
  if (sqlite3_get_autocommit(handle()) == 0) sqlite3_exec(handle(), "ROLLBACK", nullptr, nullptr, nullptr);
}

std::unique_ptr<sql::Statement> Connection::prepare(std::string_view sql) {
  return std::make_unique<Prepared>(handle(), sql::translate(sql, sql::Dialect::sqlite));
}

// OR IGNORE and OR FAIL spare SQLite the journal that it would keep to undo a half-done statement.
std::unique_ptr<sql::Statement> Connection::prepare(const sql::Bulk& rows) {
  const auto parameter = [](const std::string& /*column*/, std::size_t number) {
    return "?" + std::to_string(number);
  };
  const auto equals = [&](const std::string& column, std::size_t number) {
    return column + " = " + parameter(column, number);
  };
  return prepare(rows.matched.empty()
                     ? "INSERT OR IGNORE INTO " + rows.table + " (" + rows.written_as(sql::Bulk::name) +
                           ") VALUES (" + rows.written_as(parameter) + ")"
                     : "UPDATE OR FAIL " + rows.table + " SET " + rows.written_as(equals) + " WHERE " +
                           rows.matched_as(equals));
}

}  // namespace weir::sqlite
