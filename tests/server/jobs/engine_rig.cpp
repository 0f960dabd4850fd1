#include "tests/server/jobs/engine_rig.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include "tests/support/callbacks.hpp"

namespace weir {
namespace {

Patience patience_of(Duration wait) {
  return wait == Duration::zero() ? Patience() : Patience{Strand::Clock::now() + wait};
}

}  // namespace

struct EngineRig::Parts {
  Parts(const TestStore& place, const config::Config& config, const MakeHandler& make_handler)
      : store(place.open([this](std::function<void()> work) { strand.post(std::move(work)); }, registry)),
        engine(config, make_handler, strand, *store, registry) {}

  metrics::Registry registry;
  boost::asio::io_context context{1};
  Strand strand{context};
  std::unique_ptr<Store> store;
  Engine engine;
  std::jthread thread{[this] {
    const auto keep_running = boost::asio::make_work_guard(context);
    context.run();
  }};
};

EngineRig::EngineRig(const TestStore& store, const config::Config& config, const MakeHandler& make_handler)
    : parts_(std::make_unique<Parts>(store, config, make_handler)) {
  wait_for<bool>(
      [this](const auto& done) { engine().start([done] { done(true); }, [](bool /*throttling*/) {}); });
}

EngineRig::~EngineRig() { parts_->context.stop(); }

Engine& EngineRig::engine() { return parts_->engine; }

JobPtr EngineRig::submit(Submission submission, Duration wait) {
  return answer_of<JobPtr>([&](const auto& done) {
    engine().submit(propose(engine().handlers(), std::move(submission), ""), patience_of(wait), done);
  });
}

JobPtr EngineRig::read(JobId id, Duration wait) {
  return answer_of<JobPtr>([&](const auto& done) { engine().read(id, patience_of(wait), done); });
}

JobPtr EngineRig::act(Action action, JobId id) {
  return answer_of<JobPtr>([&](const auto& done) { engine().act(action, id, done); });
}

Page EngineRig::list(const ListQuery& query) {
  return answer_of<Page>([&](const auto& done) { engine().list(query, done); });
}

std::int64_t EngineRig::gauge(JobState state) {
  return wait_for<std::int64_t>([&](const auto& done) {
    parts_->strand.post([this, state, done] {
      std::int64_t jobs = 0;
      for (const HandlerEntry* entry : engine().handlers().all()) jobs += entry->jobs(state);
      done(jobs);
    });
  });
}

void EngineRig::drain() {
  wait_for<bool>([this](const auto& done) { engine().drain([done] { done(true); }); });
}

}  // namespace weir
