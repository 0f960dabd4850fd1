#include "server/jobs/workers.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include <weir/thread_pool.hpp>

#include "server/handlers/program.hpp"
#include "server/log/log.hpp"

namespace weir {
namespace {

void log_event(const std::string& pool, const PoolEvent& event) {
  const log::Fields fields{{"pool", pool}, {"worker", event.worker}, {"reason", event.reason}};
  switch (event.kind) {
    case PoolEvent::Kind::worker_started: log::info("worker started", fields); break;
    case PoolEvent::Kind::worker_retired: log::info("worker retired", fields); break;
    case PoolEvent::Kind::worker_start_failed: log::warn("could not start a worker", fields); break;
    case PoolEvent::Kind::task_failed: log::error("a worker could not report on its job", fields); break;
  }
}

PoolOptions options_for(const config::Pool& settings) {
  return {.core_pool_size = settings.core_pool_size,
          .max_pool_size = settings.max_pool_size,
          .keep_alive = settings.keep_alive,
          .queue_size = settings.queue_size,
          .min_spare_threads = settings.min_spare_threads,
          .work_stealing = settings.work_stealing,
          .name = settings.name,
          .on_event = [pool = settings.name](const PoolEvent& event) { log_event(pool, event); }};
}

// So that the server answers promptly however many jobs want the CPUs. On Linux each thread has a nice value
// of its own, which passes to the processes that it starts.
void give_way_to_the_server() {
  constexpr int kNicerBy = 5;
  thread_local bool has_given_way = false;
  if (std::exchange(has_given_way, true)) return;
  ::setpriority(PRIO_PROCESS, ::gettid(), ::getpriority(PRIO_PROCESS, ::getpid()) + kNicerBy);
}

void add_threads(PoolStatus& status, const PoolStats& stats) {
  status.threads += static_cast<std::int64_t>(stats.threads);
  status.active_threads += static_cast<std::int64_t>(stats.active_threads);
  status.spare_threads += static_cast<std::int64_t>(stats.spare_threads);
  status.steals += static_cast<std::int64_t>(stats.steals);
  status.threads_started += static_cast<std::int64_t>(stats.threads_started);
  status.threads_retired += static_cast<std::int64_t>(stats.threads_retired);
}

class OutboxReporter final : public Reporter {
 public:
  OutboxReporter(const LivePtr& live, Runner& runner) : live_(live), runner_(runner) {}

  void write(Stream stream, std::string_view bytes) override {
    for (std::size_t at = 0; at < bytes.size(); at += Outbox::kPieceSize) {
      announce(live_->outbox.add(stream, bytes.substr(at, Outbox::kPieceSize)));
    }
  }

  void progress(double fraction) override {
    if (!std::isnan(fraction)) announce(live_->outbox.set_progress(std::clamp(fraction, 0.0, 1.0)));
  }

 private:
  void announce(Outbox::Urgency urgency) {
    runner_.on_report(live_, urgency);
    live_->outbox.wait_for_room();
  }

  const LivePtr& live_;
  Runner& runner_;
};

Outcome attempt(LiveJob& live, const Runner& runner, Reporter& reporter) {
  if (live.gated && live.wait_at_gate() != LiveJob::Gate::go) {
    return Postponed{"the store could not record the start or read the payload"};
  }
  // After a freeze, a worker gets here before the strand knows that the job may be another node's.
  if (!runner.holds_lease()) return Postponed{kLeaseHasPassed};
  if (live.stop.stop_requested()) return Stopped{};
  const Job& job = *live.as_claimed;
  try {
    return live.version->handler->run(
        {job.id, job.attempt + 1, live.payload, job.traceparent, live.stop.get_token(), &reporter});
  } catch (const std::exception& error) {
    return Failed{{ErrorKind::handler, error.what()}};
  } catch (...) {
    return Failed{{ErrorKind::handler, "the handler threw something that is not a std::exception"}};
  }
}

}  // namespace

Workers::Workers(const config::Pool& settings, Runner& runner, std::function<void()> on_reports)
    : runner_(runner),
      on_reports_(std::move(on_reports)),
      pool_(std::make_shared<ThreadPool>(options_for(settings))),
      caller_(std::make_unique<ThreadPool>(PoolOptions{.core_pool_size = 1,
                                                       .max_pool_size = 1,
                                                       .queue_size = 1,
                                                       .min_spare_threads = 0,
                                                       .name = "caller"})) {}

Workers::~Workers() { withdraw_all(); }

bool Workers::must_replace_threads(const config::Pool& settings) const {
  const PoolOptions options = pool_->options();
  return options.queue_size != settings.queue_size || options.work_stealing != settings.work_stealing;
}

void Workers::apply(const config::Pool& settings) {
  if (!must_replace_threads(settings)) {
    return pool_->resize(
        {settings.core_pool_size, settings.max_pool_size, settings.min_spare_threads, settings.keep_alive});
  }
  auto fresh = std::make_shared<ThreadPool>(options_for(settings));
  pool_->shutdown();
  const std::lock_guard lock(mutex_);
  replaced_.push_back(std::exchange(pool_, std::move(fresh)));
  tickets_ = 0;
}

bool Workers::has_replaced_threads() {
  while (!replaced_.empty() && replaced_.back()->await_termination(Duration::zero())) {
    const std::shared_ptr<ThreadPool> ended = replaced_.back();
    const PoolStats stats = ended->stats();
    const std::lock_guard lock(mutex_);
    add_threads(of_ended_pools_, stats);
    replaced_.pop_back();
  }
  return !replaced_.empty();
}

LivePtr Workers::offer(LivePtr job) {
  std::unique_lock lock(mutex_);
  const Rank rank = job->rank();
  ready_.emplace_hint(ready_.end(), rank, std::move(job));
  if (tickets_ >= ready_.size()) return nullptr;  // A withdrawn job left its ticket.
  ++tickets_;
  lock.unlock();

  if (pool_->try_execute([this, from = pool_.get()] { run_ticket(from); })) return nullptr;

  // Each ticket that ran meanwhile took one job, so exactly one job is still without a ticket.
  lock.lock();
  --tickets_;
  return std::move(ready_.extract(std::prev(ready_.end())).mapped());
}

bool Workers::withdraw(const LiveJob& job) {
  const std::lock_guard lock(mutex_);
  return ready_.erase(job.rank()) > 0;
}

std::vector<LivePtr> Workers::withdraw_all() {
  std::vector<LivePtr> jobs;
  const std::lock_guard lock(mutex_);
  for (auto& [rank, job] : std::exchange(ready_, {})) jobs.push_back(std::move(job));
  return jobs;
}

bool Workers::run_on_caller(const LivePtr& job) {
  // The lock keeps the end from being reported before the start.
  std::unique_lock lock(mutex_);
  const Time started_at = now();
  if (!caller_->try_execute([this, job] { run(job, RanBy::caller); })) return false;
  report(std::move(lock), {job, RanBy::caller, started_at});
  return true;
}

std::vector<Workers::Report> Workers::take_reports() {
  const std::lock_guard lock(mutex_);
  return std::exchange(reports_, {});
}

std::optional<Rank> Workers::least_urgent() const {
  const std::lock_guard lock(mutex_);
  return ready_.empty() ? std::nullopt : std::optional(ready_.rbegin()->first);
}

PoolStatus Workers::status() const {
  std::unique_lock lock(mutex_);
  PoolStatus status = of_ended_pools_;
  if (!ready_.empty()) status.oldest_wait = now() - ready_.begin()->second->as_claimed->queued_at;
  std::size_t spent_tickets = tickets_ - std::min(tickets_, ready_.size());
  const std::shared_ptr<ThreadPool> pool = pool_;
  const std::vector<std::shared_ptr<ThreadPool>> replaced = replaced_;
  lock.unlock();
  for (const auto& old : replaced) add_threads(status, old->stats());
  PoolStats stats = pool->stats();
  // The tickets of withdrawn jobs are not work.
  for (auto& depth : stats.queue_depths) {
    const auto spent = std::min(depth, spent_tickets);
    depth -= spent;
    spent_tickets -= spent;
  }
  add_threads(status, stats);
  status.queue_depths = std::move(stats.queue_depths);
  return status;
}

void Workers::run_ticket(const ThreadPool* from) {
  std::unique_lock lock(mutex_);
  if (from != pool_.get()) return;
  --tickets_;
  if (ready_.empty()) return;
  const LivePtr job = std::move(ready_.extract(ready_.begin()).mapped());
  const Time turn = job->take_turn();
  // Its start is stored after the results that are waiting, which so cannot pile up.
  if (runner_.is_store_behind()) job->gated = true;
  report(std::move(lock), {job, RanBy::worker, turn});
  if (job->next_turn) std::this_thread::sleep_for(std::min<Duration>(turn - now(), kFarthestTurn));
  run(job, RanBy::worker);
}

void Workers::run(const LivePtr& job, RanBy ran_by) {
  give_way_to_the_server();
  OutboxReporter reporter(job, runner_);
  Outcome outcome = attempt(*job, runner_, reporter);
  Report end{job, ran_by, now(), std::move(outcome)};
  report(std::unique_lock(mutex_), std::move(end));
}

void Workers::report(std::unique_lock<std::mutex> lock, Report report) {
  const bool is_first = reports_.empty();
  reports_.push_back(std::move(report));
  lock.unlock();
  if (is_first) on_reports_();
}

}  // namespace weir
