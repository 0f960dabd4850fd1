#include "server/jobs/membership.hpp"

#include "server/log/log.hpp"

namespace weir {
namespace {

// Asking is a few index look-ups. NOTIFY would take a lock across the whole database in every commit.
constexpr auto kPulseEvery = std::chrono::milliseconds(40);

}  // namespace

void Membership::run(std::function<void()> on_first_pulse) {
  parts_.strand.after(kPulseEvery, [this] { run(); });
  watch_lease();
  if (std::exchange(is_pulsing_, true)) return;
  parts_.store.pulse(parts_.waiters.next_keys_awaited_elsewhere(),
                     [this, on_first_pulse = std::move(on_first_pulse)](const Result<Pulse>& result) {
                       is_pulsing_ = false;
                       if (const auto* pulse = std::get_if<Pulse>(&result)) take(*pulse);
                       if (on_first_pulse) on_first_pulse();
                     });
}

void Membership::watch_lease() {
  const Store::Health health = parts_.store.health();
  const bool is_evicted = health == Store::Health::evicted;
  if (std::exchange(was_evicted_, is_evicted) && !is_evicted) on_rejoin_();
  parts_.pools.for_each([=](Dispatcher& pool) {
    pool.set_store_down(health != Store::Health::good);
    if (is_evicted) pool.release_all();
  });
  const bool holds_lease = !is_evicted && parts_.store.holds_lease();
  if (std::exchange(held_lease_, holds_lease) && !holds_lease)
    log::warn("the lease was not renewed in time; ending the running jobs");
  if (holds_lease) return;
  for (const LivePtr& live : parts_.ledger.live_jobs()) {
    if (live->latest->state == JobState::running) Runner::stop(*live, LiveJob::StopReason::lease);
  }
  if (is_evicted && parts_.ledger.is_idle()) parts_.store.rejoin();
}

void Membership::take(const Pulse& pulse) {
  for (HandlerEntry* entry : parts_.catalog.all()) {
    if (!pulse.census.contains(entry->name)) entry->set_unfinished({});
  }
  for (const auto& [name, tally] : pulse.census) parts_.catalog.entry(name).set_unfinished(tally);
  parts_.pools.set_paused(pulse.paused_pools);
  parts_.pools.for_each([&pulse](Dispatcher& pool) { pool.note_pulse(pulse.other_nodes > 0); });
  for (const CancelRequest& request : pulse.cancel_requests) parts_.control.cancel_for_other_node(request);
  for (const std::int64_t key : pulse.finished) parts_.waiters.wake(key, Waiters::Until::finished);
  if (pulse.earliest_due) parts_.alarm.set(*pulse.earliest_due);
  if (pulse.has_deferred_work) parts_.deferred_work.run();
}

}  // namespace weir
