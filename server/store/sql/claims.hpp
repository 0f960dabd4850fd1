#pragma once

#include "server/store/sql/transaction.hpp"

namespace weir::sql {

Claimed claim_jobs(Transaction& transaction, const Claim& claim);

}  // namespace weir::sql
