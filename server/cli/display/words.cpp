#include "server/cli/display/words.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

namespace weir::cli {

using namespace std::chrono_literals;

std::string grouped(std::int64_t number) {
  std::string text = std::to_string(number);
  const std::size_t sign = number < 0 ? 1 : 0;
  for (std::size_t end = text.size(); end > sign + 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string counted(std::int64_t number, std::string_view noun, std::string_view plural) {
  if (number == 1) return fmt::format("1 {}", noun);
  return fmt::format("{} {}{}", grouped(number), plural.empty() ? noun : plural, plural.empty() ? "s" : "");
}

std::string rounded(Duration duration) {
  if (duration < 1ms) return "<1ms";
  if (duration < 1s) return fmt::format("{}ms", duration / 1ms);
  if (duration < 1min) return fmt::format("{}.{}s", duration / 1s, duration % 1s / 100ms);
  if (duration < 1h) return fmt::format("{}m{:02}s", duration / 1min, duration % 1min / 1s);
  if (duration < 24h) return fmt::format("{}h{:02}m", duration / 1h, duration % 1h / 1min);
  return fmt::format("{}d{:02}h", duration / 24h, duration % 24h / 1h);
}

std::string relative(Time time, Time now) {
  const Duration apart = std::chrono::abs(time - now);
  if (apart < 1s) return "now";
  const std::string amount = apart < 2min  ? fmt::format("{}s", apart / 1s)
                             : apart < 2h  ? fmt::format("{}m", apart / 1min)
                             : apart < 48h ? fmt::format("{}h", apart / 1h)
                                           : fmt::format("{}d", apart / 24h);
  return time < now ? amount + " ago" : "in " + amount;
}

std::string percent(double fraction) {
  constexpr double kRoundingError = 1e-9;  // 0.29 * 100 is a little less than 29.
  return fmt::format("{}%", static_cast<int>(fraction * 100 + kRoundingError));
}

std::string bar(double fraction, std::size_t columns) {
  const auto filled = static_cast<std::size_t>(std::clamp(fraction, 0.0, 1.0) * static_cast<double>(columns));
  std::string text;
  for (std::size_t i = 0; i < columns; ++i) text += i < filled ? "█" : "░";
  return text;
}

std::string shell_word(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("%+,-./:=@_").find(static_cast<char>(c)) != std::string::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

}  // namespace weir::cli
