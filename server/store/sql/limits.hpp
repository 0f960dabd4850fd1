#pragma once

#include "server/store/sql/transaction.hpp"

// The limits that claims keep. A job holds its permits while it is claimed or running.
//
// Of the jobs with one key, at most one is ready or claimed, and only while fewer than the limit are running.
// The others are parked, where no claim has to step over them. The next is let through when that one starts
// or a running one ends, so they start in order.
namespace weir::sql {

// How many more of the handler's jobs may be claimed now. Under a rate, it also tells `claimed` when.
std::size_t permits(Transaction& transaction, const std::string& handler, std::size_t wanted,
                    Claimed& claimed);

// Jobs that were stored before their handler had its limit are ready although their key has no room.
void park_those_out_of_turn(Transaction& transaction, const std::string& handler, MutableJobs& jobs);

JobPtr parked(const Job& job, bool is_parked);

// Makes the oldest parked job of each key ready, where the key has room.
void let_next_through(Transaction& transaction, const std::string& handler, const Texts& keys);

// After the rules have changed, since a key that was full may have room now.
void apply_key_limits(Transaction& transaction);

// For a handler with a rate.
void record_start(Database& database, const std::string& handler, Time time);

}  // namespace weir::sql
