#include "server/store/sql/pruning.hpp"

#include "server/log/log.hpp"
#include "server/store/sql/job_rows.hpp"
#include "server/store/sql/output.hpp"

namespace weir::sql {
namespace {

// One step stops at either, so that it holds the writer for a millisecond or two.
constexpr std::size_t kJobsPerStep = 500;
constexpr std::int64_t kBytesPerStep = std::int64_t{4} << 20U;

// Even a store that is too large keeps a job for long enough that its client can read it or repeat its key.
constexpr Duration kLeastRetention = std::chrono::seconds(5);
constexpr Duration kWarnEvery = std::chrono::minutes(10);

constexpr std::size_t kBatchesPerStep = 100;
constexpr std::int64_t kBytesPerRow = 150;  // Its other columns, and its index entries.

bool prune_batches(Database& database, Time cutoff) {
  const Keys keys =
      database.query("SELECT key FROM batches WHERE finished_at IS NOT NULL AND finished_at < ? LIMIT ?")
          .bind(cutoff, kBatchesPerStep)
          .keys();
  if (keys.empty()) return false;
  database.query("DELETE FROM batches WHERE key IN EACH(?)").bind(keys).run();
  database.query("DELETE FROM batch_repeats WHERE batch IN EACH(?)").bind(keys).run();
  return true;
}

}  // namespace

bool is_pruning_due(Database& database, Time cutoff) {
  Query due = database.query(R"(
    SELECT 1 WHERE (SELECT min(prunable_at) FROM jobs WHERE prunable_at IS NOT NULL) < ?1
                OR (SELECT min(finished_at) FROM batches WHERE finished_at IS NOT NULL) < ?1
                OR EXISTS (SELECT 1 FROM unwanted_output))");
  return due.bind(cutoff).step();
}

// Output goes first, because its space is part of the excess although its jobs are gone.
bool Pruning::step(Database& database, Time cutoff, std::int64_t excess) {
  return remove_unwanted_output(database, kBytesPerStep) || prune_jobs(database, cutoff, excess) ||
         remove_unwanted_output(database, kBytesPerStep) || prune_batches(database, cutoff);
}

bool Pruning::prune_jobs(Database& database, Time cutoff, std::int64_t excess) {
  Keys removed;
  Keys needed;
  std::int64_t freed = 0;
  const Time time = now();
  {
    static const std::string kSql = R"(
      SELECT key, prunable_at,
             (SELECT 1 FROM dependencies WHERE parent {|+ 0} = jobs.key AND NOT EXISTS (
                SELECT 1 FROM jobs AS children WHERE children.key = child AND )" +
                                    kIsFinished + R"()
              ORDER BY child {|+ 0} LIMIT 1),
             length(payload) + coalesce(length(result), 0) + length(history)
               + coalesce((SELECT length(value) FROM large_payloads WHERE large_payloads.key = jobs.key), 0)
               + coalesce((SELECT length(value) FROM large_results WHERE large_results.key = jobs.key), 0)
               + coalesce((SELECT sum(length(bytes)) FROM output WHERE job = jobs.key), 0)
      FROM jobs WHERE prunable_at IS NOT NULL AND prunable_at < ? ORDER BY prunable_at LIMIT ?)";
    Query row = database.query(kSql.c_str());
    row.bind(excess > 0 ? std::max(cutoff, time - kLeastRetention) : cutoff, kJobsPerStep);
    while (freed < kBytesPerStep && row.step()) {
      const std::int64_t key = row.integer();
      const Time finished_at = row.time();
      if (finished_at >= cutoff && freed >= excess) break;
      if (finished_at >= cutoff && time >= next_warning_) {
        next_warning_ = time + kWarnEvery;
        log::warn("removing finished jobs early, to stay within max_store_size",
                  {{"age", format_duration(std::chrono::floor<std::chrono::seconds>(time - finished_at))}});
      }
      const bool has_unfinished_child = row.integer() != 0;
      (has_unfinished_child ? needed : removed).push_back(key);
      if (!has_unfinished_child) freed += kBytesPerRow + row.integer();
    }
  }
  remove_rows(database, removed);
  // Until one of its children finishes, no later step has to look at such a parent.
  if (!needed.empty())
    database.query("UPDATE jobs SET prunable_at = NULL WHERE key IN EACH(?)").bind(needed).run();
  return freed >= kBytesPerStep || removed.size() + needed.size() == kJobsPerStep;
}

}  // namespace weir::sql
