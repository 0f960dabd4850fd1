#include "server/jobs/feeds.hpp"

namespace weir {
namespace {

// At most this many jobs of one handler with limits wait in memory. Beyond the second figure for all of a
// pool's together, each gets only one.
constexpr std::int64_t kLimitedInMemory = 256;
constexpr std::int64_t kAllLimitedInMemory = 2048;

std::optional<Priority> most_urgent_ready(const HandlerEntry& entry) {
  for (std::size_t priority = 0; priority < kReadyStages.size(); ++priority) {
    if (entry.stored(kReadyStages[priority]) > 0) return static_cast<Priority>(priority);
  }
  return std::nullopt;
}

// By the counts, which spares the store a claim that would find nothing.
bool may_have_a_permit(const HandlerEntry& entry) {
  return entry.stored(Stage::claimed) + entry.stored(Stage::running) - entry.releasing <
         entry.version()->rules.limits.concurrency.value_or(INT64_MAX);
}

}  // namespace

void Feeds::set_handlers(const std::vector<HandlerEntry*>& handlers) {
  ++generation_;
  unlimited_.clear();
  auto before = std::exchange(limited_, {});
  worth_asking_.clear();
  for (HandlerEntry* entry : handlers) {
    if (entry->version()->rules.limits.any()) {
      limited_[entry].delivered = std::move(before[entry].delivered);
    } else {
      unlimited_.push_back(entry);
    }
  }
  recount();
}

void Feeds::recount() {
  stored_ = 0;
  for (const HandlerEntry* entry : unlimited_) {
    stored_ += entry->ready();
    if (const auto priority = most_urgent_ready(*entry)) lower_horizon({*priority, 0});
  }
  for (const auto& [entry, feed] : limited_) worth_asking_.insert(entry);
}

void Feeds::note(HandlerEntry& entry, const HandlerNews& news) {
  if (limited_.contains(&entry)) {
    worth_asking_.insert(&entry);
    return;
  }
  stored_ = std::max<std::int64_t>(stored_ + news.change.ready(), 0);  // See HandlerEntry::count().
  if (news.most_urgent) lower_horizon(*news.most_urgent);
}

void Feeds::note_end(HandlerEntry& entry) {
  const auto feed = limited_.find(&entry);
  if (feed == limited_.end()) return;
  feed->second.has_ended = true;
  worth_asking_.insert(&entry);
}

void Feeds::release(const LivePtr& job, Haste haste) {
  const int in_backlog = job->version->rules.limits.any() ? 0 : 1;
  if (in_backlog > 0) lower_horizon(job->rank());
  releasing_ += in_backlog;
  ++job->entry.releasing;
  ledger_.write(
      job, after_event(*job->latest, event::Release{}),
      [this, job, in_backlog](Applied /*applied*/) {
        releasing_ -= in_backlog;
        --job->entry.releasing;
        deliver_({}, false);
      },
      haste);
}

void Feeds::lower_horizon(Rank rank) {
  horizon_ = std::min(horizon_, rank);
  lowered_during_claim_ = std::min(lowered_during_claim_, rank);
}

void Feeds::claim_backlog(std::size_t limit, Rank before) {
  if (is_claiming_) return;
  Claim claim{.limit = limit, .before = before, .from = horizon_};
  for (const HandlerEntry* entry : unlimited_) {
    if (entry->ready() + entry->releasing > 0) claim.handlers.push_back(entry->name);
  }
  if (claim.handlers.empty()) {
    horizon_ = kLastRank;
    return;
  }
  is_claiming_ = true;
  lowered_during_claim_ = kLastRank;
  ledger_.claim(
      std::move(claim), [this, limit, before, generation = generation_](const Result<Ledger::Haul>& result) {
        is_claiming_ = false;
        const auto* haul = std::get_if<Ledger::Haul>(&result);
        if (!haul) return;
        if (generation == generation_) {
          const Rank last = haul->jobs.empty() ? before : haul->jobs.back()->rank();
          horizon_ = std::min(lowered_during_claim_,
                              haul->jobs.size() < limit ? before : Rank{last.priority, last.key + 1});
        }
        deliver_(haul->jobs, generation != generation_);
      });
}

void Feeds::claim_limited(const std::function<std::int64_t(Priority)>& room_for) {
  for (auto at = worth_asking_.begin(); at != worth_asking_.end();) {
    HandlerEntry& entry = **at;
    Limited& feed = limited_.at(&entry);
    const std::optional<Priority> priority = most_urgent_ready(entry);
    const std::int64_t limit = priority ? room_for(*priority) : 0;
    if (priority && feed.claiming == 0) make_way(entry, feed, *priority);
    if (feed.claiming > 0 || (priority && limit <= 0)) {
      ++at;
      continue;
    }
    // If there is no room or permit, one of its jobs will start or end, which is news again.
    at = worth_asking_.erase(at);
    if (limit <= 0 || feed.awaits_turn || !(feed.has_ended || may_have_a_permit(entry))) continue;
    const std::int64_t own = entry.waiting - entry.releasing;
    const std::int64_t spare = std::max(kAllLimitedInMemory - limited_in_memory(), 1 - own);
    const std::int64_t room = std::min({limit, kLimitedInMemory - own, spare});
    if (room > 0) claim_limited(entry, feed, room);
  }
}

std::int64_t Feeds::limited_in_memory() const {
  std::int64_t jobs = 0;
  for (const auto& [entry, feed] : limited_) jobs += entry->waiting - entry->releasing + feed.claiming;
  return jobs;
}

// A job holds its permit while it waits for a thread, and so must not keep it from a more urgent one.
void Feeds::make_way(const HandlerEntry& entry, Limited& feed, Priority priority) {
  const std::int64_t needed = entry.stored(kReadyStages[static_cast<std::size_t>(priority)]);
  while (entry.releasing < needed && !feed.delivered.empty() &&
         feed.delivered.rbegin()->first.priority > priority) {
    const LivePtr job = feed.delivered.extract(std::prev(feed.delivered.end())).mapped().lock();
    if (job && take_back_(*job)) release(job);
  }
}

void Feeds::claim_limited(HandlerEntry& entry, Limited& feed, std::int64_t limit) {
  feed.claiming = std::min(limit, entry.ready() + entry.releasing);
  feed.has_ended = false;
  std::erase_if(feed.delivered, [](const auto& job) { return job.second.expired(); });
  const auto is_current = [this, generation = generation_] { return generation == generation_; };
  const auto ask_again = [this, is_current, &entry, &feed] {
    if (is_current()) {
      feed.awaits_turn = false;
      worth_asking_.insert(&entry);
    }
    deliver_({}, false);
  };
  ledger_.claim({{entry.name}, static_cast<std::size_t>(limit)},
                [=, this, &feed](const Result<Ledger::Haul>& result) {
                  if (is_current()) feed.claiming = 0;
                  const auto* haul = std::get_if<Ledger::Haul>(&result);
                  if (!haul) return;
                  if (!is_current()) return deliver_(haul->jobs, true);
                  for (const LivePtr& job : haul->jobs) feed.delivered[job->rank()] = job;
                  if (haul->retry_at) {
                    feed.awaits_turn = true;
                    strand_.at_wall_time(*haul->retry_at, ask_again);
                  }
                  deliver_(haul->jobs, false);
                });
}

}  // namespace weir
