#include "server/store/sql/deferred_work.hpp"

#include "server/store/sql/batches.hpp"
#include "server/store/sql/dependencies.hpp"

namespace weir::sql {

void do_deferred_work(Transaction& transaction) {
  transaction.flush();
  std::size_t budget = kChildrenPerStep;
  for (bool may_remain = true; may_remain && budget > 0; transaction.flush())
    may_remain = tell_children(transaction, budget);
  if (const auto batch = find_abandoned_batch(transaction.database)) finish_batch(transaction, *batch);
  if (has_deferred_work(transaction.database)) transaction.note_deferred_work();
}

bool has_deferred_work(Database& database) {
  return database.integer("SELECT min(parent) FROM finished_parents") != 0 || find_abandoned_batch(database);
}

}  // namespace weir::sql
