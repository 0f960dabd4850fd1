#include "server/jobs/proposal.hpp"

#include <algorithm>

namespace weir {

Proposal propose(const Catalog& catalog, Submission submission, std::string_view traceparent) {
  Proposal proposal;
  try {
    proposal.entry = &catalog.configured(submission.handler, "handler");
    const VersionPtr version = proposal.entry->version();
    check_submission(catalog, *version, submission);
    std::vector<JobId> parents;
    for (const std::string& name : submission.depends_on) {
      const auto id = JobId::parse(name);
      if (!id) throw unknown_parent(name);
      parents.push_back(*id);
    }
    proposal.job = draft_job(*version, submission, traceparent);
    proposal.delay = submission.delay;
    set_parents(*proposal.job, std::move(parents));
  } catch (const Problem& problem) {
    proposal.refusal = problem;
  }
  return proposal;
}

void check_submission(const Catalog& catalog, const HandlerVersion& version, const Submission& submission) {
  const auto refuse = [](const std::string& detail) { throw Problem(Status::unprocessable, detail); };
  version.require_configured(submission.handler);
  const config::Handler& settings = version.settings;
  if (submission.timeout > settings.timeout)
    refuse("timeout: longer than the handler's " + format_duration(settings.timeout));
  if (submission.max_attempts > settings.max_attempts) {
    refuse("max_attempts: more than the handler's " + std::to_string(settings.max_attempts));
  }
  if (!submission.on_finish.empty() &&
      catalog.configured(submission.on_finish, "on_finish").version()->settings.declares_parameters()) {
    refuse("on_finish: " + excerpt(submission.on_finish) +
           " declares parameters, so it cannot take a job as its payload");
  }
  version.handler->check(submission.payload ? *submission.payload : version.handler->default_payload());
}

std::shared_ptr<Job> draft_job(const HandlerVersion& version, Submission& submission,
                               std::string_view traceparent) {
  auto job = std::make_shared<Job>();
  job->handler = std::move(submission.handler);
  job->pool = version.settings.pool;
  job->payload = submission.payload ? std::move(submission.payload)
                                    : share(std::string(version.handler->default_payload()));
  job->timeout = submission.timeout;
  job->max_attempts = submission.max_attempts;
  job->not_before = submission.run_at;
  job->priority = submission.priority;
  job->limit_key = std::move(submission.key);
  job->ref = std::move(submission.ref);
  job->on_finish = std::move(submission.on_finish);
  job->traceparent = traceparent;
  return job;
}

void bring_to_life(Job& draft, JobId id, Time time, std::optional<Duration> delay) {
  draft.id = id;
  draft.queued_at = draft.created_at = time;
  if (delay) draft.not_before = time + *delay;
  begin_life(draft);
}

void set_parents(Job& job, std::vector<JobId> parents) {
  if (parents.empty()) return;
  std::ranges::sort(parents, {}, [](const JobId& id) { return std::pair(id.key, id.secret); });
  parents.erase(std::unique(parents.begin(), parents.end()), parents.end());
  job.has_parents = true;
  job.depends_on = std::make_shared<const std::vector<JobId>>(std::move(parents));
}

Problem unknown_parent(std::string_view name, const std::string& position) {
  return {Status::unprocessable, position.empty() ? "depends_on: there is no job " + excerpt(name)
                                                  : position + ": depends_on: no job has the id " +
                                                        excerpt(name) + ", and no entry has that ref"};
}

}  // namespace weir
