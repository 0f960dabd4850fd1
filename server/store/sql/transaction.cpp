#include "server/store/sql/transaction.hpp"

#include <algorithm>
#include <unordered_map>

#include "server/store/sql/batches.hpp"
#include "server/store/sql/dependencies.hpp"
#include "server/store/sql/handler_rules.hpp"
#include "server/store/sql/limits.hpp"

namespace weir::sql {
namespace {

using Kind = Change::Kind;

// The payloads of follow-up jobs are written once they come to this.
constexpr std::size_t kPendingFollowUpBytes = std::size_t{4} << 20U;

SharedText as_payload(const Job& finished) {
  json::Writer out(estimated_json_size(finished));
  write_job(out, finished, Detail::full);
  return share(out.take());
}

}  // namespace

Access access_needed(const Change& change) {
  const Job& job = *change.job;
  const bool is_own =
      change.kind == Kind::insert || (change.kind == Kind::update && is_live(change.expected.stage));
  const bool affects_others = job.has_parents || !job.limit_key.empty();
  return is_own && !affects_others ? Access::concurrent : Access::exclusive;
}

const HandlerRules& Transaction::rules_of(const std::string& handler) {
  if (const auto found = context_.rules.find(handler); found != context_.rules.end()) return found->second;
  const auto [found, is_new] = recorded_rules_.try_emplace(handler);
  if (is_new) found->second = recorded_rules(database, handler);
  return found->second;
}

void Transaction::add(Change change, Applied* outcome) {
  const Job& job = *change.job;
  const bool was_claimed = change.kind == Kind::update && change.expected.stage == Stage::claimed;
  const bool was_parked = change.kind == Kind::update && change.expected.stage == Stage::parked;
  if (!job.limit_key.empty() && is_ready(job.stage()) && !was_claimed && !was_parked &&
      rules_of(job.handler).limits.per_key) {
    change.job = parked(job, true);
  }
  const std::int64_t owner = is_live(change.expected.stage) ? node : 0;
  pending_.push_back({std::move(change), owner, outcome});
}

void Transaction::take_over(const Job& before, std::int64_t owner, JobPtr after) {
  add({Kind::update, std::move(after), Guard::of(before)}, nullptr);
  if (before.is_live()) pending_.back().owner = owner;
}

// A statement changes a job once, so a job's second change goes in a second round.
void Transaction::flush() {
  const std::vector<RowChange> changes = std::exchange(pending_, {});
  std::vector<const RowChange*> inserts;
  std::vector<std::vector<const RowChange*>> rounds;
  std::unordered_map<std::int64_t, std::size_t> updates_of;
  for (const RowChange& row : changes) {
    if (row.change.kind == Kind::insert) inserts.push_back(&row);
    if (row.change.kind != Kind::update) continue;
    const std::size_t round = updates_of[row.change.job->id.key]++;
    if (round == rounds.size()) rounds.emplace_back();
    rounds[round].push_back(&row);
  }
  if (!inserts.empty()) write_round(inserts, true);
  for (const auto& round : rounds) write_round(round, false);
  for (const RowChange& row : changes) {
    if (row.change.kind == Kind::remove) remove(row);
  }
}

void Transaction::write_round(std::span<const RowChange* const> changes, bool inserts) {
  const std::vector<bool> written =
      inserts ? insert_rows(database, node, changes) : update_rows(database, node, changes);
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const auto& [change, owner, outcome] = *changes[i];
    if (outcome) *outcome = written[i] ? Applied::committed : Applied::conflict;
    if (!written[i]) continue;
    const Job& job = *change.job;
    note(inserts ? std::nullopt : std::optional(change.expected.stage), change.job);
    if (!outcome && is_final(job.state)) news_.finished.push_back(change.job);
    if (!inserts && job.attempt > change.expected.attempt && rules_of(job.handler).limits.start_gap) {
      record_start(database, job.handler, job.attempts.back().started_at);
    }
  }
}

// A parent stays until its children have heard how it ended.
void Transaction::remove(const RowChange& row) {
  const Keys keys = database
                        .query(R"(SELECT key FROM jobs WHERE key = ?1 AND stage + 0 = ?2 AND attempt = ?3
                                  AND NOT EXISTS (SELECT 1 FROM finished_parents WHERE parent = ?1))")
                        .bind(row.change.job->id.key, row.change.expected.stage, row.change.expected.attempt)
                        .keys();
  remove_rows(database, keys);
  *row.outcome = keys.empty() ? Applied::conflict : Applied::committed;
}

void Transaction::note(std::optional<Stage> from, const JobPtr& job) {
  const Stage to = job->stage();
  if (from == to) return;

  HandlerNews& news = news_.handlers[job->handler];
  ++news.change[to];
  if (!from) ++news.submitted;
  if (from && !is_final(state_of(*from))) --news.change[*from];
  if (is_ready(to)) news.most_urgent = std::min(job->rank(), news.most_urgent.value_or(job->rank()));
  if (to == Stage::scheduled)
    news_.earliest_due = std::min(*job->run_at, news_.earliest_due.value_or(Time::max()));

  if (to == Stage::blocked) blocked_.push_back(job);
  if (is_final(job->state)) finished_.push_back(job);
  if (!job->limit_key.empty() && !is_ready(to) && to != Stage::claimed)
    touched_keys_[job->handler].insert(job->limit_key);
  if (job->batch && (!from || state_of(*from) != job->state)) {
    auto& counts = batch_changes_[job->batch->key].counts;
    ++counts[static_cast<std::size_t>(job->state)];
    if (from) --counts[static_cast<std::size_t>(state_of(*from))];
  }
}

void Transaction::settle() {
  std::size_t children_to_tell = context_.access == Access::exclusive ? kChildrenPerStep : 0;
  bool has_finished_parents = false;
  for (flush();; flush()) {
    if (!blocked_.empty()) {
      check_parents(*this, std::exchange(blocked_, {}));
    } else if (!finished_.empty()) {
      const std::vector<JobPtr> finished = std::exchange(finished_, {});
      follow_up(finished);
      has_finished_parents |= note_finished_parents(database, finished);
    } else if (has_finished_parents && children_to_tell > 0) {
      has_finished_parents = tell_children(*this, children_to_tell);
    } else if (!touched_keys_.empty()) {
      for (const auto& [handler, keys] : std::exchange(touched_keys_, {})) {
        let_next_through(*this, handler, {keys.begin(), keys.end()});
      }
    } else {
      break;
    }
  }
  if (has_finished_parents) note_deferred_work();
  // In the order of their keys, so that two nodes cannot deadlock over them.
  for (const auto& [key, change] : std::exchange(batch_changes_, {})) {
    if (add_to_counts(database, key, change, time)) news_.finished_batches.push_back(key);
  }
}

void Transaction::follow_up(const std::vector<JobPtr>& finished) {
  std::size_t pending_bytes = 0;
  for (const JobPtr& job : finished) {
    const std::string& configured = rules_of(job->handler).on_finish;
    if (configured.empty() && job->on_finish.empty()) continue;
    const SharedText payload =
        as_payload(job->payload ? *job : *get_job(database, node, job->id, Detail::full));
    for (const std::string& handler : std::set{configured, job->on_finish}) {
      if (handler.empty()) continue;
      auto next = std::make_shared<Job>();
      next->id = context_.ids.make(time);
      next->handler = handler;
      next->pool = rules_of(handler).pool;
      next->payload = payload;
      next->traceparent = job->traceparent;
      next->created_at = time;
      begin_life(*next);
      insert(std::move(next));
    }
    pending_bytes += payload->size();
    if (pending_bytes < kPendingFollowUpBytes) continue;
    flush();
    pending_bytes = 0;
  }
}

}  // namespace weir::sql
