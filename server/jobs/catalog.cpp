#include "server/jobs/catalog.hpp"

#include "api/problem.hpp"

namespace weir {
namespace {

using metrics::Family;
using metrics::Type;

constexpr Family kSubmitted{"weir_jobs_submitted_total", Type::counter, "Jobs accepted and stored."};
constexpr Family kRetries{"weir_job_retries_total", Type::counter, "Attempts started after a job's first."};
constexpr Family kWaitTime{"weir_job_wait_seconds", Type::histogram, "Time from ready to run until started."};
constexpr Family kRunTime{"weir_job_run_seconds", Type::histogram, "Time that an attempt took."};
constexpr Family kFinished{"weir_jobs_finished_total", Type::counter, "Jobs that reached a final state."};
constexpr Family kUnfinished{"weir_jobs", Type::gauge, "Unfinished jobs."};

metrics::Labels labels_of(const std::string& handler, JobState state) {
  return {{"handler", handler}, {"state", std::string(name_of(state))}};
}

}  // namespace

void HandlerVersion::require_configured(std::string_view name) const {
  if (is_configured()) return;
  throw Problem(Status::unprocessable, "handler: " + excerpt(name) + " has just left the config");
}

HandlerRules rules_for(const config::Handler& settings) {
  return {.pool = settings.pool,
          .retry = {settings.max_attempts, settings.idempotent, settings.backoff, settings.max_backoff},
          .limits = {settings.concurrency, settings.concurrency_per_key,
                     settings.rate ? std::optional(settings.rate->gap()) : std::nullopt},
          .on_finish = settings.on_finish};
}

HandlerEntry::HandlerEntry(std::string handler_name, metrics::Registry& registry)
    : name(std::move(handler_name)),
      retries(registry.count(kRetries, {{"handler", name}})),
      wait_time(registry.histogram(kWaitTime, {{"handler", name}})),
      run_time(registry.histogram(kRunTime, {{"handler", name}})),
      submitted_(registry.count(kSubmitted, {{"handler", name}})),
      version_(std::make_shared<HandlerVersion>()) {
  for (const JobState state : {JobState::succeeded, JobState::failed, JobState::cancelled}) {
    finished_[static_cast<std::size_t>(state)] = &registry.count(kFinished, labels_of(name, state));
  }
}

VersionPtr HandlerEntry::version() const {
  const std::lock_guard lock(mutex_);
  return version_;
}

void HandlerEntry::set_version(VersionPtr version) {
  const std::lock_guard lock(mutex_);
  version_.swap(version);
}

void HandlerEntry::count(const HandlerNews& news) {
  submitted_.add(news.submitted);
  for (std::size_t stage = 0; stage < kStageCount; ++stage) {
    const std::int64_t change = news.change.counts[stage];
    if (change == 0) continue;
    if (finished_[stage]) {
      finished_[stage]->add(change);
    } else {
      // A commit can move jobs that another node has stored since the last pulse, and that were never
      // counted.
      stored_[stage].set(std::max<std::int64_t>(stored_[stage].value() + change, 0));
    }
  }
}

void HandlerEntry::set_unfinished(const Tally& tally) {
  for (std::size_t stage = 0; stage < kStageCount; ++stage) stored_[stage].set(tally.counts[stage]);
}

std::int64_t HandlerEntry::jobs(JobState state) const {
  if (state == JobState::running) return stored(Stage::running) + started_ahead.value();
  if (state != JobState::queued) return stored(static_cast<Stage>(state));
  // Another thread can see the two counts at different moments.
  return std::max<std::int64_t>(
      0, ready() + stored(Stage::claimed) + stored(Stage::parked) - started_ahead.value());
}

std::int64_t HandlerEntry::ready() const {
  return stored(Stage::queued_high) + stored(Stage::queued) + stored(Stage::queued_low);
}

std::int64_t HandlerEntry::unstarted() const {
  return admitted + jobs(JobState::scheduled) + jobs(JobState::blocked) + jobs(JobState::queued);
}

Catalog::Catalog(metrics::Registry& registry) : registry_(registry) {
  registry.on_scrape([this](const metrics::Sampler& sample) {
    for (const HandlerEntry* entry : all()) {
      for (const JobState state : kUnfinishedStates) {
        sample(kUnfinished, labels_of(entry->name, state), static_cast<double>(entry->jobs(state)));
      }
    }
  });
}

HandlerEntry& Catalog::entry(const std::string& name) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<HandlerEntry>& entry = entries_[name];
  if (!entry) entry = std::make_unique<HandlerEntry>(name, registry_);
  return *entry;
}

HandlerEntry& Catalog::configured(const std::string& name, std::string_view field) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(name);
  if (found != entries_.end() && found->second->version()->is_configured()) return *found->second;
  std::vector<std::string_view> names;
  for (const auto& [known, entry] : entries_) {
    if (entry->version()->is_configured()) names.push_back(known);
  }
  throw Problem(
      Status::unprocessable,
      std::string(field) + ": unknown handler " + excerpt(name) +
          (names.empty() ? "; none is configured" : "; the nearest is " + excerpt(nearest(name, names))));
}

std::vector<HandlerEntry*> Catalog::all() const {
  const std::lock_guard lock(mutex_);
  std::vector<HandlerEntry*> entries;
  entries.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) entries.push_back(entry.get());
  return entries;
}

}  // namespace weir
