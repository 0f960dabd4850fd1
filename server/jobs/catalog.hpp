#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "server/config/config.hpp"
#include "server/handlers/handler.hpp"
#include "server/metrics/registry.hpp"
#include "server/store/news.hpp"
#include "server/store/rules.hpp"

namespace weir {

class Dispatcher;

using MakeHandler = std::function<std::unique_ptr<Handler>(const config::Handler&)>;

// A handler as one config has it. A job keeps the version that it was claimed under.
struct HandlerVersion {
  // False for a name that only stored jobs use. Those jobs wait until it is configured, here or on another
  // node.
  bool is_configured() const { return handler != nullptr; }
  // For a submission that a reload has overtaken. Throws a 422 Problem.
  void require_configured(std::string_view name) const;

  // Whether the job waits for no time, parent or limit, and so is its pool's load.
  bool is_ready(const Job& job) const { return job.state == JobState::queued && !rules.limits.any(); }

  config::Handler settings;
  HandlerRules rules;
  std::shared_ptr<Handler> handler;
  Dispatcher* pool = nullptr;
};

using VersionPtr = std::shared_ptr<const HandlerVersion>;

HandlerRules rules_for(const config::Handler& settings);

// A handler's name, with what outlasts a reload. Any thread may read it, and only the strand changes it.
class HandlerEntry {
 public:
  HandlerEntry(std::string handler_name, metrics::Registry& registry);

  VersionPtr version() const;
  void set_version(VersionPtr version);

  void count(const HandlerNews& news);
  void set_unfinished(const Tally& tally);

  // How many jobs clients see in an unfinished state, on all nodes.
  std::int64_t jobs(JobState state) const;
  std::int64_t stored(Stage stage) const { return stored_[static_cast<std::size_t>(stage)].value(); }
  std::int64_t ready() const;
  std::int64_t unstarted() const;

  const std::string name;
  metrics::Count& retries;
  metrics::Histogram& wait_time;
  metrics::Histogram& run_time;
  metrics::Count started_ahead;  // Running, but still claimed in the store.

  // For the strand only.
  std::int64_t admitted = 0;   // Accepted but not yet committed.
  std::int64_t waiting = 0;    // Live, and not started.
  std::int64_t releasing = 0;  // On their way from memory back to the store.

 private:
  metrics::Count& submitted_;
  std::array<metrics::Count*, kStageCount> finished_{};
  std::array<metrics::Count, kStageCount> stored_;

  mutable std::mutex mutex_;  // Guards version_.
  VersionPtr version_;
};

// The entries by name. None is ever removed. Safe from any thread.
class Catalog {
 public:
  explicit Catalog(metrics::Registry& registry);

  // Adds an entry that is not configured, if there is none.
  HandlerEntry& entry(const std::string& name);

  // Throws a 422 Problem that blames `field`, unless the handler is configured.
  HandlerEntry& configured(const std::string& name, std::string_view field) const;

  // In the order of their names.
  std::vector<HandlerEntry*> all() const;

 private:
  metrics::Registry& registry_;
  mutable std::mutex mutex_;  // Guards entries_.
  std::map<std::string, std::unique_ptr<HandlerEntry>, std::less<>> entries_;
};

}  // namespace weir
