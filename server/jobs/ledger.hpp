#pragma once

#include <unordered_map>

#include "server/jobs/live_job.hpp"

namespace weir {

Problem no_such_job();

// Every change that the engine makes to a job passes through here on its way to the store, so that memory
// and the disk agree. An unfinished job is live (in memory, and claimed or running in the store) or only
// stored. On the strand.
class Ledger {
 public:
  class Listener {
   public:
    // A job is no longer live, or a stored one has changed. `after` is null if that could not be stored.
    virtual void on_settled(const Job& before, const JobPtr& after) = 0;

   protected:
    ~Listener() = default;
  };

  struct Haul {
    std::vector<LivePtr> jobs;
    std::optional<Time> retry_at;  // See Claimed.
  };

  Ledger(Store& store, Catalog& catalog, Listener& listener);

  // Null unless the job is live.
  LivePtr find(std::int64_t key) const;
  LivePtr find(JobId id) const;
  std::vector<LivePtr> live_jobs() const;
  bool is_idle() const { return live_.empty() && writes_under_way_ == 0; }

  // Stores a new job. If it is claimed, it is live by the time `done` runs.
  void insert(const JobPtr& job, std::shared_ptr<const IdempotencyKey> idempotency, Haste haste, Done done);

  // The same for a step of a batch.
  void insert(BatchStep step, Done done);

  // Makes stored jobs live.
  void claim(Claim claim, Callback<Haul> done);

  // Shows a start to clients at once. It reaches the store with the job's next write.
  static void show_start(LiveJob& live, JobPtr running);

  // Stores a live job's next state. Once that state is committed and is not a live one, the job leaves
  // memory.
  void write(const LivePtr& live, JobPtr after, Done done = nullptr, Haste haste = Haste::at_once);

  // These change a job that is only stored, if it is still as `before` has it.
  void update(const JobPtr& before, const JobPtr& after, Done done = nullptr);
  void remove(const JobPtr& job, Done done);

  // The job as clients see it.
  void read(JobId id, Callback<JobPtr> done, Detail detail = Detail::full);

  // `job`, with its payload read from the store if it has none.
  void complete(const JobPtr& job, Callback<JobPtr> done);

 private:
  template <typename Then>
  void apply(Change change, IfDown if_down, Then then);
  LivePtr adopt(JobPtr job, std::shared_ptr<Time> next_turn = nullptr);
  void forget(LiveJob& live);

  Store& store_;
  Catalog& catalog_;
  Listener& listener_;
  std::unordered_map<std::int64_t, LivePtr> live_;
  std::size_t payload_bytes_ = 0;  // Of the live jobs, as claimed.
  std::size_t writes_under_way_ = 0;
};

}  // namespace weir
