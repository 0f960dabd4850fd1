#include "api/job_filter.hpp"

#include <stdexcept>

#include "api/parse.hpp"

namespace weir {

void JobFilter::set(std::string_view name, std::string_view value) {
  if (value.empty()) throw std::invalid_argument("the value is empty");
  if (value.find('\0') != std::string_view::npos || !json::quote_exactly(value)) {
    throw std::invalid_argument("the value must be UTF-8 without NUL");
  }
  if (name == "state") {
    state = parse_choice<JobState>(value, kJobStateNames);
  } else if (name == "handler") {
    handler = value;
  } else if (name == "pool") {
    pool = value;
  } else if (name == "batch") {
    batch = JobId::parse(value);
    if (!batch) throw std::invalid_argument(excerpt(value) + " is not a batch's id, which is 32 hex digits");
  } else if (name == "key") {
    limit_key = value;
  } else if (name == "since") {
    since = parse_time_in_query(value);
  }
}

}  // namespace weir
