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

}  // namespace weir
