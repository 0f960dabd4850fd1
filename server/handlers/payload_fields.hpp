#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir {

// Throws the 422 Problem for one field of a payload.
[[noreturn]] void refuse_field(std::string_view field, const std::string& cause);

// Throws a 422 Problem for any other payload.
void require_object(std::string_view payload);

// Nothing if the JSON value is not a number that a double can hold.
std::optional<double> parse_number(std::string_view value);

// A number's text or another JSON value's type, for a message.
std::string describe_value(std::string_view value);

}  // namespace weir
