#include "runtime/standby.hpp"

#include <fmt/core.h>

#include <thread>

#include "checkpoint/fresh_starts.hpp"
#include "checkpoint/redeploy.hpp"
#include "checkpoint/resets.hpp"

namespace tidemark::detail {

std::unique_ptr<Store> Standby::wait(const Lease& lease) const {
  using namespace std::chrono_literals;
  // A wait for the lock itself could be ended only by a signal, which a library does not own.
  constexpr auto between_tries = 20ms;
  constexpr auto between_comparisons = 1s;

  bool is_standing_by = false;
  for (WallTime compare_at{}; control.requested() == Control::Request::none;) {
    if (std::unique_ptr<Store> store = lease.try_take()) {
      monitor.enter(LiveStatus::Phase::starting);
      if (is_standing_by) notify("taking over " + store->name());
      return store;
    }
    monitor.enter(LiveStatus::Phase::standby);
    if (const WallTime now = WallTime::clock::now(); now >= compare_at)
      compare_at = compare_with_state(lease) ? WallTime::max() : now + between_comparisons;
    if (!std::exchange(is_standing_by, true))
      notify(fmt::format("standing by: another run has the state directory {}", options.directory));
    std::this_thread::sleep_for(between_tries);
  }
  return nullptr;
}

bool Standby::compare_with_state(const Lease& lease) const try {
  const std::unique_ptr<Store> store = lease.peek();
  const std::optional<Manifest> manifest = store ? read_manifest(*store) : std::nullopt;
  if (!manifest || manifest->number == 0) return false;
  const History history = read_history(*store);
  EarlierRun earlier{*manifest, history};
  for (const auto& [name, step] : manifest->steps) {
    if (step.role == Role::source) earlier.sources[name] = from_bytes<SavedSource>(read_record(*store, name));
  }
  const Resets resets = resets_to_make(graph, *manifest, history, options.reset_steps);
  static_cast<void>(plan_fresh_starts(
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
