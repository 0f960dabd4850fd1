#include <stdexcept>

#include "server/cli/run.hpp"

static std::int64_t limit_of(std::string_view payload) {
  const auto limit = weir::parse_integer(payload);
  if (!limit || *limit < 0) throw std::invalid_argument("expected a whole number, 0 or more");
  return *limit;
}

static weir::Outcome count_primes(const weir::JobContext& job) {
  const std::int64_t limit = limit_of(*job.payload);
  std::int64_t count = 0;
  for (std::int64_t n = 2; n < limit; ++n) {
    if (job.stop.stop_requested()) return weir::Stopped{};
    if (n % 100'000 == 0) job.reporter->progress(static_cast<double>(n) / static_cast<double>(limit));
    std::int64_t divisor = 2;
    while (divisor * divisor <= n && n % divisor != 0) ++divisor;
    if (divisor * divisor > n) ++count;
  }
  return weir::Succeeded{weir::share(std::to_string(count))};
}

int main(int argc, char** argv) {
  return weir::cli::run(argc, argv, {{.name = "primes", .run = count_primes, .check = limit_of}});
}
