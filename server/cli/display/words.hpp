#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "api/time.hpp"

// Figures as people read them.
namespace weir::cli {

// "1,234,567"
std::string grouped(std::int64_t number);

// "1 job" or "1,200 jobs". `plural` is needed only where an s will not do.
std::string counted(std::int64_t number, std::string_view noun, std::string_view plural = {});

// "12ms", "3.4s", "5m06s", "7h08m" or "9d10h"
std::string rounded(Duration duration);

// "5m ago" or "in 3h"
std::string relative(Time time, Time now);

// "99%" for 0.999, so that only the whole is "100%".
std::string percent(double fraction);

// "█████░░░░░"
std::string bar(double fraction, std::size_t columns);

// `word` in a command that a person may paste into a shell.
std::string shell_word(std::string_view word);

}  // namespace weir::cli
