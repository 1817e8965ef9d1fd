#include "windowing/strategy.hpp"

#include <fmt/core.h>

#include "tidemark/error.hpp"

namespace tidemark::detail {
namespace {

using Kind = Trigger::Kind;

bool fires_at_end_of_window(const Trigger& trigger) {
  const std::vector<Trigger>& children = trigger.children();
  switch (trigger.kind()) {
    case Kind::default_trigger:
    case Kind::watermark:
    case Kind::early_late: return true;
    case Kind::repeat:
    case Kind::each: return fires_at_end_of_window(children.front());
    case Kind::any:
    case Kind::until: return std::ranges::any_of(children, fires_at_end_of_window);
    case Kind::all: return std::ranges::all_of(children, fires_at_end_of_window);
    default: return false;
  }
}

void check_keeps_data(const Trigger& trigger, Duration lateness) {
  if (!trigger.may_finish() || trigger.kind() == Kind::never) return;
  if (trigger.kind() != Kind::watermark && trigger.kind() != Kind::early_late) {
    throw InvalidPipeline(
        fmt::format("the trigger {} can finish, and its window would then drop all later records; use {}",
                    to_string(trigger), to_string(repeat(trigger))));
  }
  if (lateness > Duration{}) {
    throw InvalidPipeline(fmt::format(
        "the trigger {} finishes at the end of its window, and would drop the records that a lateness of {} "
        "allows; use {} or {}",
        to_string(trigger), to_string(lateness), to_string(trigger.late(after_count(1))),
        to_string(repeat(trigger))));
  }
}

}  // namespace

bool WindowingStrategy::is_global() const { return windows->describe() == "global"; }

bool WindowingStrategy::can_fire_twice(bool batch) const {
  return trigger.kind() != Kind::default_trigger || (lateness > Duration{} && !batch && !is_global());
}

bool WindowingStrategy::repeats_data(bool batch) const {
  const bool fires_once = trigger.kind() == Kind::watermark || trigger.kind() == Kind::never;
  return mode == Mode::accumulating && can_fire_twice(batch) && !fires_once;
}

WindowingStrategy WindowingStrategy::changed_by(Windows new_windows, const Firing& firing) const {
  const Duration asked = firing.allowed_lateness.value_or(lateness);
  if (asked < Duration{} || asked > max_duration) {
    throw InvalidPipeline(fmt::format("the allowed lateness is {}; give 0s or more, and under 292,000 years",
                                      to_string(asked)));
  }
  const bool keeps_windows = new_windows == nullptr;
  return {.windows = keeps_windows ? Windows{windows} : std::move(new_windows),
          .already_merged = keeps_windows && already_merged,
          .trigger = firing.trigger.value_or(trigger),
          .trigger_follows_input = trigger_follows_input && !firing.trigger,
          .lateness = asked,
          .mode = firing.mode ? firing.mode : mode,
          .timestamp = firing.timestamp.value_or(timestamp),
          .empty_on_time = firing.empty_on_time.value_or(empty_on_time),
          .empty_closing = firing.empty_closing.value_or(empty_closing)};
}

WindowingStrategy WindowingStrategy::after_grouping() const {
  WindowingStrategy next = *this;
  next.already_merged = windows->merges();
  next.trigger = trigger.continuation();
  return next;
}

void WindowingStrategy::check_for_grouping(bool batch, bool endless) const {
  check_keeps_data(trigger, lateness);
  if (endless && is_global() && trigger.kind() == Kind::default_trigger) {
    throw InvalidPipeline(
        "the input has no end, so the global window would never fire; set a window, or a trigger such as "
        "repeat(delay(10s))");
  }
  if (!mode && can_fire_twice(batch)) {
    throw InvalidPipeline(
        "a window can fire more than once here, so state the mode: discarding (each pane has only what is "
        "new), "
        "accumulating (each pane has the whole window so far) or retracting (as accumulating, after "
        "withdrawing the panes that it replaces)");
  }
}

void WindowingStrategy::check_compatible(const WindowingStrategy& other) const {
  const bool both_sessions = windows->merges() && other.windows->merges();
  if (!both_sessions && windows->describe() != other.windows->describe()) {
    throw InvalidPipeline(
        fmt::format("streams in windows {} and {} cannot be combined; give them the same windows",
                    windows->describe(), other.windows->describe()));
  }
  if (already_merged != other.already_merged) {
    throw InvalidPipeline(
        "a stream of finished sessions cannot be combined with one whose sessions have yet to merge; window "
        "both again");
  }
  if (trigger != other.trigger) {
    throw InvalidPipeline(
        fmt::format("streams with triggers {} and {} cannot be combined; give them the same trigger",
                    to_string(trigger), to_string(other.trigger)));
  }
}

Timestamp WindowingStrategy::fired_by(const Window& window) const {
  return fires_at_end_of_window(trigger) ? std::min(window.last(), expiry(window)) : expiry(window);
}

}  // namespace tidemark::detail
