#include "server/handlers/worker.hpp"

#include "server/handlers/failed_start.hpp"
#include "server/handlers/program.hpp"
#include "server/handlers/worker_crew.hpp"
#include "server/handlers/worker_keeper.hpp"
#include "server/handlers/worker_run.hpp"

namespace weir {
namespace {

class WorkerHandler final : public Handler {
 public:
  WorkerHandler(const config::Worker& settings, const config::Limits& limits,
                std::shared_ptr<Supervisors> supervisors, std::shared_ptr<WorkerKeeper> keeper)
      : settings_{prepare_launch(settings),
                  settings.max_output,
                  {limits.max_body_size, limits.max_json_depth}},
        supervisors_(std::move(supervisors)),
        keeper_(std::move(keeper)),
        crew_(std::make_shared<WorkerCrew>(supervisors_, settings.max_jobs,
                                           [owner = keeper_.get()] { owner->wake(); })) {
    keeper_->watch(crew_);
  }

  ~WorkerHandler() override { crew_->close(); }

  bool may_run_on_caller() const override { return false; }

  void follow_pool(std::size_t max_pool_size, Duration keep_alive) override {
    crew_->resize(max_pool_size, keep_alive);
  }

  Outcome run(const JobContext& job) override {
    const std::string request = worker_protocol::request_line(job);
    // Each round that ends without an outcome uses up a warm process, and a new one always gives one.
    for (;;) {
      if (supervisors_->lease().has_passed()) return Postponed{kLeaseHasPassed};
      WorkerCrew::Loan worker;
      try {
        worker = crew_->borrow(settings_.launch, job.stop);
      } catch (...) {
        return outcome_of_failed_start();
      }
      if (!worker) return Stopped{};
      if (auto outcome = WorkerRun(settings_, *worker, job, request).finish()) return std::move(*outcome);
    }
  }

 private:
  const WorkerSettings settings_;
  const std::shared_ptr<Supervisors> supervisors_;
  const std::shared_ptr<WorkerKeeper> keeper_;
  const std::shared_ptr<WorkerCrew> crew_;
};

}  // namespace

std::unique_ptr<Handler> make_worker(const config::Worker& settings, const config::Limits& limits,
                                     std::shared_ptr<Supervisors> supervisors,
                                     std::shared_ptr<WorkerKeeper> keeper) {
  return std::make_unique<WorkerHandler>(settings, limits, std::move(supervisors), std::move(keeper));
}

}  // namespace weir
