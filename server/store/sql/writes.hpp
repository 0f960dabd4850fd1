#pragma once

#include "server/store/sql/batches.hpp"
#include "server/store/sql/writer.hpp"

// The kinds of work that the store gives its writer.
namespace weir::sql {

// Gives back new jobs that were stored as claimed, since the engine does not know that it has them.
class ReleaseWrite final : public Write {
 public:
  explicit ReleaseWrite(std::span<const JobPtr> jobs) : Write({}), jobs_(jobs.begin(), jobs.end()) {}

  void run(Transaction& transaction) override {
    for (const JobPtr& job : jobs_) {
      if (job->claimed) transaction.update(*job, after_event(*job, event::Release{}));
    }
  }
  void report(bool /*committed*/) override {}

 private:
  const std::vector<JobPtr> jobs_;
};

class ChangeWrite final : public Write {
 public:
  ChangeWrite(Change change, std::size_t bytes, IfDown if_down, Done done)
      : Write({.access = access_needed(change), .if_down = if_down, .bytes = bytes, .haste = change.haste}),
        change_(std::move(change)),
        done_(std::move(done)) {}

  void run(Transaction& transaction) override { transaction.add(change_, &outcome_); }
  void report(bool committed) override { done_(committed ? outcome_ : Applied::unavailable); }

  std::unique_ptr<Write> make_amends() const override {
    if (change_.kind != Change::Kind::insert) return nullptr;
    return std::make_unique<ReleaseWrite>(std::span(&change_.job, 1));
  }

 private:
  const Change change_;
  const Done done_;
  Applied outcome_ = Applied::conflict;
};

class BatchWrite final : public Write {
 public:
  BatchWrite(BatchStep step, Done done)
      : Write(needs_of(step)), step_(std::move(step)), done_(std::move(done)) {}

  void run(Transaction& transaction) override { outcome_ = add_to_batch(transaction, step_); }
  void report(bool committed) override { done_(committed ? outcome_ : Applied::unavailable); }
  std::unique_ptr<Write> make_amends() const override { return std::make_unique<ReleaseWrite>(step_.jobs); }

 private:
  static Needs needs_of(const BatchStep& step) {
    Needs all{Access::concurrent, IfDown::refuse};
    for (const JobPtr& job : step.jobs) {
      if (step.makes_jobs()) all.access = std::max(all.access, access_needed({Change::Kind::insert, job}));
      all.bytes += estimated_json_size(*job);
    }
    return all;
  }

  const BatchStep step_;
  const Done done_;
  Applied outcome_ = Applied::conflict;
};

// Gives `done` what `work` returned, or nothing if the transaction was not committed.
template <typename T>
class WriteOf final : public Write {
 public:
  WriteOf(const Needs& what, std::function<T(Transaction&)> work, std::function<void(std::optional<T>)> done)
      : Write(what), work_(std::move(work)), done_(std::move(done)) {}

  void run(Transaction& transaction) override { value_ = work_(transaction); }
  void report(bool committed) override { done_(committed ? std::move(value_) : std::nullopt); }

 private:
  const std::function<T(Transaction&)> work_;
  const std::function<void(std::optional<T>)> done_;
  std::optional<T> value_;
};

}  // namespace weir::sql
