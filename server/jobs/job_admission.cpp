#include "server/jobs/admission.hpp"
#include "server/jobs/dispatcher.hpp"

namespace weir {
namespace {

// Commit, dispatch, hold, wait.
class JobAdmission final : public Entrance::Applicant, public std::enable_shared_from_this<JobAdmission> {
 public:
  JobAdmission(AdmissionParts& parts, Proposal proposal, Patience patience, Callback<JobPtr> done)
      : parts_(parts),
        proposal_(std::move(proposal)),
        patience_(std::move(patience)),
        done_(std::move(done)) {}

 private:
  Submitted kind() const override { return Submitted::job; }
  const Envelope& envelope() const override { return proposal_; }
  Problem missing_parent(JobId id) const override { return unknown_parent(id.text()); }

  std::vector<JobId> parents() const override {
    return proposal_.job->depends_on ? *proposal_.job->depends_on : std::vector<JobId>();
  }

  void check_room() const override {
    const VersionPtr version = proposal_.entry->version();
    check_backlog(*proposal_.entry, *version, 1);
    check_pool(*version->pool, 1);
  }

  void refuse(const Problem& problem) override { done_(problem); }
  void repeat(const Repeat& first) override { follow(first.id); }

  void proceed() override {
    Job& job = *proposal_.job;
    version_ = proposal_.entry->version();
    const Time time = now();
    bring_to_life(job, parts_.store.make_id(time), time, proposal_.delay);
    is_ready_ = version_->is_ready(job);
    job.claimed = is_ready_ && version_->pool->admit(job.rank());
    ++proposal_.entry->admitted;
    // While the pool is slowing its callers down, the reply will be held anyway.
    const Haste haste = job.claimed && version_->pool->is_throttling() ? Haste::soon : Haste::at_once;
    parts_.ledger.insert(proposal_.job, proposal_.idempotency, haste,
                         [self = shared_from_this()](Applied applied) { self->on_commit(applied); });
  }

  void on_commit(Applied applied) {
    --proposal_.entry->admitted;
    const bool held = is_ready_ && version_->pool->settle(parts_.ledger.find(proposal_.job->id), version_);
    parts_.entrance.leave(*this);
    // Another node has just taken the idempotency key.
    if (applied == Applied::conflict && proposal_.idempotency)
      return parts_.entrance.enter(shared_from_this());

    const JobPtr job = std::move(proposal_.job);
    proposal_.memory_lease.reset();
    if (applied != Applied::committed) return done_(store_problem(parts_.store.health()));
    if (held) return hold(job->id, job->rank());
    // A job with parents may have moved on in the same commit.
    patience_.until == Strand::Clock::time_point() && !job->has_parents ? done_(job) : follow(job->id);
  }

  void hold(JobId id, Rank rank) {
    Dispatcher& pool = *version_->pool;
    const auto until = std::max(patience_.until, pool.latest_end_of_hold());
    parts_.waiters.add(id.key, Waiters::Until::hold_ends, {until, patience_.client_gone},
                       [self = shared_from_this(), id, rank, &pool](const JobPtr& job) {
                         pool.end_hold(rank);
                         if (!job || !is_final(job->state)) return self->follow(id);
                         self->parts_.ledger.complete(job, std::move(self->done_));
                       });
  }

  void follow(JobId id) { parts_.waiters.follow(id, patience_, std::move(done_)); }

  AdmissionParts& parts_;
  Proposal proposal_;
  const Patience patience_;
  Callback<JobPtr> done_;
  VersionPtr version_;
  bool is_ready_ = false;
};

}  // namespace

void admit_job(AdmissionParts& parts, Proposal proposal, Patience patience, Callback<JobPtr> done) {
  parts.entrance.enter(
      std::make_shared<JobAdmission>(parts, std::move(proposal), std::move(patience), std::move(done)));
}

}  // namespace weir
