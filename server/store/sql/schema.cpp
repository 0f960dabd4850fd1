#include "server/store/sql/schema.hpp"

#include <array>
#include <stdexcept>

namespace weir::sql {
namespace {

// Times are Unix microseconds. SQLite ends every index with the row's key by itself.
constexpr std::array kMigrations{
    R"(
CREATE TABLE jobs (
  key INTEGER PRIMARY KEY,
  secret INTEGER NOT NULL,
  handler TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  limit_key TEXT,
  batch INTEGER,
  options BLOB NOT NULL,  -- see job_codec.hpp
  idempotency_key BLOB,
  body_digest BLOB,
  pool TEXT NOT NULL,
  stage INTEGER NOT NULL,  -- see Stage
  node INTEGER NOT NULL,  -- the owner of a live job, and otherwise 0
  attempt INTEGER NOT NULL,
  ready_at INTEGER NOT NULL,  -- when it is due, or when it was queued
  prunable_at INTEGER,  -- when it finished, unless a child still needs it
  history BLOB NOT NULL,  -- see job_codec.hpp
  -- JSON. An empty value is in large_results or large_payloads.
  result BLOB,
  payload BLOB NOT NULL
);
-- Serves claims, counts and most list filters, so that a change of state updates one index.
CREATE INDEX jobs_by_stage ON jobs (stage, handler{|, (key + 0)});
CREATE INDEX jobs_by_limit_key ON jobs (limit_key, stage, handler{|, (0 + key)}) WHERE limit_key IS NOT NULL;
CREATE INDEX jobs_due ON jobs (ready_at{|, key}) WHERE stage = 0;
CREATE INDEX jobs_prunable ON jobs (prunable_at) WHERE prunable_at IS NOT NULL;
CREATE UNIQUE INDEX jobs_by_idempotency_key ON jobs (idempotency_key) WHERE idempotency_key IS NOT NULL;

-- An update rewrites its whole row, so large values are kept out of it.
CREATE TABLE large_payloads (key INTEGER PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE large_results (key INTEGER PRIMARY KEY, value BLOB NOT NULL);

CREATE TABLE output (
  job INTEGER NOT NULL,
  attempt INTEGER NOT NULL,
  stream INTEGER NOT NULL,
  start INTEGER NOT NULL,
  bytes BLOB NOT NULL,
  PRIMARY KEY (job, attempt, stream, start)
);
-- Removed jobs whose output is still to be removed, in steps.
CREATE TABLE unwanted_output (job INTEGER PRIMARY KEY);

CREATE TABLE dependencies (
  child INTEGER NOT NULL,
  parent INTEGER NOT NULL,
  parent_secret INTEGER NOT NULL,
  met INTEGER NOT NULL,  -- 1 once the parent is known to have succeeded
  PRIMARY KEY (child, parent)
) {WITHOUT ROWID|};
CREATE INDEX dependencies_by_parent ON dependencies ({parent, child|(parent + 0), (child + 0)});
CREATE INDEX dependencies_unmet ON dependencies ({child|(0 + child)}) WHERE met = 0;
-- Finished parents whose children after `told_until` have yet to hear of it.
CREATE TABLE finished_parents (parent INTEGER PRIMARY KEY, told_until INTEGER NOT NULL);

CREATE TABLE batches (
  key INTEGER PRIMARY KEY,
  secret INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  last_key INTEGER NOT NULL,
  total INTEGER NOT NULL,
  phase INTEGER NOT NULL,  -- 0 being staged, 1 sealed and being released, 2 whole
  node INTEGER NOT NULL,  -- who is staging or releasing it, or 0
  scheduled INTEGER NOT NULL DEFAULT 0,
  blocked INTEGER NOT NULL DEFAULT 0,
  queued INTEGER NOT NULL DEFAULT 0,
  running INTEGER NOT NULL DEFAULT 0,
  succeeded INTEGER NOT NULL DEFAULT 0,
  failed INTEGER NOT NULL DEFAULT 0,
  cancelled INTEGER NOT NULL DEFAULT 0,
  finished_at INTEGER
);
CREATE INDEX batches_partial ON batches (node) WHERE phase < 2;
CREATE INDEX batches_finished ON batches (finished_at) WHERE finished_at IS NOT NULL;
-- The jobs of a large batch, until they are released into rows of their own.
CREATE TABLE batch_parts (
  batch INTEGER NOT NULL,
  first_key INTEGER NOT NULL,
  jobs BLOB NOT NULL,  -- see job_codec.hpp
  PRIMARY KEY (batch, first_key)
);
CREATE TABLE batch_repeats (
  batch INTEGER PRIMARY KEY,
  idempotency_key BLOB NOT NULL UNIQUE,
  body_digest BLOB NOT NULL,
  job_ids BLOB NOT NULL  -- one after the other, as text
);

-- Each handler's latest rules, for a server that must act on its jobs without having it.
CREATE TABLE handlers (
  name TEXT PRIMARY KEY,
  pool TEXT NOT NULL,
  max_attempts INTEGER NOT NULL,
  idempotent INTEGER NOT NULL,
  per_key INTEGER,
  on_finish TEXT NOT NULL
) {WITHOUT ROWID|};
-- Every pairing that was ever configured. It turns a filter on the pool or the state into index ranges.
CREATE TABLE handler_pools (handler TEXT, pool TEXT, PRIMARY KEY (handler, pool)) {WITHOUT ROWID|};
-- For the handlers that have a rate.
CREATE TABLE last_starts (handler TEXT PRIMARY KEY, started_at INTEGER NOT NULL) {WITHOUT ROWID|};

CREATE TABLE schedules (
  name TEXT PRIMARY KEY,
  definition TEXT NOT NULL,
  fired_until INTEGER NOT NULL
) {WITHOUT ROWID|};
-- The jobs that a schedule's next one could overlap.
CREATE TABLE schedule_jobs (schedule TEXT, job INTEGER, PRIMARY KEY (schedule, job)) {WITHOUT ROWID|};

CREATE TABLE paused_pools (name TEXT PRIMARY KEY) {WITHOUT ROWID|};
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) {WITHOUT ROWID|};

{|
CREATE TABLE nodes (
  id INTEGER GENERATED ALWAYS AS IDENTITY (START WITH 2) PRIMARY KEY,
  slot INTEGER NOT NULL UNIQUE,  -- the low bits of its keys
  name TEXT NOT NULL,
  lease INTEGER NOT NULL,  -- its length
  lease_until timestamptz NOT NULL,
  last_commit INTEGER NOT NULL
) WITH (fillfactor = 20);
-- Unfinished jobs. Only the sums mean anything; each node adds to rows of its own, so that none waits.
CREATE TABLE counts (
  slot INTEGER,
  handler TEXT,
  stage INTEGER,
  jobs INTEGER NOT NULL,
  PRIMARY KEY (slot, handler, stage)
) WITH (fillfactor = 20);
CREATE TABLE cancel_requests (
  node INTEGER,
  job INTEGER,
  secret INTEGER NOT NULL,
  unless_started INTEGER NOT NULL,
  PRIMARY KEY (node, job)
);
-- Each change leaves a dead row at the front of the queue, which every claim must step over.
ALTER TABLE jobs SET (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_cost_delay = 0);
-- Compressing would hold up every write that shares the commit.
ALTER TABLE large_payloads ALTER value SET STORAGE EXTERNAL;
ALTER TABLE large_results ALTER value SET STORAGE EXTERNAL;
ALTER TABLE output ALTER bytes SET STORAGE EXTERNAL;
ALTER TABLE batch_parts ALTER jobs SET STORAGE EXTERNAL;
ALTER TABLE batch_repeats ALTER job_ids SET STORAGE EXTERNAL;
ALTER TABLE jobs SET (toast_tuple_target = 8160);
}
)",
};

}  // namespace

Migrations migrations() { return kMigrations; }

void check_format(std::size_t format, Migrations steps) {
  if (format <= steps.size()) return;
  throw std::runtime_error("it has format version " + std::to_string(format) +
                           ", from a newer Weir; this one reads up to version " +
                           std::to_string(steps.size()));
}

void migrate(Database& database, Dialect dialect, std::size_t format, Migrations steps) {
  for (const char* step : steps.subspan(format)) database.execute(translate(step, dialect));
}

}  // namespace weir::sql
