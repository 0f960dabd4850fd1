#include "server/store/sql/recovery.hpp"

#include "server/store/sql/batches.hpp"
#include "server/store/sql/output.hpp"

namespace weir::sql {

std::vector<JobPtr> recover(Transaction& transaction, std::int64_t dead_node) {
  Database& database = transaction.database;
  abandon_batches_of(transaction, dead_node);
  const Keys keys =
      database.query("SELECT key FROM jobs {INDEXED BY jobs_by_stage|} WHERE stage IN (?, ?) AND node = ?")
          .bind(Stage::running, Stage::claimed, dead_node)
          .keys();
  remove_output_of_unrecorded_attempts(database, keys);
  std::vector<JobPtr> interrupted;
  for (const auto& job : read_jobs(database, transaction.node, keys)) {
    const Event event =
        job->claimed ? Event(event::Release{.after_crash = true})
                     : Event(event::Interrupt{transaction.rules_of(job->handler).retry, /*by_crash=*/true});
    const JobPtr after = after_event(*job, event, transaction.time);
    transaction.take_over(*job, dead_node, after);
    if (!job->claimed) interrupted.push_back(after);
  }
  return interrupted;
}

}  // namespace weir::sql
