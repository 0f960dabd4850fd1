#include "server/jobs/waiters.hpp"

namespace weir {
namespace {

// What another node does wakes nobody, so it is looked for. These bound the cost, however many wait.
constexpr auto kLookForOutputEvery = std::chrono::milliseconds(200);
constexpr auto kBetweenLooksForOutput = std::chrono::milliseconds(1);
constexpr std::size_t kKeysPerLook = 250;

}  // namespace

bool is_over(const Job& job, int attempt) {
  return is_final(job.state) || job.attempt > attempt ||
         (job.attempt == attempt && job.state != JobState::running);
}

void Waiters::follow(JobId id, const Patience& patience, Callback<JobPtr> done) {
  if (patience.until <= Strand::Clock::now() || !is_worth_waiting_for(id.key)) {
    return ledger_.read(id, std::move(done));
  }
  const Handle handle =
      add(id.key, Until::finished, patience, [this, id, done = std::move(done)](const JobPtr& job) mutable {
        job && job->id == id ? ledger_.complete(job, std::move(done)) : ledger_.read(id, std::move(done));
      });
  if (ledger_.find(id)) return;
  // Looking after subscribing leaves no moment in which the job could finish unnoticed.
  store_.get(id, Detail::summary, [this, handle](const Result<JobPtr>& found) {
    const auto* job = std::get_if<JobPtr>(&found);
    if (!job || !*job || is_final((*job)->state)) end(handle);
  });
}

void Waiters::follow_batch(JobId id, const Patience& patience, Callback<BatchView> done) {
  using Found = std::optional<BatchView>;
  const auto read = [this, id, done = std::move(done)](const JobPtr& /*job*/) {
    store_.get_batch(
        id, and_then<Found>(done, [](const Found& batch, const Callback<BatchView>& answer) {
          batch
              ? answer(*batch)
              : answer(Problem(
                    Status::not_found,
                    "there is no batch with this id; finished batches are removed after the retention time"));
        }));
  };
  if (patience.until <= Strand::Clock::now() || draining_) return read(nullptr);
  store_.get_batch(id,
                   [this, handle = add(id.key, Until::finished, patience, read)](const Result<Found>& found) {
                     const auto* batch = std::get_if<Found>(&found);
                     if (!batch || !*batch || (*batch)->finished_at) end(handle);
                   });
}

void Waiters::follow_output(JobId id, const OutputPlace& place, const Patience& patience,
                            Callback<OutputPage> done) {
  // Hears of the output that comes too late for the read.
  const auto is_outdated = std::make_shared<bool>(false);
  const Handle watch = add(id.key, Until::more_output, {Strand::Clock::time_point::max()},
                           [is_outdated](const JobPtr& /*job*/) { *is_outdated = true; });
  const auto look = [=, this](OutputPage page, const Callback<OutputPage>& answer) {
    if (!page.job) return answer(no_such_job());
    const auto time = Strand::Clock::now();
    if (!page.bytes.empty() || is_over(*page.job, place.attempt) || patience.until <= time)
      return answer(std::move(page));
    if (patience.client_gone.stop_requested() || !is_worth_waiting_for(id.key)) {
      return answer(Problem(Status::unavailable, "stopped following the output before its end"));
    }
    const auto look_again = [=, this](const JobPtr& /*job*/) { follow_output(id, place, patience, answer); };
    if (*is_outdated) return look_again(nullptr);
    Patience next = patience;
    if (store_.is_shared() && !ledger_.find(id)) {
      next.until = time + std::max<Duration>(kLookForOutputEvery, kBetweenLooksForOutput * output_waiters_);
    }
    add(id.key, Until::more_output, next, look_again);
  };
  store_.read_output(
      id, place, [this, watch, then = and_then<OutputPage>(std::move(done), look)](Result<OutputPage> page) {
        then(std::move(page));
        end(watch);
      });
}

// Each round goes from the newest to the oldest, so new waiters cannot keep it from ending.
std::vector<std::int64_t> Waiters::next_keys_awaited_elsewhere() {
  std::vector<std::int64_t> keys;
  auto at = std::make_reverse_iterator(waiters_.lower_bound({look_before_, 0}));
  for (; at != waiters_.rend() && keys.size() < kKeysPerLook; ++at) {
    const std::int64_t key = at->first.first;
    if (at->second.until == Until::finished && (keys.empty() || keys.back() != key) && !ledger_.find(key))
      keys.push_back(key);
  }
  look_before_ = at == waiters_.rend() ? INT64_MAX : keys.back();
  return keys;
}

void Waiters::wake(std::int64_t key, Until until, const JobPtr& job) {
  // A woken waiter may add another, which this event is not for.
  const Handle last{key, added_};
  for (auto at = waiters_.lower_bound({key, 0}); at != waiters_.end() && at->first <= last;) {
    const Handle handle = at->first;
    if (at->second.until == until) end(handle, job);
    at = waiters_.upper_bound(handle);
  }
}

void Waiters::drain() {
  draining_ = true;
  std::vector<Handle> ended;
  for (const auto& [handle, waiter] : waiters_) {
    if (!is_worth_waiting_for(handle.first)) ended.push_back(handle);
  }
  for (const Handle& handle : ended) end(handle);
}

Waiters::Handle Waiters::add(std::int64_t key, Until until, const Patience& patience, Wake wake) {
  const Handle handle{key, ++added_};
  Waiter& waiter = waiters_[handle];
  waiter.until = until;
  if (until == Until::more_output) ++output_waiters_;
  waiter.wake = std::move(wake);
  const auto give_up = [this, handle] { end(handle); };
  waiter.timer = strand_.at(patience.until, give_up);
  waiter.on_client_gone.emplace(patience.client_gone, [this, give_up] { strand_.post(give_up); });
  return handle;
}

void Waiters::end(const Handle& handle, const JobPtr& job) {
  const auto waiter = waiters_.extract(handle);
  if (waiter.empty()) return;
  if (waiter.mapped().until == Until::more_output) --output_waiters_;
  strand_.cancel(waiter.mapped().timer);
  waiter.mapped().wake(job);
}

bool Waiters::is_worth_waiting_for(std::int64_t key) const {
  if (!draining_) return true;
  const LivePtr live = ledger_.find(key);
  return live && live->shown->state == JobState::running;
}

}  // namespace weir
