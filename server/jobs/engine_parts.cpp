#include "server/jobs/engine_parts.hpp"

#include "server/log/log.hpp"

namespace weir {
namespace {

using Until = Waiters::Until;

constexpr auto kCheckDrainedEvery = std::chrono::milliseconds(2);

// An error's message stays out of the log: a command's stderr may repeat its payload or a secret.
void log_outcome(const Job& job) {
  if (!job.error && !log::enabled(log::Level::debug)) return;
  const std::string id = job.id.text();
  if (!job.error) {
    return log::debug("job ended", {{"job", id}, {"handler", job.handler}, {"state", name_of(job.state)}});
  }
  log::warn(
      job.state == JobState::failed ? "job failed" : "attempt failed; the job will run again",
      {{"job", id}, {"handler", job.handler}, {"attempt", job.attempt}, {"kind", name_of(job.error->kind)}});
}

}  // namespace

Engine::Parts::Parts(const config::Config& config, MakeHandler make_handler, Strand& engine_strand,
                     Store& job_store, metrics::Registry& registry)
    : strand(engine_strand),
      store(job_store),
      catalog(registry),
      ledger(store, catalog, *this),
      waiters(strand, store, ledger),
      entrance(store, [this] { return unready(); }),
      admission{store, ledger, waiters, entrance},
      control(strand, store, catalog, ledger),
      runner(strand, store, ledger, waiters),
      pools({strand, ledger, runner, waiters}),
      timetable(strand, store, catalog),
      make_handler_(std::move(make_handler)),
      shutdown_grace_(config.server.shutdown_grace),
      alarm_(strand, store, ledger),
      deferred_work_(store),
      pruner_(strand, store, config.server),
      membership_({strand, store, catalog, ledger, waiters, control, pools, alarm_, deferred_work_},
                  [this] { store.set_rules(rules_); }),
      first_schedules_(config.schedules) {
  install(config, make_versions(config));
  Opening opening = store.open(rules_, [this](const News& news) { on_news(news); });
  for (const auto& [name, tally] : opening.census) catalog.entry(name).set_unfinished(tally);
  for (const JobPtr& job : opening.interrupted) {
    HandlerNews finish;
    if (is_final(job->state)) finish.change[job->stage()] = 1;
    catalog.entry(job->handler).count(finish);
    log_outcome(*job);
  }
  paused_pools_ = std::move(opening.paused_pools);
}

Engine::Parts::~Parts() {
  for (const LivePtr& live : ledger.live_jobs()) {
    live->stop.request_stop();
    live->open_gate(LiveJob::Gate::abandon);
    live->outbox.stop_waiting();
  }
}

void Engine::Parts::start(std::function<void()> on_ready, std::function<void(bool)> on_throttle) {
  pools.on_throttle = std::move(on_throttle);
  pools.set_paused(paused_pools_);
  for (const std::string& pool : paused_pools_) log::warn("the pool is paused", {{"pool", pool}});
  const auto begin_work = [this, on_ready = std::move(on_ready)] {
    hand_out_handlers();
    alarm_.set(now());
    deferred_work_.run();
    pruner_.run();
    timetable.configure(std::exchange(first_schedules_, {}));
    store.sync(on_ready);
  };
  // A node must know whether there are others before it takes any work.
  store.is_shared() ? membership_.run(begin_work) : begin_work();
}

void Engine::Parts::reload(const config::Config& config) {
  if (draining_) throw std::runtime_error("the server is draining for shutdown");
  install(config, make_versions(config));
  store.set_rules(rules_);
  if (!store.is_shared()) pools.set_paused(paused_pools_);
  hand_out_handlers();
  timetable.configure(config.schedules);
}

// A handler whose entry has not changed is kept, and with it its warm processes and connections.
Engine::Parts::Versions Engine::Parts::make_versions(const config::Config& config) {
  Versions versions;
  for (const config::Handler& settings : config.handlers) {
    const VersionPtr old = rules_.contains(settings.name) ? catalog.entry(settings.name).version() : nullptr;
    const bool is_unchanged = old && old->settings.definition == settings.definition;
    versions[settings.name] = {settings, rules_for(settings),
                               is_unchanged ? old->handler : make_handler_(settings)};
  }
  return versions;
}

void Engine::Parts::install(const config::Config& config, Versions versions) {
  pools.configure(config.pools);
  for (const auto& [name, rules] : std::exchange(rules_, {})) {
    if (!versions.contains(name)) catalog.entry(name).set_version(std::make_shared<HandlerVersion>());
  }
  for (auto& [name, version] : versions) {
    rules_[name] = version.rules;
    version.pool = pools.find(version.settings.pool);
    HandlerEntry& entry = catalog.entry(name);
    if (entry.version()->handler != version.handler)
      entry.set_version(std::make_shared<HandlerVersion>(std::move(version)));
  }
}

void Engine::Parts::hand_out_handlers() {
  std::map<const Dispatcher*, std::vector<HandlerEntry*>> by_pool;
  for (HandlerEntry* entry : catalog.all()) by_pool[entry->version()->pool].push_back(entry);
  pools.for_each([&by_pool](Dispatcher& pool) { pool.set_handlers(by_pool[&pool]); });
  if (store.is_shared()) return;  // Other nodes may have them.
  for (const HandlerEntry* entry : by_pool[nullptr]) {
    for (const JobState state : kUnfinishedStates) {
      if (entry->jobs(state) == 0) continue;
      log::warn("stored jobs are kept for a handler that is not configured",
                {{"handler", entry->name}, {"state", name_of(state)}, {"jobs", entry->jobs(state)}});
    }
  }
}

void Engine::Parts::set_paused(Dispatcher& pool, bool paused) {
  std::erase(paused_pools_, pool.settings().name);
  if (paused) paused_pools_.push_back(pool.settings().name);
  pool.set_paused(paused);
  log::info(paused ? "pool paused" : "pool resumed", {{"pool", pool.settings().name}});
}

void Engine::Parts::drain(std::function<void()> on_drained) {
  draining_ = true;
  alarm_.stop();
  deferred_work_.stop();
  pruner_.stop();
  timetable.stop();
  pools.for_each([](Dispatcher& pool) { pool.stop(); });
  waiters.drain();
  strand.after(shutdown_grace_, [this] {
    for (const LivePtr& live : ledger.live_jobs()) Runner::stop(*live, LiveJob::StopReason::shutdown);
  });
  call_when_idle(std::move(on_drained));
}

void Engine::Parts::call_when_idle(std::function<void()> done) {
  if (ledger.is_idle() && admission.batches_under_way == 0) return done();
  strand.after(kCheckDrainedEvery, [this, done = std::move(done)] { call_when_idle(done); });
}

std::optional<Problem> Engine::Parts::unready() const {
  if (draining_) return Problem(Status::unavailable, "the server is draining for shutdown");
  const Store::Health health = store.health();
  return health == Store::Health::good ? std::nullopt : std::optional(store_problem(health));
}

void Engine::Parts::on_news(const News& news) {
  // All the counts come first, since a pool goes by them to decide what to claim.
  for (const auto& [name, of_handler] : news.handlers) catalog.entry(name).count(of_handler);
  std::set<Dispatcher*> told;
  for (const auto& [name, of_handler] : news.handlers) {
    HandlerEntry& entry = catalog.entry(name);
    if (Dispatcher* pool = entry.version()->pool) {
      pool->note(entry, of_handler);
      told.insert(pool);
    }
  }
  for (Dispatcher* pool : told) pool->act_on_news();
  if (news.earliest_due) alarm_.set(*news.earliest_due);
  for (const JobPtr& job : news.finished) {
    log_outcome(*job);
    wake_waiters(job->id.key, job);
  }
  for (const std::int64_t key : news.finished_batches) waiters.wake(key, Until::finished);
  if (news.has_deferred_work) deferred_work_.run();
}

void Engine::Parts::on_settled(const Job& before, const JobPtr& after) {
  // No result could be kept from now on.
  if (!after && store.health() == Store::Health::broken) {
    pools.for_each([](Dispatcher& pool) { pool.stop(); });
    waiters.drain();
  }
  if (after && before.state == JobState::running) log_outcome(*after);
  // The commit's news came while the job still took room in memory, which may have kept the next one out.
  if (after && before.claimed && after->state == JobState::cancelled) {
    HandlerEntry& entry = catalog.entry(before.handler);
    if (Dispatcher* pool = entry.version()->pool) {
      pool->note(entry, {});
      pool->act_on_news();
    }
  }
  wake_waiters(before.id.key, after);
}

// For a job that is not in memory. `job` is null if its state is unknown.
void Engine::Parts::wake_waiters(std::int64_t key, const JobPtr& job) {
  waiters.wake(key, Until::hold_ends, job);
  waiters.wake(key, Until::more_output);
  const bool is_news_over = draining_ || (!job && !store.is_shared());
  if (is_news_over || (job && is_final(job->state))) waiters.wake(key, Until::finished, job);
}

}  // namespace weir
