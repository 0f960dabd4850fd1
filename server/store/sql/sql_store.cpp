#include "server/store/sql/sql_store.hpp"

#include "server/log/log.hpp"
#include "server/store/sql/batches.hpp"
#include "server/store/sql/claims.hpp"
#include "server/store/sql/deferred_work.hpp"
#include "server/store/sql/handler_rules.hpp"
#include "server/store/sql/job_reads.hpp"
#include "server/store/sql/limits.hpp"
#include "server/store/sql/output.hpp"
#include "server/store/sql/pruning.hpp"
#include "server/store/sql/readers.hpp"
#include "server/store/sql/recovery.hpp"
#include "server/store/sql/schedules.hpp"
#include "server/store/sql/writes.hpp"

namespace weir::sql {
namespace {

using Needs = Write::Needs;

// Each can hold many megabytes until its callback has run.
constexpr std::size_t kLargeReadsAtOnce = 2;

constexpr std::size_t kGuessedPayloadSize = std::size_t{128} << 10U;

Texts paused_pools(Database& database) { return database.query("SELECT name FROM paused_pools").texts(); }

std::int64_t highest_key(Database& database) {
  return std::max(database.integer("SELECT max(key) FROM jobs"),
                  database.integer("SELECT last_key FROM batches ORDER BY key DESC LIMIT 1"));
}

Keys finished_among(Database& database, const Keys& keys) {
  if (keys.empty()) return {};
  static const std::string kSql = R"(SELECT value FROM EACH(?) AS watched
    WHERE NOT EXISTS (SELECT 1 FROM batches WHERE batches.key = watched.value AND finished_at IS NULL)
      AND NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.key = watched.value AND NOT )" +
                                  kIsFinished + ")";
  return database.query(kSql.c_str()).bind(keys).keys();
}

class SqlStore final : public Store {
 public:
  SqlStore(std::unique_ptr<Backend> backend, Post post, metrics::Registry& registry)
      : backend_(std::move(backend)),
        node_name_(backend_->node_name()),
        post_(std::move(post)),
        writer_(*backend_, post_, registry),
        large_reads_(*backend_, kLargeReadsAtOnce),
        small_reads_(*backend_, SIZE_MAX) {}

  Opening open(Rules rules, std::function<void(const News&)> on_news) override {
    Opening opening;
    writer_.rules = rules_ = std::move(rules);
    writer_.run_now([&](Transaction& transaction) {
      record_rules(transaction.database, writer_.rules);
      backend_->ids.continue_after(highest_key(transaction.database));
      if (!is_shared()) opening.interrupted = recover(transaction, transaction.node);
      transaction.settle();
      opening.census = backend_->take_census();
      opening.paused_pools = paused_pools(transaction.database);
    });
    writer_.start(std::move(on_news));
    return opening;
  }

  std::string keep_token(const std::string& fresh) override {
    std::string token;
    writer_.run_now([&](Transaction& transaction) {
      transaction.database.query("INSERT INTO settings VALUES ('token', ?) ON CONFLICT DO NOTHING")
          .bind(fresh)
          .run();
      token = find_token(transaction.database).value();
    });
    return token;
  }

  void set_rules(Rules rules) override {
    rules_ = rules;
    command({}, nullptr, [this, rules = std::move(rules)](Transaction& transaction) {
      writer_.rules = rules;
      record_rules(transaction.database, rules);
      transaction.flush();
      apply_key_limits(transaction);
    });
  }

  JobId make_id(Time time) override { return backend_->ids.make(time); }
  std::vector<JobId> make_ids(Time time, std::size_t count) override {
    return backend_->ids.make(time, count);
  }

  void apply(Change change, IfDown if_down, Done done) override {
    const std::size_t bytes = bytes_to_write(*change.job);
    writer_.add(std::make_unique<ChangeWrite>(std::move(change), bytes, if_down, std::move(done)));
  }

  void sync(std::function<void()> done) override {
    command(
        {Access::read, IfDown::refuse}, [done = std::move(done)](Applied /*applied*/) { done(); },
        [](Transaction& /*transaction*/) {});
  }

  void claim(Claim claim, Callback<Claimed> done) override {
    const bool has_limits = rules_.at(claim.handlers.front()).limits.any();
    write<Claimed>(
        {.access = has_limits ? Access::exclusive : Access::concurrent, .runs_last = true}, std::move(done),
        [claim = std::move(claim)](Transaction& transaction) { return claim_jobs(transaction, claim); });
  }

  void append_output(OutputPlace place, std::string bytes, Done done) override {
    const Needs needs{Access::concurrent, IfDown::wait, bytes.size()};
    command(needs, std::move(done), [place, bytes = std::move(bytes)](Transaction& transaction) {
      sql::append_output(transaction.database, place, bytes);
    });
  }

  void add_to_batch(BatchStep step, Done done) override {
    writer_.add(std::make_unique<BatchWrite>(std::move(step), std::move(done)));
  }

  void release_batch(std::int64_t key, Callback<bool> done) override {
    write<bool>({.if_down = IfDown::refuse}, std::move(done),
                [key](Transaction& transaction) { return finish_batch(transaction, key); });
  }

  void abandon_batch(std::int64_t key) override {
    command({}, nullptr, [key](Transaction& transaction) { sql::abandon_batch(transaction, key); });
  }

  void open_schedule(std::string name, std::string definition, Time time, Callback<Time> done) override {
    write<Time>({}, std::move(done),
                [name = std::move(name), definition = std::move(definition), time](Transaction& transaction) {
                  return sql::open_schedule(transaction.database, name, definition, time);
                });
  }

  void fire(Firing firing, Callback<Fired> done) override {
    write<Fired>(
        {.if_down = IfDown::refuse}, std::move(done),
        [firing = std::move(firing)](Transaction& transaction) { return sql::fire(transaction, firing); });
  }

  void set_paused(std::string pool, bool paused, Done done) override {
    command({.if_down = IfDown::refuse}, std::move(done),
            [pool = std::move(pool), paused](Transaction& transaction) {
              transaction.database
                  .query(paused ? "INSERT INTO paused_pools VALUES (?) ON CONFLICT DO NOTHING"
                                : "DELETE FROM paused_pools WHERE name = ?")
                  .bind(pool)
                  .run();
            });
  }

  void do_deferred_work(std::function<void()> done) override {
    command(
        {}, [done = std::move(done)](Applied /*applied*/) { done(); },
        [this](Transaction& transaction) {
          for (const std::int64_t node : backend_->evict_dead_nodes()) recover(transaction, node);
          sql::do_deferred_work(transaction);
        });
  }

  // A step makes the other nodes wait, so it is taken only if there is something to remove.
  void prune(Time cutoff, std::optional<std::uint64_t> max_size, std::function<void(bool)> done) override {
    if (max_size) return take_pruning_step(cutoff, max_size, std::move(done));
    const Callback<bool> step_if_due = [=, this](const Result<bool>& result) {
      const bool* is_due = std::get_if<bool>(&result);
      is_due && *is_due ? take_pruning_step(cutoff, max_size, done) : done(false);
    };
    write<bool>({Access::read, IfDown::refuse, 0, true}, step_if_due,
                [cutoff](Transaction& transaction) { return is_pruning_due(transaction.database, cutoff); });
  }

  void get(JobId id, Detail detail, Callback<JobPtr> done) override {
    const auto whole = [=, this](Database& database) {
      return get_job(database, backend_->node(), id, detail);
    };
    using Small = std::optional<JobPtr>;
    read<Small>(
        small_reads_,
        and_then<Small>(std::move(done),
                        [=, this](Small job, Callback<JobPtr> answer) {
                          job ? answer(std::move(*job)) : read(large_reads_, std::move(answer), whole);
                        }),
        [=](Database& database) {
          return detail == Detail::full && has_large_values(database, id.key) ? Small() : whole(database);
        });
  }

  void list(ListQuery query, Callback<Page> done) override {
    read(large_reads_, std::move(done), [this, query = std::move(query)](Database& database) {
      return list_jobs(database, backend_->node(), query);
    });
  }

  void find_missing(std::vector<JobId> ids, Callback<std::optional<JobId>> done) override {
    read(small_reads_, std::move(done),
         [ids = std::move(ids)](Database& database) { return sql::find_missing(database, ids); });
  }

  void find_repeat(Submitted kind, std::string idempotency_key,
                   Callback<std::optional<Repeat>> done) override {
    read(small_reads_, std::move(done), [kind, key = std::move(idempotency_key)](Database& database) {
      return kind == Submitted::job ? find_job_repeat(database, key) : find_batch_repeat(database, key);
    });
  }

  void find_due(Time time, std::size_t limit, Callback<DueJobs> done) override {
    read(small_reads_, std::move(done),
         [=, this](Database& database) { return sql::find_due(database, backend_->node(), time, limit); });
  }

  void get_batch(JobId id, Callback<std::optional<BatchView>> done) override {
    read(small_reads_, std::move(done), [id](Database& database) { return sql::get_batch(database, id); });
  }

  void list_batches(std::int64_t before_key, std::size_t limit,
                    Callback<std::vector<BatchView>> done) override {
    read(small_reads_, std::move(done),
         [=](Database& database) { return sql::list_batches(database, before_key, limit); });
  }

  void read_output(JobId id, OutputPlace place, Callback<OutputPage> done) override {
    read(large_reads_, std::move(done), [=, this](Database& database) {
      OutputPage page{get_job(database, backend_->node(), id, Detail::summary)};
      if (page.job) page.bytes = sql::read_output(database, place);
      return page;
    });
  }

  const std::string& node() const override { return node_name_; }

  void pulse(std::vector<std::int64_t> watched_keys, Callback<Pulse> done) override {
    write<Pulse>({Access::read, IfDown::refuse, 0, true}, std::move(done),
                 [this, watched = std::move(watched_keys)](Transaction& transaction) {
                   Database& database = transaction.database;
                   // Keys then follow the order of submission even if the nodes' clocks differ.
                   backend_->ids.continue_after(highest_key(database));
                   Pulse pulse{.census = backend_->take_census(),
                               .earliest_due = sql::find_due(database, transaction.node, Time::min(), 0).next,
                               .paused_pools = paused_pools(database),
                               .finished = finished_among(database, watched),
                               .has_deferred_work = has_deferred_work(database)};
                   backend_->add_to(pulse);
                   return pulse;
                 });
  }

  void request_cancel(CancelRequest request) override {
    command({Access::concurrent, IfDown::refuse}, nullptr,
            [this, request](Transaction& /*transaction*/) { backend_->request_cancel(request); });
  }

  void rejoin() override { backend_->rejoin(); }
  Health health() const override { return backend_->health(); }
  bool holds_lease() const override { return backend_->holds_lease(); }

 private:
  // A follow-up job repeats the payload, whose size a summary does not tell.
  std::size_t bytes_to_write(const Job& job) const {
    if (job.payload || !is_final(job.state)) return estimated_json_size(job);
    const auto rules = rules_.find(job.handler);
    const bool may_follow_up =
        !job.on_finish.empty() || rules == rules_.end() || !rules->second.on_finish.empty();
    return estimated_json_size(job) + (may_follow_up ? kGuessedPayloadSize : 0);
  }

  void take_pruning_step(Time cutoff, std::optional<std::uint64_t> max_size, std::function<void(bool)> done) {
    writer_.add(std::make_unique<WriteOf<bool>>(
        Needs{.if_down = IfDown::refuse, .runs_last = true},
        [=, this](Transaction& transaction) {
          const std::int64_t excess =
              max_size ? backend_->used_bytes() - static_cast<std::int64_t>(*max_size) : 0;
          return pruner_.step(transaction.database, cutoff, excess);
        },
        [done = std::move(done)](std::optional<bool> more) { done(more.value_or(false)); }));
  }

  template <typename T>
  void write(const Needs& needs, Callback<T> done, std::function<T(Transaction&)> work) {
    writer_.add(std::make_unique<WriteOf<T>>(
        needs, std::move(work), [this, done = std::move(done)](std::optional<T> value) {
          value ? done(std::move(*value)) : done(store_problem(health()));
        }));
  }

  // A write that gives nothing back. `done` may be empty.
  void command(const Needs& needs, Done done, std::function<void(Transaction&)> work) {
    writer_.add(std::make_unique<WriteOf<bool>>(
        needs,
        [work = std::move(work)](Transaction& transaction) {
          work(transaction);
          return true;
        },
        [done = std::move(done)](std::optional<bool> committed) {
          if (done) done(committed ? Applied::committed : Applied::unavailable);
        }));
  }

  template <typename T, typename Work>
  void read(Readers& readers, Callback<T> done, Work work) {
    readers.add([this, done = std::move(done), work = std::move(work)](Database& database,
                                                                       Readers::Turn turn) mutable {
      Result<T> result = store_problem(Health::away);
      try {
        if (health() != Health::away) database.read([&] { result = work(database); });
      } catch (const std::exception& error) {
        log::error("the store could not read", {{"cause", error.what()}});
        result = Problem(Status::unavailable, "the store could not read; the server's log has the cause");
      }
      post_([done = std::move(done), result = std::move(result), turn = std::move(turn)]() mutable {
        done(std::move(result));
      });
    });
  }

  const std::unique_ptr<Backend> backend_;
  const std::string node_name_;
  const Post post_;
  Rules rules_;     // The callers' copy. The writer has its own.
  Pruning pruner_;  // On the writer.
  Writer writer_;
  Readers large_reads_;
  Readers small_reads_;  // Hands reads to the other, so it ends first.
};

}  // namespace

std::unique_ptr<Store> make_store(std::unique_ptr<Backend> backend, Post post, metrics::Registry& registry) {
  return std::make_unique<SqlStore>(std::move(backend), std::move(post), registry);
}

std::optional<std::string> find_token(Database& database) {
  Query row = database.query("SELECT value FROM settings WHERE name = 'token'");
  return row.step() ? std::optional(std::string(row.text())) : std::nullopt;
}

}  // namespace weir::sql
