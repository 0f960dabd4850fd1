#include "server/config/cron_fields.hpp"

#include <array>
#include <iterator>
#include <ranges>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "api/parse.hpp"
#include "api/text.hpp"

namespace weir::config {
namespace {

constexpr std::array<std::string_view, 12> kMonths{"january",   "february", "march",    "april",
                                                   "may",       "june",     "july",     "august",
                                                   "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdays{"sunday",   "monday", "tuesday", "wednesday",
                                                    "thursday", "friday", "saturday"};

constexpr std::array<std::string_view, 7> kWords{"@yearly", "@annually", "@monthly", "@weekly",
                                                 "@daily",  "@midnight", "@hourly"};
constexpr std::array<std::string_view, 7> kWordMeanings{"0 0 1 1 *", "0 0 1 1 *", "0 0 1 * *", "0 0 * * 0",
                                                        "0 0 * * *", "0 0 * * *", "0 * * * *"};

constexpr int kSecondSunday = 7;

struct FieldKind {
  std::string_view name;
  int least;
  int most;
  std::span<const std::string_view> value_names;  // From `least` on.

  [[noreturn]] void refuse(std::string_view text, const std::string& cause) const {
    throw std::invalid_argument("the " + std::string(name) + " " + excerpt(text) + " " + cause);
  }

  int parse_value(std::string_view text) const {
    for (std::size_t i = 0; i < value_names.size(); ++i) {
      if (equals_ignoring_case(text, value_names[i]) ||
          equals_ignoring_case(text, value_names[i].substr(0, 3))) {
        return least + static_cast<int>(i);
      }
    }
    const std::int64_t value = parse_integer(text).value_or(-1);
    if (value >= least && value <= most) return static_cast<int>(value);
    refuse(text,
           "is not a number from " + std::to_string(least) + " to " + std::to_string(most) +
               (value_names.empty() ? "" : " or a name such as " + std::string(value_names[1].substr(0, 3))));
  }

  // "*", "5" or "1-5", perhaps with a step.
  void add_range(std::string_view text, CronFields::Field& field) const {
    const std::size_t slash = text.find('/');
    const bool has_step = slash != std::string_view::npos;
    const std::int64_t step = has_step ? parse_integer(text.substr(slash + 1)).value_or(0) : 1;
    if (step < 1 || step > most - least + 1)
      refuse(text, "needs a step from 1 to " + std::to_string(most - least + 1));

    const std::string_view range = text.substr(0, slash);
    const std::size_t dash = range.find('-');
    const int first = range == "*" ? least : parse_value(range.substr(0, dash));
    int last = dash != std::string_view::npos ? parse_value(range.substr(dash + 1))
               : range == "*" || has_step     ? most
                                              : first;
    if (most == kSecondSunday && last == 0 && first > 0) last = kSecondSunday;
    if (last < first) refuse(text, "runs backwards; write it as two ranges");
    for (std::int64_t value = first; value <= last; value += step)
      field.allows.set(static_cast<std::size_t>(value));
  }

  CronFields::Field parse(std::string_view text) const {
    CronFields::Field field{.is_wildcard = text.starts_with('*')};
    for (const auto part : std::views::split(text, ',')) add_range({part.begin(), part.end()}, field);
    return field;
  }
};

}  // namespace

CronFields CronFields::parse(std::string_view expression) {
  std::istringstream words{std::string(expression)};
  const std::vector<std::string> fields{std::istream_iterator<std::string>(words), {}};
  if (fields.size() == 1 && fields[0].starts_with('@')) {
    return parse(kWordMeanings[parse_choice<std::size_t>(fields[0], kWords)]);
  }
  if (fields.size() != 5) {
    throw std::invalid_argument(
        "expected five fields (minute, hour, day of month, month, day of week), not " +
        std::to_string(fields.size()));
  }
  CronFields cron{FieldKind{"minute", 0, 59}.parse(fields[0]), FieldKind{"hour", 0, 23}.parse(fields[1]),
                  FieldKind{"day of month", 1, 31}.parse(fields[2]),
                  FieldKind{"month", 1, 12, kMonths}.parse(fields[3]),
                  FieldKind{"day of week", 0, kSecondSunday, kWeekdays}.parse(fields[4])};
  if (cron.weekday.allows[kSecondSunday]) cron.weekday.allows.set(0);
  return cron;
}

bool CronFields::matches_day(int day_number, int weekday_number) const {
  const bool by_day = day.allows[static_cast<std::size_t>(day_number)];
  const bool by_weekday = weekday.allows[static_cast<std::size_t>(weekday_number)];
  return day.is_wildcard || weekday.is_wildcard ? by_day && by_weekday : by_day || by_weekday;
}

}  // namespace weir::config
