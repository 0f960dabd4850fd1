#pragma once

#include "server/handlers/handler.hpp"

namespace weir {

// The errors that say nothing about the job, and pass when other work ends.
bool is_shortage(int error);

// For a catch block: the outcome of an attempt that threw before any of its work began.
Outcome outcome_of_failed_start();

}  // namespace weir
