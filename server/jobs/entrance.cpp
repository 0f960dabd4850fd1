#include "server/jobs/entrance.hpp"

#include "server/jobs/dispatcher.hpp"

namespace weir {
namespace {

void answer_repeat(Entrance::Applicant& applicant, const Repeat& first) {
  if (first.body_digest == applicant.envelope().idempotency->body_digest) return applicant.repeat(first);
  applicant.refuse({Status::unprocessable, "Idempotency-Key: the key was first used with a different body"});
}

}  // namespace

void Entrance::enter(const ApplicantPtr& applicant) {
  const auto& idempotency = applicant->envelope().idempotency;
  if (!idempotency) return check_parents(applicant);
  const auto [in_use, is_first] = keys_in_use_.try_emplace({applicant->kind(), idempotency->key});
  if (!is_first) return in_use->second.push_back(applicant);

  store_.find_repeat(
      applicant->kind(), idempotency->key, [this, applicant](const Result<std::optional<Repeat>>& found) {
        const auto* repeat = std::get_if<std::optional<Repeat>>(&found);
        if (!repeat) return turn_away(*applicant, std::get<Problem>(found));
        if (!*repeat) return check_parents(applicant);
        auto alike = keys_in_use_.extract({applicant->kind(), applicant->envelope().idempotency->key});
        answer_repeat(*applicant, **repeat);
        for (const ApplicantPtr& later : alike.mapped()) answer_repeat(*later, **repeat);
      });
}

void Entrance::leave(const Applicant& applicant) {
  const auto& idempotency = applicant.envelope().idempotency;
  if (!idempotency) return;
  const auto in_use = keys_in_use_.extract({applicant.kind(), idempotency->key});
  for (const ApplicantPtr& later : in_use.mapped()) enter(later);
}

void Entrance::check_parents(const ApplicantPtr& applicant) {
  if (const auto& refusal = applicant->envelope().refusal) return turn_away(*applicant, *refusal);
  std::vector<JobId> parents = applicant->parents();
  if (parents.empty()) return let_in(*applicant);
  store_.find_missing(std::move(parents), [this, applicant](const Result<std::optional<JobId>>& found) {
    const auto* missing = std::get_if<std::optional<JobId>>(&found);
    if (!missing) return turn_away(*applicant, std::get<Problem>(found));
    *missing ? turn_away(*applicant, applicant->missing_parent(**missing)) : let_in(*applicant);
  });
}

void Entrance::let_in(Applicant& applicant) {
  if (const auto problem = unready_()) return turn_away(applicant, *problem);
  try {
    applicant.check_room();
  } catch (const Problem& problem) {
    return turn_away(applicant, problem);
  }
  applicant.proceed();
}

void Entrance::turn_away(Applicant& applicant, const Problem& problem) {
  leave(applicant);
  applicant.refuse(problem);
}

void check_backlog(const HandlerEntry& entry, const HandlerVersion& version, std::int64_t jobs) {
  version.require_configured(entry.name);
  if (jobs <= version.settings.max_backlog - entry.unstarted()) return;
  version.pool->note_rejection();
  throw Problem(
      Status::too_many_requests,
      "handler " + excerpt(entry.name) +
          (jobs == 1 ? " has reached" : " has no room for " + std::to_string(jobs) + " more within") +
          " its max_backlog of " + std::to_string(version.settings.max_backlog) + " unstarted jobs");
}

void check_pool(Dispatcher& pool, std::int64_t jobs) {
  if (pool.settings().overload != config::Overload::reject || pool.has_room_for(jobs)) return;
  pool.note_rejection();
  throw Problem(Status::too_many_requests,
                "pool " + excerpt(pool.settings().name) +
                    (pool.is_saturated() ? " is saturated: every thread and queue is full"
                                         : " has too few free threads and queue slots for " +
                                               std::to_string(jobs) + " jobs"));
}

}  // namespace weir
