#pragma once

#include "server/jobs/engine.hpp"
#include "tests/support/test_store.hpp"

namespace weir {

// An engine on a real store, with calls that block. A Problem is thrown. Destroying it is a crash.
class EngineRig {
 public:
  EngineRig(const TestStore& store, const config::Config& config, const MakeHandler& make_handler);
  ~EngineRig();

  Engine& engine();

  JobPtr submit(Submission submission, Duration wait = {});
  JobPtr read(JobId id, Duration wait = {});
  JobPtr act(Action action, JobId id);
  Page list(const ListQuery& query);
  // Read on the strand. While that reports a start's commit, another thread can see the job counted twice.
  std::int64_t gauge(JobState state);
  void drain();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace weir
