#include "api/text.hpp"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <numeric>
#include <vector>

#include "api/json_writer.hpp"

namespace weir {
namespace {

constexpr std::size_t kExcerptLength = 80;

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const bool same = equals_ignoring_case({&letter, 1}, to.substr(i, 1));
      const std::size_t replaced = diagonal + (same ? 0 : 1);
      diagonal = row[i + 1];
      row[i + 1] = std::min({replaced, row[i] + 1, diagonal + 1});
    }
  }
  return row.back();
}

}  // namespace

bool equals_ignoring_case(std::string_view left, std::string_view right) {
  return left.size() == right.size() &&
         (left.empty() || ::strncasecmp(left.data(), right.data(), left.size()) == 0);
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return value;
}

std::string excerpt(std::string_view text) {
  if (text.size() <= kExcerptLength) return json::quote(text);
  return json::quote(text.substr(0, kExcerptLength)) + "...";
}

void shorten(std::string& text, std::size_t most) {
  if (text.size() <= most) return;
  std::size_t end = most - 3;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U)
    --end;  // Not inside a character.
  text.replace(end, std::string::npos, "...");
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> known) {
  word = word.substr(0, kExcerptLength);
  const auto best = std::ranges::min_element(
      known, {}, [word](std::string_view candidate) { return edit_distance(word, candidate); });
  return best == known.end() ? std::string_view() : *best;
}

std::string join(std::span<const std::string_view> words) {
  std::string text;
  for (const std::string_view word : words) {
    if (!text.empty()) text += ", ";
    text += word;
  }
  return text;
}

}  // namespace weir
