#include "api/time.hpp"

#include <array>
#include <cmath>
#include <stdexcept>

#include <cctz/time_zone.h>

#include "api/parse.hpp"
#include "api/text.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

struct Unit {
  std::string_view name;
  Duration length;
};

constexpr std::array<Unit, 5> kUnits{{{"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}};

// Fills the digits that end just before `end` from the right.
void put_digits(std::string& text, std::size_t end, std::int64_t value) {
  for (; value > 0; value /= 10) text[--end] = static_cast<char>('0' + value % 10);
}

}  // namespace

// Every reply holds several times, and a format-string interpreter would be a tenth of a request's cost.
std::string format_time(Time time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  std::string text = "0000-00-00T00:00:00.000000Z";
  put_digits(text, 4, static_cast<int>(date.year()) % 10'000);
  put_digits(text, 7, static_cast<unsigned>(date.month()));
  put_digits(text, 10, static_cast<unsigned>(date.day()));
  put_digits(text, 13, clock.hours().count());
  put_digits(text, 16, clock.minutes().count());
  put_digits(text, 19, clock.seconds().count());
  put_digits(text, 26, clock.subseconds().count());
  return text;
}

Time parse_time(std::string_view text) {
  std::string input(text);
  // RFC 3339 also allows lower case, and a space between date and time.
  if (input.ends_with('z')) input.back() = 'Z';
  if (input.size() > 10 && (input[10] == 't' || input[10] == ' ')) input[10] = 'T';
  const auto matches = [&input](const char* format, Time& time) {
    // cctz takes a year of any length, which would overflow a Time, and stops at a NUL.
    return input.find('-') == 4 && input.find('\0') == std::string::npos &&
           cctz::parse(format, input, cctz::utc_time_zone(), &time);
  };
  Time time;
  if (matches("%Y-%m-%dT%H:%M:%E*S%Ez", time)) {
    const auto year = cctz::convert(time, cctz::utc_time_zone()).year();
    if (year >= 0 && year <= 9999) return time;
    throw std::invalid_argument(excerpt(text) + " is outside the years 0000 to 9999 in UTC");
  }
  if (matches("%Y-%m-%dT%H:%M:%E*S", time)) {
    throw std::invalid_argument(excerpt(text) + " has no offset; add Z for UTC, or one such as +01:00");
  }
  throw std::invalid_argument(excerpt(text) + " is not an RFC 3339 time such as 2030-01-02T03:04:05Z");
}

Time parse_time_in_query(std::string_view text) {
  constexpr std::size_t kOffsetLength = std::string_view("+01:00").size();
  std::string input(text);
  if (input.size() > kOffsetLength && input[input.size() - kOffsetLength] == ' ')
    input[input.size() - kOffsetLength] = '+';
  return parse_time(input);
}

std::string format_duration(Duration duration) {
  if (duration == Duration::zero()) return "0s";
  for (const Unit& unit : kUnits) {
    if (duration % unit.length == Duration::zero()) {
      return std::to_string(duration / unit.length) + std::string(unit.name);
    }
  }
  const std::string fraction = std::to_string(1000 + (duration % 1ms).count()).substr(1);
  return std::to_string(duration / 1ms) + "." + fraction + "ms";
}

Duration parse_duration(std::string_view text) {
  const Quantity quantity = split_quantity(text);
  for (const Unit& unit : kUnits) {
    // "M" may as well mean months as minutes.
    if (quantity.unit == "M" || !equals_ignoring_case(quantity.unit, unit.name)) continue;
    const double microseconds = quantity.amount * static_cast<double>(unit.length.count());
    if (microseconds > static_cast<double>(kLongestDuration.count())) {
      throw DurationTooLong(excerpt(text) + " is longer than " + format_duration(kLongestDuration));
    }
    return Duration(std::llround(microseconds));
  }
  throw std::invalid_argument(
      excerpt(text) + " is not a duration: one number and one unit (ms, s, m, h or d), such as \"30s\"");
}

}  // namespace weir
