#include "model/grouping.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace tidemark::model {
namespace {

template <class T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

/// The spans of overlapping windows, each with the windows that it joins, earliest first.
std::vector<std::pair<Window, std::vector<Window>>> join_overlapping(const std::set<Window>& distinct) {
  std::vector<Window> windows(distinct.begin(), distinct.end());
  std::ranges::sort(windows, {}, [](const Window& window) { return std::pair{window.start, window.end}; });
  std::vector<std::pair<Window, std::vector<Window>>> groups;
  for (const Window& window : windows) {
    if (groups.empty() || window.start >= groups.back().first.end) groups.push_back({window, {}});
    auto& [span, parts] = groups.back();
    span.end = std::max(span.end, window.end);
    parts.push_back(window);
  }
  return groups;
}

}  // namespace

Strategy Strategy::with(const Windows& kind, const Firing& firing) const {
  const Duration asked = firing.allowed_lateness.value_or(lateness);
  return {kind ? kind : windows,
          firing.trigger.value_or(trigger),
          mode == Mode::retracting ? std::max(asked, lateness) : asked,
          firing.mode.value_or(mode),
          firing.timestamp.value_or(timestamp),
          firing.empty_on_time.value_or(empty_on_time),
          firing.empty_closing.value_or(empty_closing),
          kind != nullptr || assigns};
}

Strategy Strategy::downstream() const {
  Strategy next = *this;
  next.trigger = trigger.continuation();
  next.assigns = false;
  return next;
}

std::vector<Bundle> Grouping::add(const Bundle& bundle) {
  std::map<std::string, Assigned> by_key;
  for (const Element& element : bundle) by_key[element.key].emplace_back(&element, assign(element));

  std::set<Slot> touched;
  KeyWatermarks key_watermarks;
  for (auto& [key, assigned] : by_key) {
    key_watermarks[key] = key_watermark(key);
    if (strategy_.assigns && strategy_.windows->merges()) merge_windows(key, assigned);
    for (const auto& [element, windows] : assigned) {
      for (const Window& window : std::set(windows.begin(), windows.end())) {
        add_to({window, key}, *element, key_watermarks[key]);
        touched.insert({window, key});
      }
    }
  }
  return visit(touched, key_watermarks);
}

/// Lateness is judged before merging, so a session's element can be dropped from inside a live session.
std::vector<Window> Grouping::assign(const Element& element) {
  std::vector<Window> windows;
  if (strategy_.assigns) {
    strategy_.windows->assign(element.stamp.time, windows);
  } else {
    windows = {element.stamp.window};
  }
  const bool dropped = std::erase_if(windows, [&](const Window& window) { return expired(window); }) > 0;
  ++summary_.in;
  if (!windows.empty()) {
    ++summary_.accepted;
    if (dropped) ++summary_.late_in_some_windows;
  } else if (dropped) {
    ++summary_.late;
    dropped_.push_back({element.values.front(), watermark_});
  } else {
    ++summary_.filtered;
  }
  return windows;
}

/// Merges a key's live windows with those of its new elements, which are then assigned to the results.
void Grouping::merge_windows(const std::string& key, Assigned& assigned) {
  std::set<Window> all;
  for (const auto& [window, state] : keys_[key]) all.insert(window);
  for (const auto& [element, windows] : assigned) all.insert(windows.begin(), windows.end());

  std::map<Window, Window> result_of;
  for (const auto& [span, parts] : join_overlapping(all)) {
    if (parts.size() > 1) merge({span, key}, parts);
    for (const Window& part : parts) result_of[part] = span;
  }
  for (auto& [element, windows] : assigned) {
    for (Window& window : windows) window = result_of[window];
  }
}

void Grouping::merge(const Slot& result, const std::vector<Window>& parts) {
  std::map<Window, State>& live = keys_[result.key];
  State merged{TriggerState(strategy_.trigger)};
  std::vector<TriggerState> source_triggers;
  for (const Window& part : parts) {
    if (!live.contains(part)) continue;
    const State& source = live.at(part);
    append(merged.contents, source.contents);
    append(merged.replaced, source.replaced);
    merged.has_new_data |= source.has_new_data;
    if (source.hold && strategy_.timestamp != PaneTime::end) hold(merged, *source.hold);
    source_triggers.push_back(source.trigger);
    if (part == result.window) {
      merged.trigger = source.trigger;
      merged.previous = source.previous;
    } else {
      erase({part, result.key});
    }
  }
  if (strategy_.timestamp == PaneTime::end && !past(result.window)) merged.hold = result.window.last();
  merged.trigger.on_merge(source_triggers, context(result));
  live.insert_or_assign(result.window, std::move(merged));
}

void Grouping::add_to(const Slot& slot, const Element& element, Timestamp key_watermark) {
  State& state = state_of(slot);
  const std::pair content{element.values.front(), element.stamp.time};
  if (!element.stamp.retraction) {
    state.contents.push_back(content);
  } else if (const auto found = std::ranges::find(state.contents, content); found != state.contents.end()) {
    state.contents.erase(found);
  } else {
    throw std::logic_error("a retraction reached a window that never had its pane");
  }
  state.has_new_data = true;
  event_timers_.insert({expiry(slot.window), slot});
  const Timestamp time = strategy_.timestamp == PaneTime::end ? slot.window.last() : element.stamp.time;
  if (time >= key_watermark && !past(slot.window)) hold(state, time);
  state.trigger.on_element(context(slot));
}

void Grouping::hold(State& state, Timestamp time) const {
  const Timestamp held = state.hold.value_or(time);
  state.hold = strategy_.timestamp == PaneTime::earliest ? std::min(held, time) : std::max(held, time);
}

/// Visits each window with a due timer once. Only the clocks matter then, not which timer it was.
std::vector<Bundle> Grouping::fire_timers() {
  std::set<Slot> woken;
  KeyWatermarks key_watermarks;
  const auto wake = [&](std::set<Timer>& timers, Timestamp now) {
    auto timer = timers.begin();
    for (; timer != timers.end() && timer->time < now; ++timer) {
      const Slot& slot = timer->slot;
      if (!keys_[slot.key].contains(slot.window)) continue;
      woken.insert(slot);
      if (!key_watermarks.contains(slot.key)) key_watermarks[slot.key] = key_watermark(slot.key);
    }
    timers.erase(timers.begin(), timer);
  };
  wake(clock_timers_, clock_);
  wake(event_timers_, watermark_);
  return visit(woken, key_watermarks);
}

std::vector<Bundle> Grouping::visit(const std::set<Slot>& slots, const KeyWatermarks& key_watermarks) {
  std::vector<Bundle> panes;
  for (const Slot& slot : slots) {
    TriggerState& trigger = state_of(slot).trigger;
    if (!expired(slot.window)) {
      if (!trigger.ready(context(slot))) continue;
      trigger.on_fire(context(slot));
      if (trigger.finished()) throw std::logic_error("a trigger that can finish early was not refused");
    }
    Bundle pane = fire(slot, key_watermarks.at(slot.key));
    if (!pane.empty()) panes.push_back(std::move(pane));
    if (expired(slot.window)) erase(slot);
  }
  return panes;
}

/// A pane after its retractions, or nothing if the pane is not worth emitting.
Bundle Grouping::fire(const Slot& slot, Timestamp key_watermark) {
  State& state = state_of(slot);
  const Pane pane = next_pane(slot.window, state, key_watermark);
  const Timestamp time = std::exchange(state.hold, {}).value_or(slot.window.last());
  const bool emitted = std::exchange(state.has_new_data, false) ||
                       (pane.timing == Timing::on_time && strategy_.empty_on_time == EmptyPane::emit) ||
                       (pane.last && strategy_.empty_closing == EmptyPane::emit);
  if (!emitted) return {};

  Bundle bundle = std::exchange(state.replaced, {});
  summary_.retractions += bundle.size();
  // A window whose every element was retracted has no result, as in a batch.
  if (strategy_.mode == Mode::retracting && state.contents.empty()) return bundle;
  ++summary_.panes;
  bundle.push_back({.key = slot.key, .stamp = {time, slot.window, pane}});
  for (const auto& [value, value_time] : state.contents) bundle.back().values.push_back(value);
  state.previous = pane;
  if (strategy_.mode == Mode::discarding) state.contents.clear();
  if (strategy_.mode == Mode::retracting) {
    state.replaced = {bundle.back()};
    state.replaced.back().stamp.retraction = true;
  }
  return bundle;
}

Pane Grouping::next_pane(const Window& window, const State& state, Timestamp key_watermark) const {
  const Pane previous = state.previous.value_or(Pane{-1, -1, Timing::early});
  Timing timing = past(window) ? Timing::on_time : Timing::early;
  if (key_watermark > window.last() || previous.timing != Timing::early) timing = Timing::late;
  return {.index = previous.index + 1,
          .non_speculative_index = timing == Timing::early ? -1 : previous.non_speculative_index + 1,
          .timing = timing,
          .first = !state.previous,
          .last = expired(window)};
}

/// Clock timers stay, and find no window.
void Grouping::erase(const Slot& slot) {
  keys_[slot.key].erase(slot.window);
  event_timers_.erase({slot.window.last(), slot});
  event_timers_.erase({expiry(slot.window), slot});
}

/// The input watermark, held back by the key's unfired data and pending timers.
Timestamp Grouping::key_watermark(const std::string& key) const {
  Timestamp result = watermark_;
  if (!keys_.contains(key)) return result;
  for (const auto& [window, state] : keys_.at(key)) {
    const bool awaits_end = event_timers_.contains({window.last(), {window, key}});
    result = std::min({result, state.hold.value_or(max_time), awaits_end ? window.last() : expiry(window)});
  }
  return result;
}

Timestamp Grouping::output_watermark() const {
  Timestamp result = watermark_;
  for (const auto& [key, windows] : keys_) {
    result = std::min(result, key_watermark(key));
    // A retraction has its pane's time, and must still find that time's windows open downstream.
    for (const auto& [window, state] : windows) {
      for (const Element& owed : state.replaced)
        result = std::min(result, owed.stamp.time + strategy_.lateness);
    }
  }
  return result;
}

Timestamp Grouping::expiry(const Window& window) const {
  return std::min(window.last() + strategy_.lateness, end_of_global_window);
}

Grouping::State& Grouping::state_of(const Slot& slot) {
  std::map<Window, State>& live = keys_[slot.key];
  if (!live.contains(slot.window)) live.emplace(slot.window, State{TriggerState(strategy_.trigger)});
  return live.at(slot.window);
}

TriggerContext Grouping::context(const Slot& slot) {
  return {.past = past(slot.window),
          .merging = strategy_.windows->merges(),
          .clock = clock_,
          .wake_at_window_end = [this, slot] { event_timers_.insert({slot.window.last(), slot}); },
          .wake_at_clock = [this, slot](Timestamp time) { clock_timers_.insert({time, slot}); }};
}

}  // namespace tidemark::model
