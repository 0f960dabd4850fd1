#include "server/store/postgres/node_backend.hpp"

#include "server/log/log.hpp"
#include "server/store/postgres/format.hpp"
#include "server/store/sql/sql_store.hpp"

namespace weir::postgres {
namespace {

using namespace std::chrono_literals;
using Health = Store::Health;
using sql::Access;

constexpr int kRenewalsPerLease = 5;
constexpr Duration kLongestLockWait = 2s;
constexpr Duration kLeastPatience = 5s;
constexpr Duration kPatienceOfReads = 30s;
constexpr Duration kPatienceOfMigrations = 1h;
constexpr auto kMeasureEvery = 5s;

constexpr std::string_view kDeadlock = "40P01";
constexpr std::string_view kLockTimeout = "55P03";

std::string interval(Duration duration) {
  return "interval '" + std::to_string(duration.count()) + " microseconds'";
}

// How long a transaction waits for a lock before it looks for a stalled one.
Duration lock_wait(Duration lease) { return std::min(lease / kRenewalsPerLease, kLongestLockWait); }

}  // namespace

NodeBackend::NodeBackend(StoreOptions options, metrics::Registry& registry)
    : options_(std::move(options)),
      stored_bytes_(registry.count(sql::kStoredBytes)),
      database_(options_.url, kPatienceOfMigrations) {
  registry.count(sql::kStoreInfo, {{"store", "postgres"}}).set(1);
  is_connection_new_ = true;
  connect();
  while (node_ == 0) {
    try {
      join();
    } catch (const Error& error) {
      if (error.sql_state != kLockTimeout || !note_failure(error)) throw;
    }
  }
  // This leaves time to replace a connection that has fallen silent, and still keep the lease.
  database_.patience = std::max(options_.lease / 2, kLeastPatience);
  stored_bytes_.set(used_bytes());
}

NodeBackend::~NodeBackend() {
  try {
    database_.patience = 1s;
    database_.query("UPDATE nodes SET lease_until = '-infinity' WHERE id = ?").bind(node()).run();
  } catch (const std::exception& error) {
    log::warn("could not end the lease, so it will run out by itself", {{"cause", error.what()}});
  }
}

std::unique_ptr<sql::Database> NodeBackend::connect_reader() {
  return std::make_unique<Connection>(options_.url, kPatienceOfReads);
}

void NodeBackend::connect() {
  if (database_.connect()) {
    is_connection_new_ = true;
    in_touch_since_ = Clock::now();
  }
  if (!is_connection_new_) return;
  const auto wait = std::chrono::ceil<std::chrono::milliseconds>(lock_wait(options_.lease));
  database_.execute("SET lock_timeout = " + std::to_string(wait.count()));
}

void NodeBackend::join() {
  begin_and_migrate(database_);
  // A new node cannot know whether the others have just been through an outage.
  began_ = in_touch_since_ = Clock::now();
  sql::Query row = database_.composed_query(R"(
    INSERT INTO nodes (slot, name, lease, lease_until, last_commit)
    SELECT free, ?1, ?3, )" + lease_from_now() +
                                            R"(, 0 FROM generate_series(0, ?2 - 1) AS free
    WHERE NOT EXISTS (SELECT 1 FROM nodes WHERE slot = free) LIMIT 1 RETURNING id, slot)");
  if (!row.bind(options_.node_name, sql::kSlots, options_.lease.count()).step()) {
    throw std::runtime_error("it already has " + std::to_string(sql::kSlots) + " nodes");
  }
  const std::int64_t id = row.integer();
  slot_ = row.integer();
  database_.execute("COMMIT");
  node_ = id;
  ids.use_slot(slot_);
  note_renewal();
}

std::string NodeBackend::lease_from_now() const { return "clock_timestamp() + " + interval(options_.lease); }

Access NodeBackend::begin(Access needed) {
  connect();
  began_ = Clock::now();
  const bool renews = health_ != Health::good || began_ >= renewed_ + options_.lease / kRenewalsPerLease;
  access_ = renews ? std::max(needed, Access::concurrent) : needed;
  std::string script = "BEGIN ISOLATION LEVEL READ COMMITTED";
  if (access_ != Access::read) {
    script += std::string("; SELECT pg_advisory_xact_lock") +
              (access_ == Access::exclusive ? "(" : "_shared(") + std::string(kWriteLock) +
              "); UPDATE nodes SET lease_until = " + lease_from_now() +
              ", last_commit = " + std::to_string(++commits_) + " WHERE id = " + std::to_string(node_);
  }
  if (database_.begin(script) == 0 && access_ != Access::read) {
    note_eviction();
    throw Error("this node was evicted");
  }
  // Whatever kept this node from renewing may have kept the others from it too.
  if (Clock::now() > renewed_ + options_.lease / 2) in_touch_since_ = Clock::now();
  return access_;
}

bool NodeBackend::commit() {
  try {
    database_.execute("COMMIT");
  } catch (const Error& error) {
    if (access_ == Access::read || database_.is_connected()) throw;
    throw sql::CommitInDoubt(error.what());
  }
  if (access_ == Access::read) return false;
  note_renewal();
  return true;
}

// The row's lock makes this wait until the old connection's transaction has ended one way or the other.
bool NodeBackend::was_committed() {
  connect();
  sql::Query row = database_.query("SELECT last_commit FROM nodes WHERE id = ? FOR UPDATE");
  if (row.bind(node()).step()) return row.integer() == commits_;
  note_eviction();
  return false;
}

// The lease here starts before the database's and is a little shorter, which leaves time to end the work.
void NodeBackend::note_renewal() {
  renewed_ = began_;
  is_connection_new_ = false;
  lease_until_ = began_ + options_.lease - options_.lease / 10;
  if (options_.on_lease) options_.on_lease(lease_until_);
  if (health_.exchange(Health::good) != Health::good)
    log::info("the database is available again; accepting jobs");
}

void NodeBackend::note_eviction() {
  may_rejoin_ = has_failed_to_rejoin_ = false;
  health_ = Health::evicted;
  log::error("this node's lease ran out, and other nodes have taken its jobs");
}

bool NodeBackend::note_failure(const std::exception& error) {
  database_.roll_back();
  const auto* answer = dynamic_cast<const Error*>(&error);
  if (answer && answer->sql_state == kLockTimeout) end_stalled_transactions();
  if (health_ == Health::evicted) {
    if (may_rejoin_ && !std::exchange(has_failed_to_rejoin_, true))
      log::error("could not rejoin yet", {{"cause", error.what()}});
    return false;
  }
  // The writer must also answer its callers, so it does not go on trying past the lease.
  const bool lost_a_race = answer && (answer->sql_state == kLockTimeout || answer->sql_state == kDeadlock);
  const bool lost_an_old_connection = !database_.is_connected() && !is_connection_new_;
  is_connection_new_ |= lost_an_old_connection;
  if ((lost_a_race || lost_an_old_connection) && (node_ == 0 || holds_lease())) return true;
  if (health_.exchange(Health::away) != Health::away) {
    log::error("the database is unavailable; refusing new jobs", {{"cause", error.what()}});
  }
  return false;
}

// A node that freezes, or is cut off, inside a transaction would hold up all the others.
void NodeBackend::end_stalled_transactions() {
  try {
    database_.execute(R"(
      SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
      WHERE locktype = 'advisory' AND granted AND datname = current_database() AND objid = )" +
                      std::string(kWriteLock) +
                      " AND wait_event_type = 'Client' AND state_change < clock_timestamp() - " +
                      interval(lock_wait(options_.lease) / 2));
  } catch (const Error& error) {
    log::warn("could not end another node's stalled transaction", {{"cause", error.what()}});
  }
}

void NodeBackend::maintain(std::size_t /*bytes_written*/, bool /*writes_are_waiting*/) {
  if (health_ == Health::evicted && may_rejoin_) {
    connect();
    join();
  }
  if (health_ != Health::good || Clock::now() < next_measurement_) return;
  next_measurement_ = Clock::now() + kMeasureEvery;
  stored_bytes_.set(used_bytes());
  // Every pulse reads all the counts.
  database_.query("DELETE FROM counts WHERE slot = ? AND jobs = 0").bind(slot_).run();
}

std::int64_t NodeBackend::used_bytes() {
  return database_.integer(R"(SELECT CAST(sum(pg_total_relation_size(oid)) AS INTEGER) FROM pg_class
                              WHERE relnamespace = CAST('weir' AS regnamespace) AND relkind = 'r')");
}

// The writer may be waiting for an answer that will never come.
Health NodeBackend::health() const {
  const Health health = health_;
  return health == Health::good && !holds_lease() ? Health::away : health;
}

Census NodeBackend::take_census() {
  Census census;
  sql::Query row = database_.query(
      "SELECT handler, stage, CAST(sum(jobs) AS INTEGER) FROM counts GROUP BY 1, 2 HAVING sum(jobs) <> 0");
  while (row.step()) {
    Tally& tally = census[std::string(row.text())];
    const Stage stage = row.stage();
    tally[stage] = row.integer();
  }
  return census;
}

void NodeBackend::record(const News& news) {
  sql::Texts handlers;
  sql::Keys stages;
  sql::Keys changes;
  for (const auto& [handler, of_handler] : news.handlers) {
    for (std::size_t number = 0; number < kStageCount; ++number) {
      const auto stage = static_cast<Stage>(number);
      if (of_handler.change[stage] == 0 || is_final(state_of(stage))) continue;
      handlers.push_back(handler);
      stages.push_back(static_cast<std::int64_t>(stage));
      changes.push_back(of_handler.change[stage]);
    }
  }
  if (handlers.empty()) return;
  database_
      .query(R"(INSERT INTO counts SELECT ?, * FROM unnest(?, ?, ?)
                ON CONFLICT (slot, handler, stage) DO UPDATE SET jobs = counts.jobs + excluded.jobs)")
      .bind(slot_, handlers, stages, changes)
      .run();
}

void NodeBackend::request_cancel(const CancelRequest& request) {
  database_
      .query(
          "INSERT INTO cancel_requests SELECT node, key, secret, ? FROM jobs WHERE key = ? AND node <> 0 ON "
          "CONFLICT DO NOTHING")
      .bind(request.unless_started, request.id.key)
      .run();
}

void NodeBackend::add_to(Pulse& pulse) {
  // Whoever locks a row must hold the write lock, by which a stalled transaction is found. It is only taken
  // here if there is a row.
  static const std::string kTakeRequests =
      "DELETE FROM cancel_requests WHERE node = ? AND pg_advisory_xact_lock_shared(" +
      std::string(kWriteLock) + ") IS NOT NULL RETURNING job, secret, unless_started";
  sql::Query request = database_.query(kTakeRequests.c_str());
  for (request.bind(node()); request.step();)
    pulse.cancel_requests.push_back({request.id(), request.integer() != 0});
  sql::Query others =
      database_.query("SELECT count(*) FROM nodes WHERE id <> ? AND lease_until > clock_timestamp()");
  others.bind(node()).step();
  pulse.other_nodes = others.integer();
  pulse.has_deferred_work |= dead_nodes().step();
}

// After an outage every lease has run out, so each node gets a whole lease to come back. Both clocks are read
// as of the transaction's start, since the database may have stood still after that.
sql::Query NodeBackend::dead_nodes() {
  sql::Query rows = database_.query(R"(
    SELECT id, name, isfinite(lease_until) FROM nodes
    WHERE id <> ? AND (lease_until = '-infinity' OR (lease_until < now() AND lease <= ?)))");
  rows.bind(node(), std::chrono::floor<Duration>(began_ - in_touch_since_).count());
  return rows;
}

sql::Keys NodeBackend::evict_dead_nodes() {
  sql::Keys dead;
  for (sql::Query row = dead_nodes(); row.step();) {
    dead.push_back(row.integer());
    const std::string_view name = row.text();
    if (row.integer() != 0) log::warn("a node's lease has run out; taking over its jobs", {{"node", name}});
  }
  if (dead.empty()) return dead;
  database_.query("DELETE FROM nodes WHERE id IN EACH(?)").bind(dead).run();
  database_.query("DELETE FROM cancel_requests WHERE node IN EACH(?)").bind(dead).run();
  return dead;
}

}  // namespace weir::postgres
