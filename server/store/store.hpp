#pragma once

#include <bitset>
#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/batch.hpp"
#include "api/job_filter.hpp"
#include "api/problem.hpp"
#include "server/store/news.hpp"
#include "server/store/rules.hpp"

namespace weir {

// What a change expects to find, so that a late one cannot overwrite a newer one. A live job must also
// still belong to this node.
struct Guard {
  Stage stage = Stage::queued;
  int attempt = 0;

  static Guard of(const Job& job) { return {job.stage(), job.attempt}; }
};

struct IdempotencyKey {
  std::string key;
  std::string body_digest;
};

// A change that is in no hurry may stay a few milliseconds for another's commit, and so save a sync.
enum class Haste { at_once, soon };

struct Change {
  enum class Kind { insert, update, remove };

  Kind kind = Kind::update;
  JobPtr job;      // An update never changes the payload, which need not be loaded.
  Guard expected;  // For an update or a removal.
  std::shared_ptr<const IdempotencyKey> idempotency;  // For an insert. A key that is taken is a conflict.
  Haste haste = Haste::at_once;
};

enum class Applied { committed, conflict, unavailable };
using Done = std::function<void(Applied)>;

// What a write does while the disk is full or the database is away. Once the store is broken or this node
// is evicted, every write is unavailable.
enum class IfDown { refuse, wait };

struct Claim {
  std::vector<std::string> handlers;  // One that has limits must be alone.
  std::size_t limit = 0;
  Rank before = kLastRank;
  std::size_t payload_budget = 0;  // Jobs past this many bytes come without their payloads.
  // No ready job is more urgent than this. It spares PostgreSQL the index entries of jobs that have left.
  Rank from{Priority::high, 0};
};

struct Claimed {
  std::vector<JobPtr> jobs;  // The most urgent first.
  // These two are for a handler with a rate.
  std::optional<Time> first_turn;  // No job may start before it, and they must keep the rate's gap.
  std::optional<Time> retry_at;    // No job may be claimed until then.
};

// A small batch is stored in one step. A large one is staged in parts that nobody sees, until the last seals
// it. Then the same steps are taken again, and each releases its part into jobs.
struct BatchStep {
  BatchView batch;
  std::int64_t last_key = 0;  // The batch's jobs have the keys between its own and this.
  std::vector<JobPtr> jobs;   // Parents before their children.
  bool is_first = true;
  bool is_last = true;
  bool is_release = false;  // It is a conflict if the part has been released already.
  // For the last step. A key that is taken is a conflict.
  std::shared_ptr<const IdempotencyKey> idempotency;
  std::vector<JobId> job_ids;  // What a repeat is told.

  bool makes_jobs() const { return is_release || (is_first && is_last); }
};

struct OutputPlace {
  std::int64_t job = 0;
  int attempt = 0;
  Stream stream = Stream::out;
  std::int64_t position = 0;
};

struct OutputPage {
  JobPtr job;  // Its summary at the same moment. Null if there is no such job.
  std::string bytes;
};

// One time of a schedule.
struct Firing {
  std::string schedule;
  std::optional<Time> time;  // Not set for a run by hand.
  Time through;              // The later times up to this one are dealt with too.
  JobPtr job;                // Null to pass over the time.
  bool skip_overlap = false;
  std::shared_ptr<const IdempotencyKey> idempotency;  // If it is taken, another node has fired.
};

enum class Fired { started, passed_over, overlapped, by_another_node };

using StateSet = std::bitset<kJobStateNames.size()>;

struct ListQuery {
  JobFilter filter;
  StateSet states = StateSet().set();  // Narrows the filter.
  std::int64_t after_key = 0;
  std::int64_t before_key = std::numeric_limits<std::int64_t>::max();
  bool oldest_first = false;
  std::size_t limit = 100;
  Detail detail = Detail::summary;
};

// A page ends early once its jobs reach this size.
constexpr std::size_t kPageBytes = std::size_t{8} << 20U;

struct Page {
  std::vector<JobPtr> jobs;
  std::optional<std::int64_t> last_key;  // Set if there are more.
};

enum class Submitted { job, batch };

struct Repeat {
  JobId id;
  std::string body_digest;
  std::vector<JobId> job_ids;  // Of a batch.
};

struct DueJobs {
  std::vector<JobPtr> jobs;
  std::optional<Time> next;  // When the first scheduled job that is not in `jobs` is due.
};

// What a starting server finds.
struct Opening {
  Census census;
  std::vector<JobPtr> interrupted;  // The attempts that a crash cut off, as they now stand.
  std::vector<std::string> paused_pools;
};

// Runs a function on the thread that owns the store's callbacks.
using Post = std::function<void(std::function<void()>)>;

// Where jobs are kept. Calls return at once, and their callbacks run through the store's Post.
// Writes take effect, and call back, in the order of their calls, and only once they are synced to disk.
// The exceptions are claim() and pulse(), which may also see the writes that were called just after them.
// Reads see every write that has called back, and never wait for a write.
class Store {
 public:
  virtual ~Store() = default;

  // These two block, and are called before any other. They throw if the store cannot be read.
  // `on_news` hears of each commit before the callbacks of its writes run.
  virtual Opening open(Rules rules, std::function<void(const News&)> on_news) = 0;
  // The stored token. If there is none yet, `fresh` becomes it.
  virtual std::string keep_token(const std::string& fresh) = 0;

  virtual void set_rules(Rules rules) = 0;

  // Ids with rising keys and nothing of this node's between them. Safe from any thread.
  virtual JobId make_id(Time time) = 0;
  virtual std::vector<JobId> make_ids(Time time, std::size_t count) = 0;

  // Commits the change, with all that follows from it, or nothing.
  virtual void apply(Change change, IfDown if_down, Done done) = 0;

  // Calls back after every write so far, or sooner if the store is down.
  virtual void sync(std::function<void()> done) = 0;

  // Marks the handlers' most urgent ready jobs as claimed, as far as their limits allow.
  virtual void claim(Claim claim, Callback<Claimed> done) = 0;

  virtual void append_output(OutputPlace place, std::string bytes, Done done) = 0;

  virtual void add_to_batch(BatchStep step, Done done) = 0;
  // Releases a sealed batch's next part, for a caller that does not have its jobs. Says whether more remain.
  virtual void release_batch(std::int64_t key, Callback<bool> done) = 0;
  // Leaves a batch to the deferred work, which releases it if it is sealed and otherwise discards it.
  virtual void abandon_batch(std::int64_t key) = 0;

  // Gives the latest time that the schedule has dealt with. If `definition` is new, that is `time`.
  virtual void open_schedule(std::string name, std::string definition, Time time, Callback<Time> done) = 0;
  virtual void fire(Firing firing, Callback<Fired> done) = 0;

  virtual void set_paused(std::string pool, bool paused, Done done) = 0;

  // One small step of what earlier commits left to do. The news says whether more remains.
  virtual void do_deferred_work(std::function<void()> done) = 0;

  // One small step of removing the jobs that finished before `cutoff`, oldest first, and then of removing
  // later ones while the store is larger than `max_size`. Says whether more remain.
  virtual void prune(Time cutoff, std::optional<std::uint64_t> max_size, std::function<void(bool)> done) = 0;

  // Gives null if there is no such job.
  virtual void get(JobId id, Detail detail, Callback<JobPtr> done) = 0;
  virtual void list(ListQuery query, Callback<Page> done) = 0;
  // The first of the ids that no job has.
  virtual void find_missing(std::vector<JobId> ids, Callback<std::optional<JobId>> done) = 0;
  virtual void find_repeat(Submitted kind, std::string idempotency_key,
                           Callback<std::optional<Repeat>> done) = 0;
  virtual void find_due(Time time, std::size_t limit, Callback<DueJobs> done) = 0;
  virtual void get_batch(JobId id, Callback<std::optional<BatchView>> done) = 0;
  // Newest first.
  virtual void list_batches(std::int64_t before_key, std::size_t limit,
                            Callback<std::vector<BatchView>> done) = 0;
  // The next bytes from a place where an earlier page ended. None if there are no more for now.
  virtual void read_output(JobId id, OutputPlace place, Callback<OutputPage> done) = 0;

  // This server's name among those that share the store. Empty if the store is its alone, and then the
  // next three are never needed.
  virtual const std::string& node() const = 0;
  bool is_shared() const { return !node().empty(); }

  // Renews this node's lease when that is due, so it must be called often.
  virtual void pulse(std::vector<std::int64_t> watched_keys, Callback<Pulse> done) = 0;
  // Asks the node that has the job to cancel it.
  virtual void request_cancel(CancelRequest request) = 0;
  // After an eviction, once this node has no live job left.
  virtual void rejoin() = 0;

  enum class Health {
    good,
    low_on_space,  // New jobs are refused, so that the accepted ones can finish.
    full,          // Writes are waiting for space.
    away,          // Writes are waiting for the database.
    evicted,       // This node's lease ran out, and others have taken its jobs. Lasts until rejoin().
    broken,        // A write failed in a way that leaves the disk's state unknown. Lasts until a restart.
  };

  // These two are safe from any thread.
  virtual Health health() const = 0;
  // False once other nodes may take this one's jobs, whether or not they have.
  virtual bool holds_lease() const = 0;
};

// The 503 that tells a client about a store that is not in good health.
Problem store_problem(Store::Health health);

}  // namespace weir
