#pragma once

#include "server/store/sql/transaction.hpp"

namespace weir::sql {

// One step of telling children about their parents, and of finishing batches that nobody is storing.
void do_deferred_work(Transaction& transaction);
bool has_deferred_work(Database& database);

}  // namespace weir::sql
