#include "server/store/sql/dependencies.hpp"

namespace weir::sql {
namespace {

// What a parent costs beyond its children, in children.
constexpr std::size_t kCostOfAParent = 1;

// Nothing if the parent has succeeded or still may.
std::optional<event::ParentFailed> failure_of(JobId parent, std::optional<std::int64_t> stage) {
  const auto state = stage ? std::optional(state_of(static_cast<Stage>(*stage))) : std::nullopt;
  const char* fate = !state                         ? " no longer exists"
                     : state == JobState::failed    ? " failed"
                     : state == JobState::cancelled ? " was cancelled"
                                                    : nullptr;
  if (!fate) return std::nullopt;
  return event::ParentFailed{"its parent " + parent.text() + fate};
}

void apply_event(Transaction& transaction, const Job& job, const Event& event) {
  if (auto after = next(job, event, transaction.time))
    transaction.update(job, std::make_shared<Job>(std::move(*after)));
}

void apply_event(Transaction& transaction, const Keys& keys, const Event& event) {
  for (const auto& job : read_jobs(transaction.database, transaction.node, keys))
    apply_event(transaction, *job, event);
}

struct FinishedParent {
  JobId id;
  std::optional<std::int64_t> stage;
  std::int64_t told_until = 0;
  // Of those still to be told.
  std::optional<std::int64_t> first_child;
  bool has_second_child = false;
};

std::vector<FinishedParent> oldest_finished_parents(Database& database, std::size_t limit) {
  static const std::string kChild = R"((SELECT child FROM dependencies
    WHERE dependencies.parent {|+ 0} = finished.parent AND child {|+ 0} > told_until ORDER BY child {|+ 0} LIMIT 1)";
  static const std::string kSql =
      "SELECT parent, secret, stage, told_until, " + kChild + "), " + kChild +
      " OFFSET 1) FROM finished_parents AS finished LEFT JOIN jobs ON key = parent ORDER BY parent LIMIT ?";
  Query row = database.query(kSql.c_str());
  std::vector<FinishedParent> parents;
  for (row.bind(limit); row.step();) {
    parents.push_back({row.id(), row.optional_integer(), row.integer(), row.optional_integer(),
                       row.optional_integer().has_value()});
  }
  return parents;
}

// The parents in a chain or a fan-in need no statement of their own.
Keys next_children(Database& database, const FinishedParent& parent, std::size_t limit) {
  if (!parent.has_second_child) return parent.first_child ? Keys{*parent.first_child} : Keys();
  return database
      .query(R"(SELECT child FROM dependencies WHERE parent {|+ 0} = ? AND child {|+ 0} > ?
                ORDER BY child {|+ 0} LIMIT ?)")
      .bind(parent.id.key, parent.told_until, limit)
      .keys();
}

void free_those_without_unmet_parents(Transaction& transaction, const Keys& children) {
  const Keys free = transaction.database
                        .query(R"(SELECT value FROM EACH(?) AS children WHERE NOT EXISTS (
                                    SELECT 1 FROM dependencies {INDEXED BY dependencies_unmet|}
                                    WHERE {|0 +} child = children.value AND met = 0))")
                        .bind(children)
                        .keys();
  apply_event(transaction, free, event::ParentsSucceeded{});
}

}  // namespace

void check_parents(Transaction& transaction, const std::vector<JobPtr>& children) {
  Database& database = transaction.database;
  Keys keys;
  for (const JobPtr& child : children) keys.push_back(child->id.key);
  database
      .query(R"(UPDATE dependencies SET met = 1
                WHERE {|0 +} child IN EACH(?) AND met = 0 AND (SELECT stage FROM jobs WHERE key = parent) = ?)")
      .bind(keys, Stage::succeeded)
      .run();

  std::map<std::int64_t, std::optional<event::ParentFailed>> unmet;
  Query row =
      database.query(R"(SELECT child, parent, parent_secret, (SELECT stage FROM jobs WHERE key = parent)
                                FROM dependencies WHERE {|0 +} child IN EACH(?) AND met = 0)");
  for (row.bind(keys); row.step();) {
    auto& failure = unmet[row.integer()];
    const JobId parent = row.id();
    if (!failure) failure = failure_of(parent, row.optional_integer());
  }
  for (const JobPtr& child : children) {
    const auto found = unmet.find(child->id.key);
    if (found == unmet.end()) {
      apply_event(transaction, *child, event::ParentsSucceeded{});
    } else if (found->second) {
      apply_event(transaction, *child, *found->second);
    }
  }
}

void let_parents_go(Database& database, const Keys& children) {
  if (children.empty()) return;
  // They were kept past their time, so any earlier time will do.
  static const std::string kSql = R"(UPDATE jobs SET prunable_at = created_at
    WHERE key IN (SELECT parent FROM dependencies WHERE child IN EACH(?)) AND prunable_at IS NULL AND )" +
                                  kIsFinished;
  database.query(kSql.c_str()).bind(children).run();
}

bool note_finished_parents(Database& database, const std::vector<JobPtr>& finished) {
  Keys all;
  Keys children;
  for (const JobPtr& job : finished) {
    all.push_back(job->id.key);
    if (job->has_parents) children.push_back(job->id.key);
  }
  let_parents_go(database, children);
  return database
             .query(R"(INSERT INTO finished_parents SELECT {|DISTINCT} value, 0 FROM EACH(?) AS finished
                       WHERE (SELECT min(child) FROM dependencies) > 0
                         AND (SELECT 1 FROM dependencies WHERE parent {|+ 0} = finished.value
                              ORDER BY child {|+ 0} LIMIT 1) = 1
                       ON CONFLICT (parent) DO UPDATE SET told_until = 0)")
             .bind(all)
             .run() > 0;
}

// The parents share statements where they can, since each is a round trip to PostgreSQL.
bool tell_children(Transaction& transaction, std::size_t& budget) {
  Database& database = transaction.database;
  const std::size_t limit = 1 + budget / (1 + kCostOfAParent);
  const auto parents = oldest_finished_parents(database, limit);
  if (parents.empty()) return false;
  Keys told;
  Keys met_for_all_children;
  std::set<std::int64_t> maybe_free;
  for (const FinishedParent& finished : parents) {
    if (budget == 0) break;
    const JobId parent = finished.id;
    const Keys children = next_children(database, finished, budget);
    const bool are_the_last = children.size() < budget;
    budget -= std::min(budget, children.size() + kCostOfAParent);
    if (are_the_last) {
      told.push_back(parent.key);
    } else {
      database.query("UPDATE finished_parents SET told_until = ? WHERE parent = ?")
          .bind(children.back(), parent.key)
          .run();
    }

    if (const auto failure = failure_of(parent, finished.stage)) {
      apply_event(transaction, children, *failure);
    } else if (finished.stage == static_cast<std::int64_t>(Stage::succeeded)) {
      maybe_free.insert(children.begin(), children.end());
      if (are_the_last && finished.told_until == 0) {
        met_for_all_children.push_back(parent.key);
      } else {
        database.query("UPDATE dependencies SET met = 1 WHERE parent = ? AND child IN EACH(?)")
            .bind(parent.key, children)
            .run();
      }
    }
  }
  database.query("DELETE FROM finished_parents WHERE parent IN EACH(?)").bind(told).run();
  if (!maybe_free.empty()) {
    database.query("UPDATE dependencies SET met = 1 WHERE parent {|+ 0} IN EACH(?)")
        .bind(met_for_all_children)
        .run();
    free_those_without_unmet_parents(transaction, {maybe_free.begin(), maybe_free.end()});
  }
  return told.size() < parents.size() || parents.size() == limit;
}

}  // namespace weir::sql
