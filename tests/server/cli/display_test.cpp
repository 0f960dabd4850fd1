#include <random>

#include "server/cli/display/printable.hpp"
#include "server/cli/display/progress.hpp"
#include "server/cli/display/words.hpp"
#include "tests/support/checks.hpp"

namespace weir::cli {
namespace {

using namespace std::chrono_literals;

TEST(Printable, EscapesControlsAndStrayBytesButKeepsText) {
  EXPECT_EQ(printable("é宽\n\x1b\x7f\xc2\x9b\xff\xe5\xae"), R"(é宽\n\u001b\u007f\u009b\xff\xe5\xae)");
}

TEST(Printable, CountsAndCutsByColumns) {
  EXPECT_EQ(width_of("a宽e\u0301"), 4U);
  EXPECT_EQ(shortened("a宽宽", 5), "a宽宽");
  EXPECT_EQ(shortened("a宽宽", 4), "a宽…");
  EXPECT_EQ(shortened("a宽宽", 3), "a…");
  EXPECT_EQ(shortened("a", 0), "");
}

TEST(OutputFilter, LetsColoursThroughAndNoOtherSequence) {
  OutputFilter filter;
  EXPECT_EQ(filter.pass("\x1b[1;31ma\r\x1b[K\n\x1b[2J\x1b]0;x\a\x1b[3"),
            "\x1b[1;31ma\r\x1b[K\n\\u001b[2J\\u001b]0;x\\u0007");
  EXPECT_EQ(filter.finish(), "\\u001b[3\x1b[0m");
}

TEST(OutputFilter, GivesTheSameHoweverTheOutputIsSplit) {
  constexpr std::string_view kBytes = "\x1b\x1b[[[1;mKJ\n\xc2\x9b\xe5\xae\xbd";
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text;
    while (text.size() < 12) text += kBytes[random() % kBytes.size()];
    OutputFilter whole;
    OutputFilter split;
    std::string expected = whole.pass(text);
    std::string found;
    for (const char byte : text) found += split.pass({&byte, 1});
    ASSERT_EQ(found + split.finish(), expected + whole.finish()) << printable(text);
  }
}

TEST(ProgressMeter, TellsTheTimeLeftAtTheLatestRate) {
  ProgressMeter meter(100'000);
  ProgressMeter::Clock::time_point time;
  std::int64_t done = 4000;
  EXPECT_EQ(meter.describe(done, time), "░░░░░░░░░░░░░░░░   4%  4,000/100,000");
  for (int i = 0; i < 40; ++i) meter.describe(done += 1000, time += 1s);
  for (int i = 0; i < 59; ++i) meter.describe(done += 100, time += 1s);
  EXPECT_EQ(meter.describe(done + 100, time + 1s),
            "████████░░░░░░░░  50%  50,000/100,000  100/s  8m20s left");
}

TEST(Words, APercentageIsRoundedDownButKeepsAWholeOne) {
  for (int i = 0; i <= 100; ++i) EXPECT_EQ(percent(i / 100.0), std::to_string(i) + "%");
  EXPECT_EQ(percent(0.9999999), "99%");
}

TEST(Words, QuoteOnlyWhatAShellWouldChange) {
  EXPECT_EQ(shell_word("http://localhost:80/a"), "http://localhost:80/a");
  EXPECT_EQ(shell_word("it's $x"), R"('it'\''s $x')");
  EXPECT_EQ(shell_word(""), "''");
}

}  // namespace
}  // namespace weir::cli
