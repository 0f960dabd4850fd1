#include "server/handlers/payload_fields.hpp"

#include <charconv>

#include "api/json_reader.hpp"
#include "api/problem.hpp"

namespace weir {

void refuse_field(std::string_view field, const std::string& cause) {
  throw Problem(Status::unprocessable, "payload." + std::string(field) + ": " + cause);
}

void require_object(std::string_view payload) {
  if (json::type_of(payload) == json::Type::object) return;
  throw Problem(Status::unprocessable, "payload: expected an object, not " + describe_value(payload));
}

std::optional<double> parse_number(std::string_view value) {
  double number = 0;
  if (json::type_of(value) != json::Type::number) return std::nullopt;
  if (std::from_chars(value.data(), value.data() + value.size(), number).ec != std::errc())
    return std::nullopt;
  return number;
}

std::string describe_value(std::string_view value) {
  constexpr std::size_t kLongestShown = 32;
  const json::Type type = json::type_of(value);
  return std::string(type == json::Type::number && value.size() <= kLongestShown ? value
                                                                                 : json::describe(type));
}

}  // namespace weir
