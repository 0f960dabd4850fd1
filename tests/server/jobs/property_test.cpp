// Random operations on a real engine and store, compared after each with a model that knows only the
// documented life cycle. The model does not predict which job starts; it checks that the start was allowed.
#include <random>

#include "tests/server/jobs/engine_rig.hpp"
#include "tests/server/jobs/gates.hpp"
#include "tests/support/checks.hpp"

namespace weir {
namespace {

using enum JobState;

constexpr std::size_t kWorkers = 2;
constexpr int kSteps = 150;

struct Expected {
  JobId id;
  config::Handler handler;
  JobState state = queued;
  int attempt = 0;
  int counted = 0;
  int crashes = 0;
  std::optional<ErrorKind> error;  // Once it has failed.

  void count_failure(ErrorKind kind, JobState if_allowed_again) {
    state = ++counted < handler.max_attempts ? if_allowed_again : failed;
    error = kind;
  }

  // A short back-off is over by the time that the model looks.
  void fail(ErrorKind kind) { count_failure(kind, handler.backoff < 1s ? queued : scheduled); }

  void interrupt(bool by_crash) {
    if (!handler.idempotent) return count_failure(ErrorKind::interrupted, queued);
    crashes += by_crash ? 1 : 0;
    state = crashes < 5 ? queued : failed;
    error = ErrorKind::interrupted;
  }

  bool matches(const Job& job) const {
    return job.state == state && job.attempt == attempt && std::ssize(job.attempts) == attempt &&
           (state != failed || job.error->kind == error) &&
           (state != succeeded || *job.result == std::to_string(attempt));
  }
};

// Never ends by itself.
class Endless final : public Handler {
  Outcome run(const JobContext& job) override {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait(lock, job.stop, [] { return false; });
    return Stopped{};
  }
};

class RandomLives : public ::testing::TestWithParam<std::tuple<StoreKind, unsigned>> {
 protected:
  RandomLives() {
    config_.server.shutdown_grace = 0s;
    for (const char* name : {"default", "timeouts"}) {
      config_.pools.push_back({.name = name,
                               .core_pool_size = kWorkers,
                               .max_pool_size = kWorkers,
                               .queue_size = 1,
                               .min_spare_threads = 0,
                               .overload = config::Overload::backlog});
    }
    config_.handlers = {
        {.name = "once"},
        {.name = "thrice", .max_attempts = 3, .backoff = 1ms},
        {.name = "later", .max_attempts = 2, .backoff = 1h, .max_backoff = 9h},
        {.name = "idempotent", .idempotent = true},
        {.name = "endless", .pool = "timeouts", .timeout = 1ms, .max_attempts = 2, .backoff = 1ms}};
    start_engine();
  }

  void start_engine() {
    rig_.emplace(store_, config_, [this](const config::Handler& settings) -> std::unique_ptr<Handler> {
      if (settings.name == "endless") return std::make_unique<Endless>();
      return gates_.maker()(settings);
    });
  }

  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::vector<Expected*> in_state(JobState state) {
    std::vector<Expected*> found;
    for (auto& [key, job] : jobs_) {
      if (job.state == state) found.push_back(&job);
    }
    return found;
  }

  void submit() {
    const config::Handler& handler = config_.handlers[below(config_.handlers.size())];
    const JobId id = rig_->submit({handler.name})->id;
    ASSERT_TRUE(jobs_.emplace(id.key, Expected{id, handler}).second);
  }

  void end_an_attempt() {
    const auto candidates = in_state(running);
    if (candidates.empty()) return;
    Expected& job = *candidates[below(candidates.size())];
    if (below(3) == 0) {
      gates_.end(job.id, Succeeded{share(std::to_string(job.attempt))});
      job.state = succeeded;
    } else {
      gates_.end(job.id, Failed{{ErrorKind::exit, "no", 1}});
      job.fail(ErrorKind::exit);
    }
  }

  void act(Action action) {
    if (jobs_.empty()) return;
    Expected& job = std::next(jobs_.begin(), static_cast<std::ptrdiff_t>(below(jobs_.size())))->second;
    const bool allowed =
        action == Action::cancel ? !is_final(job.state) : job.state == failed || job.state == cancelled;
    if (!allowed) {
      EXPECT_CONTAINS(message_of<Problem>([&] { rig_->act(action, job.id); }),
                      std::string(name_of(job.state)));
      return;
    }
    rig_->act(action, job.id);
    job.state = action == Action::cancel ? cancelled : queued;
    job.counted = job.crashes = 0;
  }

  void restart(bool by_crash) {
    // A list waits for the starts of idempotent jobs, which run ahead of their commits.
    by_crash ? static_cast<void>(rig_->list({})) : rig_->drain();
    rig_.reset();
    for (const Gates::Start& start : gates_.take_starts()) {
      EXPECT_TRUE(by_crash && jobs_.at(start.id.key).handler.idempotent) << "started while stopping";
    }
    for (Expected* job : in_state(running)) job->interrupt(by_crash);
    start_engine();
  }

  void learn_starts() {
    for (Expected* job : in_state(queued)) {
      while (job->handler.name == "endless" && job->state == queued) {
        ++job->attempt;
        job->fail(ErrorKind::timeout);
      }
    }
    while (in_state(running).size() < kWorkers && !in_state(queued).empty()) {
      const Gates::Start start = gates_.take_start();
      Expected& job = jobs_.at(start.id.key);
      ASSERT_EQ(job.state, queued);
      ASSERT_EQ(start.attempt, ++job.attempt);
      job.state = running;
    }
  }

  void compare() {
    for (const auto& entry : jobs_) {
      const Expected& job = entry.second;
      JobPtr seen;
      ASSERT_TRUE(eventually([&] { return job.matches(*(seen = rig_->read(job.id))); }))
          << job.handler.name << " is " << name_of(seen->state) << " at attempt " << seen->attempt << ", not "
          << name_of(job.state) << " at " << job.attempt;
    }
    for (const JobState state : {scheduled, queued, running}) {
      ASSERT_EQ(rig_->gauge(state), std::ssize(in_state(state))) << name_of(state);
    }
    ASSERT_TRUE(gates_.take_starts().empty());
  }

  std::mt19937 random_{std::get<unsigned>(GetParam())};
  TestStore store_{std::get<StoreKind>(GetParam())};
  config::Config config_;
  Gates gates_;
  std::map<std::int64_t, Expected> jobs_;
  std::optional<EngineRig> rig_;
};

TEST_P(RandomLives, FollowTheModel) {
  for (int step = 0; step < kSteps && !HasFailure(); ++step) {
    const std::size_t choice = below(20);
    SCOPED_TRACE("step " + std::to_string(step) + ", choice " + std::to_string(choice));
    if (choice < 5) {
      submit();
    } else if (choice < 11) {
      end_an_attempt();
    } else if (choice < 18) {
      act(choice < 14 ? Action::cancel : Action::retry);
    } else {
      restart(choice == 19);
    }
    ASSERT_NO_FATAL_FAILURE(learn_starts());
    ASSERT_NO_FATAL_FAILURE(compare());
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomLives,
                         ::testing::Combine(::testing::Values(StoreKind::sqlite, StoreKind::postgres),
                                            ::testing::Range(1U, 5U)));

}  // namespace
}  // namespace weir
