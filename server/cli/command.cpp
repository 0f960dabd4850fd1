#include "server/cli/command.hpp"

#include <array>

#include "api/client/value.hpp"
#include "api/json_writer.hpp"
#include "api/parse.hpp"

namespace weir::cli {

std::optional<std::string> Given::text(const std::string& name) const {
  return has(name) ? std::optional(all(name).back()) : std::nullopt;
}

std::optional<std::int64_t> Given::integer(const std::string& name, std::int64_t least,
                                           std::int64_t most) const {
  return parsed(name, [=](const std::string& text) { return parse_integer_within(text, least, most); });
}

std::optional<Duration> Given::positive_duration(const std::string& name) const {
  const auto duration = parsed(name, parse_duration);
  if (duration && *duration < std::chrono::milliseconds(1)) throw UsageError(name + ": must be at least 1ms");
  return duration;
}

void Given::forbid_together(const std::string& one, const std::string& other) const {
  if (has(one) && has(other)) throw UsageError("give either " + one + " or " + other + ", not both");
}

Options concatenate(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string parse_json(std::string_view text) {
  try {
    return json::compact(text, client::kDeepestJson);
  } catch (const json::SyntaxError& error) {
    throw std::invalid_argument(std::string("not JSON: ") + error.what());
  }
}

std::string to_json_string(std::string_view text) {
  if (const auto quoted = json::quote_exactly(text)) return *quoted;
  throw std::invalid_argument("the text is not UTF-8");
}

bool parse_boolean(std::string_view text) {
  constexpr std::array<std::string_view, 6> kFalseAndTrue{"false", "true", "no", "yes", "0", "1"};
  if (const auto index = parse_name<int>(text, kFalseAndTrue)) return *index % 2 == 1;
  throw std::invalid_argument(excerpt(text) + " is not true or false");
}

}  // namespace weir::cli
