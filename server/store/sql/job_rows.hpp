#pragma once

#include <span>

#include "server/store/sql/database.hpp"
#include "server/store/store.hpp"

// How a job maps to its rows. `node` is this server's number.
namespace weir::sql {

// A job that is waiting belongs to the pool that its handler has now.
constexpr std::string_view kCurrentPool =
    "CASE WHEN stage BETWEEN 3 AND 6 THEN pool ELSE coalesce((SELECT pool FROM handlers WHERE name = "
    "jobs.handler), pool) END";

// A test that chooses no index.
inline const std::string kIsFinished = "stage + 0 BETWEEN 4 AND 6";
static_assert(static_cast<int>(Stage::succeeded) == 4 && static_cast<int>(Stage::cancelled) == 6);

using MutableJobs = std::vector<std::shared_ptr<Job>>;

// Reads everything but the payload, the result and the parents, in the order of `keys`.
// A job that does not exist is left out.
MutableJobs read_jobs(Database& database, std::int64_t node, const Keys& keys);

// Also reads those three, until they come to `budget` bytes. The first job always has them.
MutableJobs read_jobs(Database& database, std::int64_t node, const Keys& keys, std::size_t budget);

// The job, whole or as a summary. Null if there is none that clients may see.
JobPtr get_job(Database& database, std::int64_t node, JobId id, Detail detail);

bool has_large_values(Database& database, std::int64_t key);

struct RowChange {
  Change change;
  std::int64_t owner = 0;      // Of the job before an update, if it was live.
  Applied* outcome = nullptr;  // Null for a change that the store makes by itself.
};

// Each says which of the changes found what they expected. No job may occur twice.
std::vector<bool> insert_rows(Database& database, std::int64_t node,
                              std::span<const RowChange* const> changes);
std::vector<bool> update_rows(Database& database, std::int64_t node,
                              std::span<const RowChange* const> changes);

// Ahead of the jobs themselves, so that their parents are kept for them.
void insert_dependencies(Database& database, const std::vector<JobPtr>& jobs);

// The jobs' output goes later, in steps.
void remove_rows(Database& database, const Keys& keys);

}  // namespace weir::sql
