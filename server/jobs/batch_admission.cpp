#include "server/jobs/admission.hpp"
#include "server/jobs/dispatcher.hpp"

namespace weir {
namespace {

// Stores a batch one step at a time, so that other requests get their turns in between. See BatchStep.
class BatchAdmission final : public Entrance::Applicant, public std::enable_shared_from_this<BatchAdmission> {
 public:
  BatchAdmission(AdmissionParts& parts, BatchProposal proposal, Callback<AcceptedBatch> done)
      : parts_(parts), proposal_(std::move(proposal)), done_(std::move(done)) {}

 private:
  using PoolShares = std::map<Dispatcher*, std::int64_t>;

  BatchPlan& plan() const { return *proposal_.plan; }

  Submitted kind() const override { return Submitted::batch; }
  const Envelope& envelope() const override { return proposal_; }
  std::vector<JobId> parents() const override { return plan().outside_parents(); }
  Problem missing_parent(JobId id) const override { return plan().missing_parent(id); }
  void refuse(const Problem& problem) override { done_(problem); }

  // A crash may have cut the first one's release short, and every id in a reply must be found.
  void repeat(const Repeat& first) override {
    const auto accepted = std::make_shared<AcceptedBatch>(AcceptedBatch{first.id, first.job_ids});
    release_rest(parts_.store, first.id.key, [done = done_, accepted] { done(std::move(*accepted)); });
  }

  PoolShares ready_by_pool() const {
    PoolShares ready;
    for (const auto& [name, share] : plan().handlers()) ready[share.entry->version()->pool] += share.ready;
    return ready;
  }

  void check_room() const override {
    for (const auto& [name, share] : plan().handlers())
      check_backlog(*share.entry, *share.entry->version(), share.jobs);
    for (const auto& [pool, jobs] : ready_by_pool()) check_pool(*pool, std::max<std::int64_t>(jobs, 1));
  }

  void reserve_room() {
    for (const auto& [name, share] : plan().handlers()) {
      share.entry->admitted += reserved_backlog_[share.entry] = share.jobs;
    }
    reserved_pools_ = ready_by_pool();
    for (const auto& [pool, jobs] : reserved_pools_) pool->admit_batch(jobs);
    ++parts_.batches_under_way;
  }

  // Once stored, these count by themselves.
  void unreserve(const std::vector<std::shared_ptr<Job>>& jobs) {
    PoolShares ready;
    for (const auto& job : jobs) {
      const BatchPlan::HandlerShare& share = plan().handlers().at(job->handler);
      --share.entry->admitted;
      --reserved_backlog_[share.entry];
      if (share.version->is_ready(*job)) ++ready[share.entry->version()->pool];
    }
    for (auto& [pool, reserved] : reserved_pools_) {
      const std::int64_t stored = std::min(reserved, ready[pool]);
      reserved -= stored;
      pool->admit_batch(-stored);
    }
  }

  void leave() {
    for (const auto& [entry, jobs] : std::exchange(reserved_backlog_, {})) entry->admitted -= jobs;
    for (const auto& [pool, jobs] : std::exchange(reserved_pools_, {})) pool->admit_batch(-jobs);
    --parts_.batches_under_way;
    parts_.entrance.leave(*this);
  }

  void proceed() override {
    reserve_room();
    const Time time = now();
    std::vector<JobId> ids = parts_.store.make_ids(time, plan().size() + 1);
    batch_ = {.id = ids.front(), .total = std::ssize(ids) - 1, .created_at = time};
    last_key_ = ids.back().key;
    ids.erase(ids.begin());
    plan().give_ids(ids);
    take_step(/*is_first=*/true, /*is_release=*/false);
  }

  void take_step(bool is_first, bool is_release) {
    const auto jobs = plan().take_jobs(batch_);
    const bool is_last = !plan().has_more();
    BatchStep step{batch_, last_key_, {jobs.begin(), jobs.end()}, is_first, is_last, is_release};
    if (is_last && !is_release && proposal_.idempotency) {
      step.idempotency = proposal_.idempotency;
      step.job_ids = plan().job_ids();
    }
    is_staged_ = !is_first || !is_last;
    const bool makes_jobs = step.makes_jobs();
    if (makes_jobs) claim_those_wanted(jobs);
    parts_.ledger.insert(std::move(step), [=, self = shared_from_this()](Applied applied) {
      if (makes_jobs && applied == Applied::committed) self->unreserve(jobs);
      for (const auto& [pool, claimed] : std::exchange(self->claimed_, {})) pool->settle(claimed, applied);
      self->go_on(applied, is_release);
    });
  }

  void go_on(Applied applied, bool is_release) {
    if (applied != Applied::committed) {
      if (!is_release) return give_up(applied);
      return release_rest(parts_.store, batch_.id.key, [self = shared_from_this()] { self->accept(); });
    }
    if (plan().has_more()) return take_step(/*is_first=*/false, is_release);
    if (is_release || !is_staged_) return accept();
    plan().rewind();
    take_step(/*is_first=*/true, /*is_release=*/true);
  }

  void claim_those_wanted(const std::vector<std::shared_ptr<Job>>& jobs) {
    for (const auto& job : jobs) {
      const VersionPtr version = plan().handlers().at(job->handler).entry->version();
      job->claimed =
          version->is_configured() && version->is_ready(*job) && version->pool->admit_to_head(job->rank());
      if (job->claimed) claimed_[version->pool].push_back({job->id.key, version});
    }
  }

  void accept() {
    leave();
    done_(AcceptedBatch{batch_.id, plan().job_ids()});
  }

  void give_up(Applied applied) {
    if (is_staged_) parts_.store.abandon_batch(batch_.id.key);
    leave();
    // Another node has just taken the idempotency key.
    if (applied == Applied::conflict) return parts_.entrance.enter(shared_from_this());
    done_(store_problem(parts_.store.health()));
  }

  AdmissionParts& parts_;
  const BatchProposal proposal_;
  const Callback<AcceptedBatch> done_;
  std::map<HandlerEntry*, std::int64_t> reserved_backlog_;
  PoolShares reserved_pools_;
  std::map<Dispatcher*, std::vector<Dispatcher::Admitted>> claimed_;  // In the step under way.
  BatchView batch_;
  std::int64_t last_key_ = 0;
  bool is_staged_ = false;
};

}  // namespace

// If this node cannot release it, the deferred work of any node will.
void release_rest(Store& store, std::int64_t key, std::function<void()> done) {
  store.release_batch(key, [&store, key, done = std::move(done)](const Result<bool>& released) {
    const bool* more = std::get_if<bool>(&released);
    if (!more) store.abandon_batch(key);
    more && *more ? release_rest(store, key, done) : done();
  });
}

void admit_batch(AdmissionParts& parts, BatchProposal proposal, Callback<AcceptedBatch> done) {
  parts.entrance.enter(std::make_shared<BatchAdmission>(parts, std::move(proposal), std::move(done)));
}

}  // namespace weir
