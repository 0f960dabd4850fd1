#include "server/cli/load/schedule.hpp"
#include "server/cli/load/tally.hpp"
#include "tests/support/checks.hpp"

namespace weir::cli::load {
namespace {

TEST(Schedule, SteadyRequestsAreEvenlySpaced) {
  const Schedule schedule(Pattern::steady, 4, 60s);
  EXPECT_EQ(schedule.due(0), 0s);
  EXPECT_EQ(schedule.due(241), 60'250ms);
  EXPECT_EQ(schedule.count_before(0s), 0);
  EXPECT_EQ(schedule.count_before(10s), 40);
  EXPECT_EQ(Schedule(Pattern::steady, 1e6, 60s).count_before(24h), 86'400'000'000);
}

TEST(Schedule, EachWaveIsCalmThenBurstThenOverloadThenCalm) {
  const Schedule schedule(Pattern::waves, 80, 60s);
  for (const Duration wave : {0s, 60s, 6000s}) {
    const auto expect = [&](Duration from, Duration to, std::string_view name, int rate) {
      EXPECT_EQ(schedule.count_before(wave + to) - schedule.count_before(wave + from),
                rate * (to - from) / 1s);
      EXPECT_EQ(schedule.phase_at(wave + from + 1ms).name, name);
      EXPECT_EQ(schedule.phase_at(wave + to - 1ms).name, name);
    };
    expect(0s, 6s, "calm", 10);
    expect(6s, 15s, "burst", 80);
    expect(15s, 27s, "overload", 160);
    expect(27s, 60s, "calm", 10);
  }
}

TEST(Latencies, APercentileIsNeverTooLowAndAtMostOnePercentTooHigh) {
  Latencies latencies;
  EXPECT_EQ(latencies.percentile(0.5), 0s);
  for (int i = 1; i <= 1000; ++i) latencies.add(i * 1ms);
  for (int i = 1; i <= 1000; ++i) {
    EXPECT_GE(latencies.percentile(i / 1000.0), i * 1ms);
    EXPECT_LE(latencies.percentile(i / 1000.0), i * 1010us);
  }
  latencies.add(1h, 1001);
  EXPECT_EQ(latencies.percentile(0.5), 1h);
}

}  // namespace
}  // namespace weir::cli::load
