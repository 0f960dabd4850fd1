#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace weir {

// Immutable text that threads share without copying: a payload or a result.
using SharedText = std::shared_ptr<const std::string>;

inline SharedText share(std::string text) { return std::make_shared<const std::string>(std::move(text)); }

bool equals_ignoring_case(std::string_view left, std::string_view right);

// The whole text as a decimal integer, or nothing if it is anything else or does not fit.
std::optional<std::int64_t> parse_integer(std::string_view text);

// Somebody else's text, in quotes, escaped and shortened, for use inside a message.
std::string excerpt(std::string_view text);

// Cuts UTF-8 text that is longer than `most` bytes down to that, of which the last three are "...".
void shorten(std::string& text, std::size_t most);

// The entry of `known` that takes the fewest edits to reach from `word`; empty if there are none.
std::string_view nearest(std::string_view word, std::span<const std::string_view> known);

// "a, b, c"
std::string join(std::span<const std::string_view> words);

template <typename Enum>
std::string_view name_in(std::span<const std::string_view> names, Enum value) {
  return names[static_cast<std::size_t>(value)];
}

// The enumerator whose name, in any letter case, is `name`. `names` is indexed by the enumerator's value.
template <typename Enum>
std::optional<Enum> parse_name(std::string_view name, std::span<const std::string_view> names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (equals_ignoring_case(name, names[i])) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace weir
