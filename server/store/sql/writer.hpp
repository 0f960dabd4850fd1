#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "server/metrics/registry.hpp"
#include "server/store/sql/backend.hpp"

namespace weir::sql {

// One piece of work for the writer.
class Write {
 public:
  struct Needs {
    Access access = Access::exclusive;
    IfDown if_down = IfDown::wait;
    std::size_t bytes = 0;
    bool runs_last = false;  // After the group's other writes, and all that follows from them.
    Haste haste = Haste::at_once;
  };

  explicit Write(const Needs& what) : needs(what) {}
  virtual ~Write() = default;

  // On the writer's thread. Runs again if the transaction has to be repeated.
  virtual void run(Transaction& transaction) = 0;

  // Through Post.
  virtual void report(bool committed) = 0;

  // The write was reported as failed while its commit was in doubt, and did commit. This puts that right.
  virtual std::unique_ptr<Write> make_amends() const { return nullptr; }

  const Needs needs;
};

// The one thread that writes. Each transaction commits whatever queued up during the previous one, so
// many jobs share a sync.
class Writer {
 public:
  Writer(Backend& backend, Post post, metrics::Registry& registry);

  // Commits what is queued, unless the store is down.
  ~Writer();

  // For start-up: runs `work` in a transaction of its own on the calling thread. Throws if it fails.
  void run_now(const std::function<void(Transaction&)>& work);

  // Nothing is written before this.
  void start(std::function<void(const News&)> on_news);

  void add(std::unique_ptr<Write> write);

  // The handlers that this server has. For start-up, and then only for writes as they run.
  Rules rules;

 private:
  // Writes that share a transaction, and what they did.
  struct Group {
    std::vector<std::unique_ptr<Write>> writes;
    // The first is for the writes that do not run last, and then each of the others has one.
    std::vector<News> news;
    std::size_t bytes = 0;
  };

  void serve();
  bool wait_for_work();
  bool resolve_doubt();
  void commit();
  void run_group();
  void report(Group group, bool committed);
  void refuse_those_that_cannot_wait(Group& group);

  Backend& backend_;
  const Post post_;
  metrics::Histogram& commit_time_;
  std::function<void(const News&)> on_news_;

  // These belong to the thread.
  Group group_;  // Between rounds, the writes that are waiting for the store.
  std::optional<Group> in_doubt_;
  std::vector<std::unique_ptr<Write>> amends_;  // For in_doubt_.

  std::mutex mutex_;  // Guards the next three.
  std::deque<std::unique_ptr<Write>> queue_;
  bool is_urgent_ = false;  // Something in the queue is to be written at once.
  bool closing_ = false;
  std::condition_variable changed_;

  std::thread thread_;
};

}  // namespace weir::sql
