#include "server/store/sql/claims.hpp"

#include "server/store/sql/limits.hpp"

namespace weir::sql {
namespace {

// The oldest jobs in a range of keys, and whether each could be locked.
//
// PostgreSQL reads each handler's range up to the limit. With many handlers, a sample of ?6 jobs from each
// first shows how far any has to be read.
constexpr const char* kOldest = R"(
  {SELECT key, 1 FROM jobs INDEXED BY jobs_by_stage
   WHERE stage = ?1 AND handler IN EACH(?2) AND key >= ?4 AND key < ?5 AND ?6 >= 0 ORDER BY key LIMIT ?3
  |WITH reach AS MATERIALIZED (
     SELECT key FROM EACH(?2) AS handlers, LATERAL (
       SELECT key FROM jobs WHERE stage = ?1 AND handler = handlers.value AND key + 0 >= ?4 AND key + 0 < ?5
       ORDER BY key + 0 LIMIT ?6) AS sample
     ORDER BY key OFFSET ?3 LIMIT 1)
   SELECT key, (SELECT 1 FROM jobs WHERE key = oldest.key AND stage + 0 = ?1 FOR UPDATE SKIP LOCKED) FROM (
     SELECT key FROM EACH(?2) AS handlers, LATERAL (
       SELECT key FROM jobs WHERE stage = ?1 AND handler = handlers.value AND key + 0 >= ?4
                              AND key + 0 < coalesce((SELECT key FROM reach), ?5)
       ORDER BY key + 0 LIMIT ?3) AS found
     ORDER BY key LIMIT ?3) AS oldest
   ORDER BY key})";

// With no more than this, a sample costs more than it saves.
constexpr std::size_t kFewHandlers = 4;

// Adds to `keys` until there are `limit`. It reads on past the jobs that another node is claiming.
void add_oldest(Database& database, const Claim& claim, Priority priority, std::size_t limit, Keys& keys) {
  std::int64_t from = priority == claim.from.priority ? claim.from.key : 0;
  const std::int64_t before = priority == claim.before.priority ? claim.before.key : INT64_MAX;
  const std::size_t handlers = claim.handlers.size();
  for (bool may_be_more = true; may_be_more && keys.size() < limit;) {
    const std::size_t wanted = limit - keys.size();
    Query row = database.query(kOldest);
    row.bind(kReadyStages[static_cast<std::size_t>(priority)], claim.handlers, wanted, from, before,
             handlers > kFewHandlers ? 1 + 2 * wanted / handlers : 0);
    std::size_t seen = 0;
    for (; row.step(); ++seen) {
      const std::int64_t key = row.integer();
      if (row.integer() != 0) keys.push_back(key);
      from = key + 1;
    }
    may_be_more = seen == wanted;
  }
}

Keys most_urgent(Database& database, const Claim& claim, std::size_t limit) {
  Keys keys;
  for (auto priority = static_cast<int>(claim.from.priority);
       priority <= static_cast<int>(claim.before.priority); ++priority) {
    add_oldest(database, claim, static_cast<Priority>(priority), limit, keys);
  }
  return keys;
}

}  // namespace

Claimed claim_jobs(Transaction& transaction, const Claim& claim) {
  Database& database = transaction.database;
  const std::string& first = claim.handlers.front();
  Claimed claimed;
  const Keys found = most_urgent(database, claim, permits(transaction, first, claim.limit, claimed));
  MutableJobs jobs = read_jobs(database, transaction.node, found, claim.payload_budget);
  park_those_out_of_turn(transaction, first, jobs);
  if (jobs.empty()) return claimed;

  Keys keys;
  for (const auto& job : jobs) {
    const Stage from = job->stage();
    job->claimed = true;
    transaction.note(from, job);
    keys.push_back(job->id.key);
  }
  database.query("UPDATE {OR FAIL|} jobs SET stage = ?, node = ? WHERE key IN EACH(?)")
      .bind(Stage::claimed, transaction.node, keys)
      .run();
  claimed.jobs.assign(jobs.begin(), jobs.end());
  return claimed;
}

}  // namespace weir::sql
