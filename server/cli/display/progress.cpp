#include "server/cli/display/progress.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "server/cli/display/words.hpp"

namespace weir::cli {
namespace {

constexpr std::size_t kBarColumns = 16;

// The rate covers at least this long and this many changes, so that it suits quick jobs and slow ones.
constexpr std::chrono::seconds kWindow(10);
constexpr std::size_t kFewestSamples = 20;

}  // namespace

std::string ProgressMeter::describe(std::int64_t done, Clock::time_point now) {
  if (samples_.empty() || samples_.back().done != done) samples_.push_back({now, done});
  while (samples_.size() > kFewestSamples && now - samples_[1].time > kWindow) samples_.pop_front();

  const double fraction = static_cast<double>(done) / static_cast<double>(std::max<std::int64_t>(total_, 1));
  std::string text = fmt::format("{} {:>4}  {}/{}", bar(fraction, kBarColumns), percent(fraction),
                                 grouped(done), grouped(total_));
  const Sample& first = samples_.front();
  if (done <= first.done || now <= first.time) return text;
  const double rate = static_cast<double>(done - first.done) / in_seconds(now - first.time);
  text += rate >= 10  ? fmt::format("  {}/s", grouped(std::llround(rate)))
          : rate >= 1 ? fmt::format("  {:.1f}/s", rate)
                      : fmt::format("  {:.1f}/m", rate * 60);
  const double seconds =
      std::min(std::ceil(static_cast<double>(total_ - done) / rate), in_seconds(kLongestDuration));
  const std::chrono::seconds left(std::llround(seconds));
  return text + "  " + (seconds < 60 ? std::to_string(left.count()) + "s" : rounded(left)) + " left";
}

}  // namespace weir::cli
