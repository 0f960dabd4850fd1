#include <deque>

#include "server/store/postgres/format.hpp"
#include "server/store/postgres/postgres_store.hpp"
#include "server/store/postgres/url.hpp"
#include "server/store/sql/job_rows.hpp"
#include "server/store/sql/sql_store.hpp"
#include "server/store/sqlite/folder.hpp"
#include "server/store/sqlite/format.hpp"

namespace weir::postgres {
namespace {

constexpr std::size_t kBytesPerStatement = std::size_t{4} << 20U;

// Both stores have the same tables and columns.
void copy_table(sql::Database& source, sql::Database& target, const sql::Bulk& table,
                const sql::Texts& types) {
  sql::Query row =
      source.composed_query("SELECT " + table.written_as(sql::Bulk::name) + " FROM " + table.table);
  sql::Query rows = target.bulk(table);
  for (std::size_t bytes = 0; row.step();) {
    for (const std::string& type : types) {
      if (type == "INTEGER") {
        rows.bind(row.optional_integer());
        bytes += sizeof(std::int64_t);
        continue;
      }
      const auto value = row.optional_text();
      type == "TEXT" ? rows.bind(value) : rows.bind(value ? std::optional(sql::Bytes{*value}) : std::nullopt);
      bytes += value.value_or("").size();
    }
    rows.add_row();
    if (bytes < kBytesPerStatement) continue;
    rows.finish_rows();
    bytes = 0;
  }
  rows.finish_rows();
}

std::int64_t copy_store(sql::Database& source, Connection& target, std::deque<sql::Bulk>& tables) {
  begin_and_migrate(target);
  if (target.integer("SELECT count(*) FROM nodes WHERE lease_until > clock_timestamp()") > 0) {
    throw std::runtime_error("a Weir server is using the database; stop it first");
  }
  if (target.integer("SELECT min(key) FROM jobs") != 0)
    throw std::runtime_error("the database already holds jobs");

  for (const std::string& name :
       source.query("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")
           .texts()) {
    const sql::Texts columns = source.query("SELECT name FROM pragma_table_info(?)").bind(name).texts();
    const sql::Texts types = source.query("SELECT type FROM pragma_table_info(?)").bind(name).texts();
    copy_table(source, target, tables.emplace_back(sql::Bulk{name, {}, columns}), types);
  }
  target.execute("DELETE FROM counts");
  target.execute("INSERT INTO counts SELECT 0, handler, stage, count(*) FROM jobs WHERE NOT " +
                 sql::kIsFinished + " GROUP BY 2, 3");
  // The folder's server becomes a node that has left, so the first one to start settles what it had in hand.
  target.execute(R"(
    INSERT INTO nodes OVERRIDING SYSTEM VALUE VALUES (1, -1, 'moved in', 0, '-infinity', 0) ON CONFLICT DO NOTHING;
    ANALYZE jobs)");
  const std::int64_t jobs = target.integer("SELECT count(*) FROM jobs");
  target.execute("COMMIT");
  return jobs;
}

}  // namespace

std::int64_t move_in(const std::filesystem::path& folder, const std::string& url) {
  return sql::naming_the_store("move", folder.string() + " to " + describe_url(url), [&] {
    sqlite::open_to_read(sqlite::database_file(folder));  // Before the lock, which would make the folder.
    const sqlite::Folder lock(folder);
    const auto source = sqlite::open_and_migrate(sqlite::database_file(folder));
    std::deque<sql::Bulk> tables;
    Connection target(url, std::chrono::hours(1));
    return copy_store(*source, target, tables);
  });
}

}  // namespace weir::postgres
