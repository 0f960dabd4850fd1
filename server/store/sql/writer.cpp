#include "server/store/sql/writer.hpp"

#include <pthread.h>

#include <algorithm>

namespace weir::sql {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr metrics::Family kCommitTime{"weir_store_commit_seconds", metrics::Type::histogram,
                                      "Time to write and sync one group of changes."};

// A transaction takes no further write once it has reached either.
constexpr std::size_t kWritesPerGroup = 2048;
constexpr std::size_t kBytesPerGroup = std::size_t{4} << 20U;

constexpr auto kWaitForCompany = 10ms;
constexpr auto kIdleWake = 500ms;
constexpr auto kRetryWhenDown = 100ms;

}  // namespace

Writer::Writer(Backend& backend, Post post, metrics::Registry& registry)
    : backend_(backend), post_(std::move(post)), commit_time_(registry.histogram(kCommitTime)) {}

Writer::~Writer() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Writer::run_now(const std::function<void(Transaction&)>& work) {
  for (;;) {
    try {
      backend_.begin(Access::exclusive);
      Transaction transaction({backend_.database(), rules, backend_.ids, backend_.node()});
      work(transaction);
      backend_.commit();
      return;
    } catch (const std::exception& error) {
      if (!backend_.note_failure(error)) throw;
    }
  }
}

void Writer::start(std::function<void(const News&)> on_news) {
  on_news_ = std::move(on_news);
  thread_ = std::thread([this] { serve(); });
}

void Writer::add(std::unique_ptr<Write> write) {
  std::unique_lock lock(mutex_);
  const bool wakes = queue_.empty() || (!is_urgent_ && write->needs.haste == Haste::at_once);
  is_urgent_ |= write->needs.haste == Haste::at_once;
  queue_.push_back(std::move(write));
  lock.unlock();
  if (wakes) changed_.notify_one();
}

void Writer::serve() {
  ::pthread_setname_np(::pthread_self(), "store-write");
  while (wait_for_work()) {
    const std::size_t bytes = group_.bytes;
    if (in_doubt_ && !resolve_doubt()) {
      refuse_those_that_cannot_wait(group_);
      continue;
    }
    if (!group_.writes.empty()) commit();
    try {
      backend_.maintain(bytes, !group_.writes.empty());
    } catch (const std::exception& error) {
      backend_.note_failure(error);
    }
  }
}

bool Writer::wait_for_work() {
  std::unique_lock lock(mutex_);
  if (in_doubt_ || !group_.writes.empty()) {
    if (changed_.wait_for(lock, kRetryWhenDown, [this] { return closing_; })) return false;
  } else {
    changed_.wait_for(lock, kIdleWake, [this] { return closing_ || !queue_.empty(); });
    if (closing_ && queue_.empty()) return false;
    if (!queue_.empty()) changed_.wait_for(lock, kWaitForCompany, [this] { return closing_ || is_urgent_; });
  }
  group_.bytes = 0;
  for (std::size_t taken = 0; !queue_.empty() && taken < kWritesPerGroup && group_.bytes < kBytesPerGroup;
       ++taken) {
    group_.bytes += queue_.front()->needs.bytes;
    group_.writes.push_back(std::move(queue_.front()));
    queue_.pop_front();
  }
  is_urgent_ = !queue_.empty();
  return true;
}

bool Writer::resolve_doubt() {
  std::optional<bool> committed;
  while (!committed.has_value()) {
    try {
      committed = backend_.was_committed();
    } catch (const std::exception& error) {
      if (!backend_.note_failure(error)) return false;
    }
  }
  Group resolved = std::exchange(in_doubt_, std::nullopt).value();
  auto first = std::exchange(amends_, {});
  if (*committed) {
    report(std::move(resolved), true);
  } else {
    first = std::move(resolved.writes);
  }
  group_.writes.insert(group_.writes.begin(), std::make_move_iterator(first.begin()),
                       std::make_move_iterator(first.end()));
  return true;
}

// Leaves in group_ the writes that must be tried again.
void Writer::commit() {
  for (bool again = true; again && backend_.health() < Store::Health::evicted;) {
    try {
      run_group();
      return report(std::exchange(group_, {}), true);
    } catch (const CommitInDoubt& error) {
      backend_.note_failure(error);
      in_doubt_ = std::exchange(group_, {});
      if (resolve_doubt()) {
        again = !group_.writes.empty();
        continue;
      }
      for (const auto& write : in_doubt_->writes) {
        if (auto amends = write->make_amends()) amends_.push_back(std::move(amends));
      }
      return refuse_those_that_cannot_wait(*in_doubt_);
    } catch (const std::exception& error) {
      again = backend_.note_failure(error);
    }
  }
  refuse_those_that_cannot_wait(group_);
}

void Writer::run_group() {
  const auto began = Clock::now();
  Access access = Access::read;
  for (const auto& write : group_.writes) access = std::max(access, write->needs.access);
  access = backend_.begin(access);

  Transaction transaction({backend_.database(), rules, backend_.ids, backend_.node(), access});
  group_.news.clear();
  const auto settle = [&] {
    transaction.settle();
    backend_.record(group_.news.emplace_back(transaction.take_news()));
  };
  for (const auto& write : group_.writes) {
    if (!write->needs.runs_last) write->run(transaction);
  }
  settle();
  for (const auto& write : group_.writes) {
    if (!write->needs.runs_last) continue;
    write->run(transaction);
    settle();
  }
  if (backend_.commit()) commit_time_.observe(Clock::now() - began);
}

void Writer::report(Group group, bool committed) {
  post_([on_news = on_news_, done = std::make_shared<Group>(std::move(group)), committed] {
    auto news = done->news.begin();
    const auto tell_news = [&] {
      if (news != done->news.end()) on_news(*news++);
    };
    tell_news();
    for (const auto& write : done->writes) {
      if (!write->needs.runs_last) write->report(committed);
    }
    for (const auto& write : done->writes) {
      if (!write->needs.runs_last) continue;
      tell_news();
      write->report(committed);
    }
    while (news != done->news.end()) tell_news();
  });
}

void Writer::refuse_those_that_cannot_wait(Group& group) {
  const bool is_lasting = !in_doubt_ && backend_.health() >= Store::Health::evicted;
  const auto refused = std::ranges::stable_partition(
      group.writes, [=](const auto& write) { return !is_lasting && write->needs.if_down == IfDown::wait; });
  if (refused.empty()) return;
  report({{std::make_move_iterator(refused.begin()), std::make_move_iterator(refused.end())}}, false);
  group.writes.erase(refused.begin(), refused.end());
}

}  // namespace weir::sql
