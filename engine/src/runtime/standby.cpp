#include "runtime/standby.hpp"

#include <fmt/core.h>

#include <thread>

#include "checkpoint/compatibility.hpp"
#include "checkpoint/resets.hpp"
#include "checkpoint/restore_plan.hpp"

namespace tidemark::detail {

std::unique_ptr<Store> Standby::wait(const Lease& lease) const {
  using namespace std::chrono_literals;
  // The standby polls, because a wait for the lock itself could be ended only by a signal, which a library
  // does not own.
  constexpr auto between_tries = 20ms;
  constexpr auto between_comparisons = 1s;

  bool is_standing_by = false;
  for (SteadyTime compare_at{}; control.requested() == RunControl::Request::none;) {
    if (std::unique_ptr<Store> store = lease.try_take()) {
      monitor.enter(LiveStatus::Phase::starting);
      if (is_standing_by) notify(Notice::info("taking over " + store->name()));
      return store;
    }
    monitor.enter(LiveStatus::Phase::standby);
    if (const SteadyTime now = clock.steady_time(); now >= compare_at)
      compare_at = compare_with_state(lease) ? SteadyTime::max() : now + between_comparisons;
    if (!std::exchange(is_standing_by, true))
      notify(Notice::info(
          fmt::format("standing by: another run has the state directory {}", options.directory)));
    std::this_thread::sleep_for(between_tries);
  }
  return nullptr;
}

bool Standby::compare_with_state(const Lease& lease) const try {
  const std::unique_ptr<Store> store = lease.peek();
  const std::optional<Manifest> manifest = store ? read_manifest(*store) : std::nullopt;
  if (!manifest || manifest->number == 0) return false;
  const History history = read_history(*store);
  const EarlierRun earlier = read_earlier_run(*store, *manifest, history);
  const Resets resets = resets_to_make(graph, *manifest, history, options.reset_steps);
  static_cast<void>(plan_restore(
      graph, earlier, steps_to_discard(graph, *manifest, resets.steps, store->name()), resets.steps));
  return true;
} catch (const InvalidPipeline&) {
  throw;
} catch (const Error& error) {
  // The trouble may have passed by the time of the takeover, and a standby that has gone is no help.
  notify(fmt::format("WARNING: this standby cannot tell whether it could take over: {}", error.what()));
  return true;
}

}  // namespace tidemark::detail
