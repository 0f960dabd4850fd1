#pragma once

#include <span>
#include <stdexcept>
#include <string_view>

#include "api/text.hpp"

// Forms that a value takes alike in a request, in the config and on the command line.
namespace weir {

struct Quantity {
  double amount = 0;      // Not negative.
  std::string_view unit;  // All that follows, unchecked.
};

// Splits "1.5s" or "64 MiB". The unit is empty unless the text starts with such a number.
Quantity split_quantity(std::string_view text);

// As parse_integer(), but throws a std::invalid_argument that gives the range.
std::int64_t parse_integer_within(std::string_view text, std::int64_t least, std::int64_t most);

// As parse_name(), but throws a std::invalid_argument that lists the names.
template <typename Enum>
Enum parse_choice(std::string_view text, std::span<const std::string_view> names) {
  if (const auto value = parse_name<Enum>(text, names)) return *value;
  throw std::invalid_argument(excerpt(text) + " is not one of " + join(names));
}

}  // namespace weir
