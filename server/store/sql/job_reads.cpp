#include "server/store/sql/job_reads.hpp"

#include <algorithm>

#include "server/store/sql/job_rows.hpp"

namespace weir::sql {
namespace {

// A job with many attempts is large even as a summary, so a page is read a few jobs at a time.
constexpr std::size_t kJobsPerRead = 100;

Keys wanted_stages(const ListQuery& query) {
  Keys stages;
  for (std::size_t stage = 0; stage < kStageCount; ++stage) {
    const JobState state = state_of(static_cast<Stage>(stage));
    if (query.states[static_cast<std::size_t>(state)] && query.filter.state.value_or(state) == state) {
      stages.push_back(static_cast<std::int64_t>(stage));
    }
  }
  return stages;
}

// Every test but those of the stage and the handler. The parameters are the same in every form of the
// statement, so each names them all.
std::string other_tests(const JobFilter& filter, const std::string& key) {
  return key + " > ?1 AND " + key +
         " < ?2 AND (?4 IS NULL OR created_at >= ?4) AND (?5 IS NULL OR batch = ?5)" +
         " AND (?7 IS NULL OR " + std::string(kCurrentPool) + " = ?7) AND " +
         (filter.limit_key ? "limit_key = ?9" : "?9 IS NULL");
}

// One index range for each stage and handler. SQLite leaves each as soon as it cannot improve the page.
std::string merge_ranges_in_sqlite(const JobFilter& filter) {
  const std::string index = filter.limit_key ? "jobs_by_limit_key" : "jobs_by_stage";
  return "SELECT key FROM jobs INDEXED BY " + index + R"( WHERE stage IN EACH(?8) AND handler IN (
            SELECT handler FROM handler_pools WHERE (?6 IS NULL OR handler = ?6) AND (?7 IS NULL OR pool = ?7))
          AND )" +
         other_tests(filter, "key");
}

// PostgreSQL reads each range that it opens up to the limit. So it hops along the index to the ranges that
// are not empty, and opens those whose first job is good enough for the page, only as far as can matter.
std::string merge_ranges_in_postgres(const ListQuery& query) {
  const JobFilter& filter = query.filter;
  const std::string key = filter.limit_key ? "0 + key" : "key + 0";
  const std::string direction = query.oldest_first ? "" : " DESC";
  const std::string least_handler =
      std::string("(SELECT min(handler) FROM jobs WHERE ") + (filter.limit_key ? "limit_key = ?9 AND " : "");
  const std::string hops = "SELECT value, " + least_handler +
                           "stage = value) FROM EACH(?8) AS stages WHERE ?6 IS NULL" +
                           " UNION ALL SELECT place, " + least_handler + "stage = place AND handler > who)" +
                           " FROM ranges WHERE who IS NOT NULL";
  const std::string ranges = filter.handler ? "SELECT value, ?6 FROM EACH(?8) AS stages" : hops;
  const std::string range =
      "LATERAL (SELECT key FROM jobs WHERE stage = place AND handler = who AND " + other_tests(filter, key);
  const std::string order = " ORDER BY " + key + direction;
  const std::string heads =
      "SELECT place, who, key FROM ranges, " + range +
      " AND (?7 IS NULL OR (SELECT 1 FROM handler_pools WHERE handler = who AND pool = ?7) = 1)" + order +
      " LIMIT 1) AS one ORDER BY key" + direction + " LIMIT ?3";
  const std::string within_reach =
      query.oldest_first ? " <= (SELECT CASE count(*) WHEN ?3 THEN max(head) ELSE ?2 END FROM heads)"
                         : " >= (SELECT CASE count(*) WHEN ?3 THEN min(head) ELSE ?1 END FROM heads)";
  return "WITH RECURSIVE ranges (place, who) AS (" + ranges + "), heads (place, who, head) AS (" + heads +
         ") SELECT key FROM heads, " + range + " AND " + key + within_reach + order + " LIMIT ?3) AS found";
}

std::string list_sql(const ListQuery& query) {
  const JobFilter& filter = query.filter;
  const std::string order = query.oldest_first ? " ORDER BY key LIMIT ?3" : " ORDER BY key DESC LIMIT ?3";
  // A batch's keys lie together, so all of its pages come to one pass over them.
  if (!filter.state && !filter.handler && !filter.pool && !filter.limit_key &&
      (query.states.all() || filter.batch)) {
    return "SELECT key FROM jobs WHERE " + other_tests(filter, "key") +
           " AND ?6 IS NULL AND {+stage|stage + 0} IN EACH(?8)" + order;
  }
  return "{" + merge_ranges_in_sqlite(filter) + "|" + merge_ranges_in_postgres(query) + "}" + order;
}

// One more than the limit if there are more.
Keys matching_keys(Database& database, const ListQuery& query) {
  const JobFilter& filter = query.filter;
  std::int64_t after = std::max(query.after_key, filter.since ? first_key_at(*filter.since) - 1 : 0);
  std::int64_t before = query.before_key;
  if (filter.batch) {
    // A batch's keys lie together, so its jobs need no index of their own.
    Query batch = database.query("SELECT last_key FROM batches WHERE key = ? AND secret = ?");
    if (!batch.bind(filter.batch->key, filter.batch->secret).step()) return {};
    after = std::max(after, filter.batch->key);
    before = std::min(before, batch.integer() + 1);
  }
  return database.composed_query(list_sql(query))
      .bind(after, before, query.limit + 1, filter.since,
            filter.batch ? std::optional(filter.batch->key) : std::nullopt, filter.handler, filter.pool,
            wanted_stages(query), filter.limit_key)
      .keys();
}

}  // namespace

Page list_jobs(Database& database, std::int64_t node, const ListQuery& query) {
  const Keys keys = matching_keys(database, query);
  const std::span<const std::int64_t> wanted(keys.data(), std::min(keys.size(), query.limit));
  Page page;
  std::size_t bytes = 0;
  for (std::size_t at = 0; at < wanted.size() && bytes <= kPageBytes; at += kJobsPerRead) {
    const auto part = wanted.subspan(at, std::min(kJobsPerRead, wanted.size() - at));
    const Keys some(part.begin(), part.end());
    for (const auto& job : query.detail == Detail::full ? read_jobs(database, node, some, kPageBytes - bytes)
                                                        : read_jobs(database, node, some)) {
      bytes += estimated_json_size(*job);
      if (bytes > kPageBytes && !page.jobs.empty()) break;
      page.jobs.push_back(job);
    }
  }
  if (page.jobs.size() < keys.size()) page.last_key = page.jobs.back()->id.key;
  return page;
}

std::optional<JobId> find_missing(Database& database, const std::vector<JobId>& ids) {
  Keys keys(ids.size());
  std::ranges::transform(ids, keys.begin(), &JobId::key);
  std::unordered_map<std::int64_t, JobId> found;
  Query row = database.query("SELECT key, secret FROM jobs WHERE key IN EACH(?)");
  for (row.bind(keys); row.step();) {
    const JobId id = row.id();
    found.emplace(id.key, id);
  }
  const auto missing = std::ranges::find_if(
      ids, [&found](const JobId& id) { return !found.contains(id.key) || found.at(id.key) != id; });
  return missing == ids.end() ? std::nullopt : std::optional(*missing);
}

std::optional<Repeat> find_job_repeat(Database& database, const std::string& idempotency_key) {
  Query row = database.query("SELECT key, secret, body_digest FROM jobs WHERE idempotency_key = ?");
  if (!row.bind(Bytes{idempotency_key}).step()) return std::nullopt;
  return Repeat{row.id(), std::string(row.text())};
}

DueJobs find_due(Database& database, std::int64_t node, Time time, std::size_t limit) {
  Query row = database.query(
      "SELECT key, ready_at FROM jobs {INDEXED BY jobs_due|} WHERE stage = 0 ORDER BY ready_at, key LIMIT ?");
  DueJobs due;
  Keys keys;
  for (row.bind(limit + 1); !due.next && row.step();) {
    const std::int64_t key = row.integer();
    const Time ready_at = row.time();
    if (ready_at > time || keys.size() == limit) {
      due.next = ready_at;
    } else {
      keys.push_back(key);
    }
  }
  // Jobs that fall due together become ready oldest first, as their keys require.
  std::ranges::sort(keys);
  const MutableJobs jobs = read_jobs(database, node, keys);
  due.jobs.assign(jobs.begin(), jobs.end());
  return due;
}

Census count_jobs(Database& database) {
  Census census;
  for (std::size_t number = 0; number < kStageCount; ++number) {
    const auto stage = static_cast<Stage>(number);
    if (is_final(state_of(stage))) continue;
    Query group = database.query(R"(
      SELECT name, (SELECT count(*) FROM jobs {INDEXED BY jobs_by_stage|} WHERE stage = ? AND handler = name)
      FROM handlers)");
    for (group.bind(stage); group.step();) {
      const std::string handler(group.text());
      if (const std::int64_t count = group.integer(); count > 0) census[handler][stage] = count;
    }
  }
  return census;
}

}  // namespace weir::sql
