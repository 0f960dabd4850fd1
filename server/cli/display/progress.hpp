#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <string>

namespace weir::cli {

// Words for how far a count has come, how fast it has lately risen, and how long is left at that rate.
class ProgressMeter {
 public:
  using Clock = std::chrono::steady_clock;

  explicit ProgressMeter(std::int64_t total) : total_(total) {}

  // "█████░░░░░  50%  500/1,000  120/s  5s left"
  std::string describe(std::int64_t done, Clock::time_point now = Clock::now());

 private:
  struct Sample {
    Clock::time_point time;
    std::int64_t done;
  };

  std::int64_t total_;
  std::deque<Sample> samples_;  // The latest changes, oldest first.
};

}  // namespace weir::cli
