#include "api/parse.hpp"

#include <charconv>
#include <cmath>

namespace weir {

Quantity split_quantity(std::string_view text) {
  double amount = 0;
  const char* end = text.data() + text.size();
  const auto number = std::from_chars(text.data(), end, amount, std::chars_format::fixed);
  if (number.ec != std::errc() || std::isnan(amount) || amount < 0) return {};
  std::string_view unit(number.ptr, end);
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  return {amount, unit};
}

std::int64_t parse_integer_within(std::string_view text, std::int64_t least, std::int64_t most) {
  if (const auto value = parse_integer(text); value && *value >= least && *value <= most) return *value;
  throw std::invalid_argument(excerpt(text) + " is not a whole number from " + std::to_string(least) +
                              " to " + std::to_string(most));
}

}  // namespace weir
