#include "server/jobs/ledger.hpp"

#include <algorithm>

namespace weir {
namespace {

// Waiting jobs keep their payloads in memory up to this total. The others read theirs when they start.
constexpr std::size_t kPayloadBudget = std::size_t{16} << 20U;
// A claim reads payloads on the store's writer, so it reads few.
constexpr std::size_t kPayloadsPerClaim = std::size_t{2} << 20U;

std::size_t payload_size(const Job& job) {
  return (job.payload ? job.payload->size() : 0) +
         (job.depends_on ? job.depends_on->size() * sizeof(JobId) : 0);
}

JobPtr with_payload_of(const Job& job, const Job& other) {
  auto copy = std::make_shared<Job>(job);
  copy->payload = other.payload;
  copy->depends_on = other.depends_on;
  return copy;
}

void set_started_ahead(LiveJob& live, bool is_ahead) {
  if (std::exchange(live.started_ahead, is_ahead) != is_ahead)
    live.entry.started_ahead.add(is_ahead ? 1 : -1);
}

}  // namespace

Problem no_such_job() {
  return {
      Status::not_found,
      "there is no job with this id; finished jobs are removed after the retention time, or sooner to keep "
      "within max_store_size"};
}

Ledger::Ledger(Store& store, Catalog& catalog, Listener& listener)
    : store_(store), catalog_(catalog), listener_(listener) {}

LivePtr Ledger::find(std::int64_t key) const {
  const auto found = live_.find(key);
  return found == live_.end() ? nullptr : found->second;
}

LivePtr Ledger::find(JobId id) const {
  LivePtr live = find(id.key);
  return live && live->as_claimed->id == id ? live : nullptr;
}

std::vector<LivePtr> Ledger::live_jobs() const {
  std::vector<LivePtr> jobs;
  jobs.reserve(live_.size());
  for (const auto& [key, live] : live_) jobs.push_back(live);
  return jobs;
}

template <typename Then>
void Ledger::apply(Change change, IfDown if_down, Then then) {
  ++writes_under_way_;
  store_.apply(std::move(change), if_down, [this, then = std::move(then)](Applied applied) {
    --writes_under_way_;
    then(applied);
  });
}

void Ledger::insert(const JobPtr& job, std::shared_ptr<const IdempotencyKey> idempotency, Haste haste,
                    Done done) {
  apply({Change::Kind::insert, job, {}, std::move(idempotency), haste}, IfDown::refuse,
        [this, job, done = std::move(done)](Applied applied) {
          if (applied == Applied::committed && job->claimed) adopt(job);
          done(applied);
        });
}

void Ledger::insert(BatchStep step, Done done) {
  Done adopt_claimed = [this, jobs = step.jobs, done = std::move(done)](Applied applied) {
    for (const JobPtr& job : jobs) {
      if (applied == Applied::committed && job->claimed) adopt(job);
    }
    done(applied);
  };
  store_.add_to_batch(std::move(step), std::move(adopt_claimed));
}

void Ledger::claim(Claim claim, Callback<Haul> done) {
  ++writes_under_way_;
  claim.payload_budget = std::min(kPayloadBudget - payload_bytes_, kPayloadsPerClaim);
  store_.claim(std::move(claim), [this, done = std::move(done)](const Result<Claimed>& result) {
    --writes_under_way_;
    const auto* claimed = std::get_if<Claimed>(&result);
    if (!claimed) return done(std::get<Problem>(result));
    Haul haul{.retry_at = claimed->retry_at};
    const auto next_turn = claimed->first_turn ? std::make_shared<Time>(*claimed->first_turn) : nullptr;
    for (const JobPtr& job : claimed->jobs) haul.jobs.push_back(adopt(job, next_turn));
    done(std::move(haul));
  });
}

void Ledger::show_start(LiveJob& live, JobPtr running) {
  set_started_ahead(live, true);
  --live.entry.waiting;
  live.shown = running;
  live.latest = std::move(running);
}

void Ledger::write(const LivePtr& live, JobPtr after, Done done, Haste haste) {
  Change change{Change::Kind::update, after, std::exchange(live->written, Guard::of(*after)), nullptr, haste};
  live->latest = after;
  apply(std::move(change), IfDown::wait,
        [this, live, after = std::move(after), done = std::move(done)](Applied applied) {
          const JobPtr before = live->shown;
          if (after->is_live()) {
            set_started_ahead(*live, false);
            if (applied == Applied::committed) live->shown = after;
          } else {
            forget(*live);
            listener_.on_settled(*before, applied == Applied::committed ? after : nullptr);
          }
          if (done) done(applied);
        });
}

void Ledger::update(const JobPtr& before, const JobPtr& after, Done done) {
  apply({Change::Kind::update, after, Guard::of(*before)}, IfDown::wait,
        [this, before, after, done = std::move(done)](Applied applied) {
          if (applied == Applied::committed) listener_.on_settled(*before, after);
          if (done) done(applied);
        });
}

void Ledger::remove(const JobPtr& job, Done done) {
  apply({Change::Kind::remove, job, Guard::of(*job)}, IfDown::refuse, std::move(done));
}

void Ledger::read(JobId id, Callback<JobPtr> done, Detail detail) {
  // Without the lease, another node may have the job by now.
  if (const LivePtr live = find(id);
      live && store_.holds_lease() && store_.health() != Store::Health::evicted) {
    return detail == Detail::full ? complete(live->shown, std::move(done)) : done(live->shown);
  }
  store_.get(id, detail, and_then<JobPtr>(std::move(done), [](JobPtr job, const Callback<JobPtr>& answer) {
               job ? answer(std::move(job)) : answer(no_such_job());
             }));
}

void Ledger::complete(const JobPtr& job, Callback<JobPtr> done) {
  if (job->payload) return done(job);
  store_.get(job->id, Detail::full,
             and_then<JobPtr>(std::move(done), [job](const JobPtr& stored, const Callback<JobPtr>& answer) {
               stored ? answer(with_payload_of(*job, *stored)) : answer(no_such_job());
             }));
}

LivePtr Ledger::adopt(JobPtr job, std::shared_ptr<Time> next_turn) {
  if (payload_bytes_ + payload_size(*job) > kPayloadBudget) job = with_payload_of(*job, {});
  payload_bytes_ += payload_size(*job);
  HandlerEntry& entry = catalog_.entry(job->handler);
  ++entry.waiting;
  return live_[job->id.key] = std::make_shared<LiveJob>(job, entry, std::move(next_turn));
}

void Ledger::forget(LiveJob& live) {
  set_started_ahead(live, false);
  if (live.shown->state == JobState::queued) --live.entry.waiting;
  payload_bytes_ -= payload_size(*live.as_claimed);
  live_.erase(live.key());
}

}  // namespace weir
