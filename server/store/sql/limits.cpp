#include "server/store/sql/limits.hpp"

#include <algorithm>

namespace weir::sql {
namespace {

// A job with a rate is claimed this far ahead of its turn, so that the claim's own time does not slow the
// rate.
constexpr Duration kClaimAhead = std::chrono::milliseconds(3);

struct KeyLoad {
  std::optional<std::int64_t> oldest_parked;
  std::int64_t running = 0;
  bool has_claimed = false;
  bool has_ready = false;
};

std::map<std::string, KeyLoad> key_loads(Database& database, const std::string& handler, const Texts& keys) {
  static const std::string kJobsOfKey =
      "FROM jobs {INDEXED BY jobs_by_limit_key|} WHERE limit_key = wanted.value AND handler = ?2 AND stage";
  static const std::string kSql = "SELECT wanted.value, (SELECT jobs.key " + kJobsOfKey +
                                  " = ?3 ORDER BY {|0 +} jobs.key LIMIT 1), (SELECT count(*) " + kJobsOfKey +
                                  " = ?4), (SELECT 1 " + kJobsOfKey + " = ?5 LIMIT 1), (SELECT 1 " +
                                  kJobsOfKey + " IN (?6, ?7, ?8) LIMIT 1) FROM EACH(?1) AS wanted";
  std::map<std::string, KeyLoad> loads;
  Query row = database.query(kSql.c_str());
  row.bind(keys, handler, Stage::parked, Stage::running, Stage::claimed, kReadyStages[0], kReadyStages[1],
           kReadyStages[2]);
  while (row.step()) {
    KeyLoad& load = loads[std::string(row.text())];
    load = {row.optional_integer(), row.integer(), row.integer() != 0, row.integer() != 0};
  }
  return loads;
}

// How many of the handler's jobs are claimed, and how many are running.
std::pair<std::int64_t, std::int64_t> count_live(Database& database, const std::string& handler) {
  Query row = database.query(R"(
    SELECT (SELECT count(*) FROM jobs {INDEXED BY jobs_by_stage|} WHERE stage = ?2 AND handler = ?1),
           (SELECT count(*) FROM jobs {INDEXED BY jobs_by_stage|} WHERE stage = ?3 AND handler = ?1))");
  row.bind(handler, Stage::claimed, Stage::running).step();
  return {row.integer(), row.integer()};
}

}  // namespace

std::size_t permits(Transaction& transaction, const std::string& handler, std::size_t wanted,
                    Claimed& claimed) {
  Database& database = transaction.database;
  const HardLimits& limits = transaction.rules_of(handler).limits;
  if (!limits.concurrency && !limits.start_gap) return wanted;
  const auto [unstarted, running] = count_live(database, handler);
  if (limits.concurrency) {
    const std::int64_t free = *limits.concurrency - unstarted - running;
    wanted = std::min(wanted, static_cast<std::size_t>(std::max<std::int64_t>(free, 0)));
  }
  if (!limits.start_gap || wanted == 0) return wanted;

  // The gap counts from a real start, so jobs that had to wait for a thread cannot bunch up.
  if (unstarted > 0) return 0;
  Query last = database.query("SELECT started_at FROM last_starts WHERE handler = ?");
  const Time time = now();
  Time started_at = last.bind(handler).step() ? last.time() : time - *limits.start_gap;
  if (started_at > time + kFarthestTurn) record_start(database, handler, started_at = time);
  const Time turn = started_at + *limits.start_gap;
  if (turn - kClaimAhead > time) {
    claimed.retry_at = turn - kClaimAhead;
    return 0;
  }
  claimed.first_turn = turn;
  const auto later_turns = kClaimAhead / std::max(*limits.start_gap, Duration(1));
  return std::min(wanted, 1 + static_cast<std::size_t>(later_turns));
}

void park_those_out_of_turn(Transaction& transaction, const std::string& handler, MutableJobs& jobs) {
  const auto limit = transaction.rules_of(handler).limits.per_key;
  Texts keys;
  for (const auto& job : jobs) {
    if (limit && !job->limit_key.empty()) keys.push_back(job->limit_key);
  }
  if (keys.empty()) return;
  auto loads = key_loads(transaction.database, handler, keys);
  std::erase_if(jobs, [&](const auto& job) {
    if (job->limit_key.empty()) return false;
    KeyLoad& load = loads[job->limit_key];
    const bool is_next =
        !load.has_claimed && load.running < *limit && job->id.key < load.oldest_parked.value_or(INT64_MAX);
    load.has_claimed |= is_next;
    if (!is_next) transaction.update(*job, parked(*job, true));
    return !is_next;
  });
}

JobPtr parked(const Job& job, bool is_parked) {
  auto copy = std::make_shared<Job>(job);
  copy->parked = is_parked;
  return copy;
}

void let_next_through(Transaction& transaction, const std::string& handler, const Texts& keys) {
  const std::int64_t limit = transaction.rules_of(handler).limits.per_key.value_or(INT64_MAX);
  Keys next;
  for (const auto& [key, load] : key_loads(transaction.database, handler, keys)) {
    if (load.oldest_parked && !load.has_ready && !load.has_claimed && load.running < limit) {
      next.push_back(*load.oldest_parked);
    }
  }
  for (const auto& job : read_jobs(transaction.database, transaction.node, next)) {
    transaction.update(*job, parked(*job, false));
  }
}

void apply_key_limits(Transaction& transaction) {
  std::map<std::string, Texts> keys;
  {
    Query row = transaction.database.query(R"(
      SELECT DISTINCT handler, limit_key FROM jobs {INDEXED BY jobs_by_stage|} WHERE stage = ? AND limit_key <> '')");
    for (row.bind(Stage::running); row.step();) {
      Texts& of_handler = keys[std::string(row.text())];
      of_handler.emplace_back(row.text());
    }
  }
  for (const auto& [handler, of_handler] : keys) let_next_through(transaction, handler, of_handler);
}

void record_start(Database& database, const std::string& handler, Time time) {
  database
      .query(
          "INSERT INTO last_starts VALUES (?, ?) ON CONFLICT (handler) DO UPDATE SET started_at = "
          "excluded.started_at")
      .bind(handler, time)
      .run();
}

}  // namespace weir::sql
