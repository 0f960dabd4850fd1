#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stop_token>

#include "server/jobs/ledger.hpp"
#include "server/jobs/strand.hpp"

namespace weir {

// How long a client will wait for its job to finish.
struct Patience {
  Strand::Clock::time_point until;  // By default, not at all.
  std::stop_token client_gone;
};

// Whether an attempt can write no more output.
bool is_over(const Job& job, int attempt);

// The requests whose replies are waiting for something to happen to a job or a batch. On the strand.
class Waiters {
 public:
  enum class Until { hold_ends, finished, more_output };

  // Gets the job if it has just left memory or finished, and otherwise null.
  using Wake = std::function<void(const JobPtr&)>;

  Waiters(Strand& strand, Store& store, Ledger& ledger) : strand_(strand), store_(store), ledger_(ledger) {}

  // Answers with the job once it is finished, or as it stands when patience runs out.
  void follow(JobId id, const Patience& patience, Callback<JobPtr> done);

  void follow_batch(JobId id, const Patience& patience, Callback<BatchView> done);

  // Answers with the next bytes at `place`. There are none if the attempt is over or patience has run out.
  void follow_output(JobId id, const OutputPlace& place, const Patience& patience, Callback<OutputPage> done);

  using Handle = std::pair<std::int64_t, std::uint64_t>;  // The job's or batch's key, and a serial number.

  // Calls `wake` once: when the event comes, or when patience runs out.
  Handle add(std::int64_t key, Until until, const Patience& patience, Wake wake);

  void wake(std::int64_t key, Until until, const JobPtr& job = nullptr);

  // Those whose finish this node would not hear of by itself. If they are many, each call gives the next few.
  std::vector<std::int64_t> next_keys_awaited_elsewhere();

  // From now on only a running job is worth waiting for, since no other will start.
  void drain();

 private:
  struct Waiter {
    Until until = Until::finished;
    Wake wake;
    Strand::Timer timer;
    std::optional<std::stop_callback<std::function<void()>>> on_client_gone;
  };

  void end(const Handle& handle, const JobPtr& job = nullptr);
  bool is_worth_waiting_for(std::int64_t key) const;

  Strand& strand_;
  Store& store_;
  Ledger& ledger_;
  std::map<Handle, Waiter> waiters_;
  std::uint64_t added_ = 0;
  std::int64_t output_waiters_ = 0;
  std::int64_t look_before_ = INT64_MAX;
  bool draining_ = false;
};

}  // namespace weir
