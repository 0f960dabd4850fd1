#pragma once

#include "server/store/sql/transaction.hpp"

namespace weir::sql {

// Settles what a server that crashed had in hand. Returns the jobs whose attempts it cut off.
std::vector<JobPtr> recover(Transaction& transaction, std::int64_t dead_node);

}  // namespace weir::sql
