#include "server/jobs/control.hpp"

#include "server/jobs/dispatcher.hpp"

namespace weir {
namespace {

constexpr std::size_t kJobsPerPage = 500;

// While another node is cancelling a job. The request is repeated now and then, since the job may have moved.
constexpr auto kLookEvery = std::chrono::milliseconds(25);
constexpr int kLooksPerRequest = 40;

bool allows(Action action, JobState state) {
  switch (action) {
    case Action::cancel: return may_cancel(state);
    case Action::retry: return may_retry(state);
    case Action::remove: break;
  }
  return is_final(state);
}

Problem wrong_state(Action action, JobState state) {
  constexpr std::array kRules{"only an unfinished job can be cancelled",
                              "only a failed or cancelled job can be retried",
                              "only a finished job can be deleted"};
  return {Status::conflict, "the job's state is " + std::string(name_of(state)) + "; " +
                                kRules.at(static_cast<std::size_t>(action))};
}

}  // namespace

struct Control::Sweep {
  Action action;
  ListQuery query;
  Callback<std::int64_t> done;
  std::int64_t changed = 0;
  std::size_t pending = 0;  // On this page.
  bool is_last_page = false;
  std::optional<Problem> failure;
};

void Control::act(Action action, JobId id, Callback<JobPtr> done) {
  carry_out({action, id, std::nullopt, std::move(done)});
}

void Control::carry_out(Order order) {
  if (const auto health = store_.health(); health >= Store::Health::full)
    return order.done(store_problem(health));
  if (const LivePtr live = ledger_.find(order.id)) return act_on_live(std::move(order), live);
  const JobId id = order.id;
  store_.get(id, Detail::summary, [this, order = std::move(order)](const Result<JobPtr>& found) {
    const auto* job = std::get_if<JobPtr>(&found);
    job && *job ? act_on(order, *job) : order.done(job ? no_such_job() : std::get<Problem>(found));
  });
}

void Control::act_on(Order order, const JobPtr& stored) {
  if (const LivePtr live = ledger_.find(stored->id)) return act_on_live(std::move(order), live);
  // It has just left memory, or is about to enter it.
  if (stored->is_live() && !stored->remote) return try_again_after_writes(std::move(order));
  const bool is_being_cancelled =
      stored->state == JobState::cancelled || (stored->remote && stored->cancel_requested);
  if (order.looks_at_other_node > 0 && is_being_cancelled) return order.done(stored);
  if (!allows(order.action, stored->state) || order.only_in.value_or(stored->state) != stored->state) {
    return order.done(wrong_state(order.action, stored->state));
  }
  if (stored->remote) return ask_other_node(std::move(order));
  if (order.action == Action::remove) return ledger_.remove(stored, answer_with(std::move(order), stored));

  // In a shared store, another node may have the handler.
  if (order.action == Action::retry && !store_.is_shared() &&
      !catalog_.entry(stored->handler).version()->is_configured()) {
    return order.done(Problem(Status::conflict,
                              "the job's handler " + excerpt(stored->handler) + " is no longer configured"));
  }
  const auto after =
      after_event(*stored, order.action == Action::cancel ? Event(event::Cancel{}) : Event(event::Retry{}));
  ledger_.update(stored, after, answer_with(std::move(order), after));
}

void Control::act_on_live(Order order, const LivePtr& live) {
  // Its next state is not on disk yet, so no client may learn of it.
  if (!live->latest->is_live()) return try_again_after_writes(std::move(order));
  const JobState state = live->latest->state;
  if (order.action != Action::cancel || order.only_in.value_or(state) != state) {
    return order.done(wrong_state(order.action, state));
  }
  if (state == JobState::running) {
    Runner::stop(*live, LiveJob::StopReason::cancel);
  } else if (!live->version->pool->withdraw(*live)) {
    return act_on_live(std::move(order), live);
  }
  const auto after = after_event(*live->latest, event::Cancel{});
  ledger_.write(live, after, answer_with(std::move(order), after));
}

// Only the node that has a job changes it, so the answer waits until that node has.
void Control::ask_other_node(Order order) {
  const bool asks = order.looks_at_other_node++ % kLooksPerRequest == 0;
  if (asks) store_.request_cancel({order.id, order.only_in == JobState::queued});
  strand_.after(kLookEvery, [this, order = std::move(order)] { carry_out(order); });
}

void Control::cancel_for_other_node(const CancelRequest& request) {
  const LivePtr live = ledger_.find(request.id);
  if (!live) return;
  const auto only_in = request.unless_started ? std::optional(JobState::queued) : std::nullopt;
  act_on_live({Action::cancel, request.id, only_in, [](const Result<JobPtr>& /*result*/) {}}, live);
}

void Control::try_again_after_writes(Order order) {
  store_.sync([this, order = std::move(order)] { carry_out(order); });
}

Done Control::answer_with(Order order, JobPtr job) {
  return [this, order = std::move(order), job = std::move(job)](Applied applied) {
    switch (applied) {
      case Applied::committed: return order.done(job);
      case Applied::conflict: return carry_out(order);
      case Applied::unavailable: return order.done(store_problem(store_.health()));
    }
  };
}

void Control::act_on_all(Action action, JobFilter filter, Callback<std::int64_t> done) {
  // Parents are older than their children, and must be retried before them and cancelled after them.
  ListQuery query{
      .filter = std::move(filter), .oldest_first = action == Action::retry, .limit = kJobsPerPage};
  // Otherwise a sweep towards newer jobs could go on for as long as those keep failing.
  if (query.oldest_first) query.before_key = store_.make_id(now()).key;
  for (std::size_t state = 0; state < query.states.size(); ++state) {
    query.states[state] = allows(action, static_cast<JobState>(state));
  }
  sweep_page(std::make_shared<Sweep>(Sweep{action, std::move(query), std::move(done)}));
}

void Control::sweep_page(const std::shared_ptr<Sweep>& sweep) {
  if (const auto health = store_.health(); health >= Store::Health::full)
    sweep->failure = store_problem(health);
  if (sweep->failure) {
    return sweep->done(Problem(Status::unavailable, "stopped after " + std::to_string(sweep->changed) +
                                                        " jobs: " + sweep->failure->what()));
  }
  if (sweep->is_last_page) return sweep->done(sweep->changed);

  store_.list(sweep->query, [this, sweep](const Result<Page>& listed) {
    const auto* page = std::get_if<Page>(&listed);
    if (!page) {
      sweep->failure = std::get<Problem>(listed);
      return sweep_page(sweep);
    }
    sweep->is_last_page = !page->last_key;
    (sweep->query.oldest_first ? sweep->query.after_key : sweep->query.before_key) =
        page->last_key.value_or(0);
    sweep->pending = page->jobs.size();
    if (page->jobs.empty()) return sweep_page(sweep);
    for (const JobPtr& job : page->jobs) {
      const auto count = [this, sweep](const Result<JobPtr>& result) { count_one(sweep, result); };
      act_on({sweep->action, job->id, sweep->query.filter.state, count}, job);
    }
  });
}

void Control::count_one(const std::shared_ptr<Sweep>& sweep, const Result<JobPtr>& result) {
  const auto* problem = std::get_if<Problem>(&result);
  if (!problem) ++sweep->changed;
  // Any other problem means that the job has moved on since it was listed.
  if (problem && problem->status() == Status::unavailable) sweep->failure = *problem;
  if (--sweep->pending == 0) sweep_page(sweep);
}

}  // namespace weir
