#include "grouping/session_merger.hpp"

#include <algorithm>
#include <functional>
#include "time/arithmetic.hpp"

namespace tidemark::detail {

void SessionMerger::merge(std::span<WindowAssignment> assignments) {
  by_start_.clear();
  for (WindowAssignment& assignment : assignments) by_start_.push_back(&assignment);
  if (by_start_.size() > 1) {
    std::ranges::sort(by_start_, [](const WindowAssignment* a, const WindowAssignment* b) {
      return a->key != b->key ? std::less{}(a->key, b->key) : a->window.start < b->window.start;
    });
  }
  for (Assignments left = by_start_; !left.empty();) left = left.subspan(merge_first(left));
}

std::size_t SessionMerger::merge_first(Assignments by_start) {
  StoredKey& key = *by_start.front()->key;
  const Window proposed = by_start.front()->window;
  Window span = proposed;
  bool all_alike = true;
  const auto join = [&](const Window& window) {
    span = {earlier(span.start, window.start), later(span.end, window.end)};
    all_alike = all_alike && window == proposed;
  };

  sources_.clear();
  std::size_t count = 1;
  for (WindowState* live = windows_.store.first_ending_after(windows_.of(key), span.start);;) {
    const bool more_are_left = count < by_start.size();
    if (live != nullptr && live->window.start < span.end) {
      join(live->window);
      sources_.push_back(live);
      // The next window is seldom in the cache, and cannot be reached unless the span sticks out of this one.
      live = span.end > live->window.end || more_are_left ? live->next : nullptr;
    } else if (more_are_left && by_start[count]->key == &key && by_start[count]->window.start < span.end) {
      join(by_start[count++]->window);
    } else {
      break;
    }
  }

  WindowState& result =
      all_alike ? windows_.store.find_or_open(windows_.of(key), span) : merge_sources(key, span);
  const Assignments joined = by_start.first(count);
  if (count > 1) std::ranges::sort(joined);
  for (const Route* previous = nullptr; WindowAssignment * assignment : joined) {
    if (std::exchange(previous, assignment->route) != assignment->route) assignment->state = &result;
  }
  return count;
}

/// Makes one window of `sources_`, which are in order. The earliest lives on as the result.
WindowState& SessionMerger::merge_sources(StoredKey& key, const Window& span) {
  WindowState& result =
      sources_.empty() ? windows_.store.find_or_open(windows_.of(key), span) : *sources_.front();
  if (result.window != span) {
    panes_.set_history(result, {});
    result.armed = false;
  }
  trigger_.on_merge(result, sources_, span);
  for (std::size_t i = 1; i < sources_.size(); ++i) panes_.absorb(key, result, *sources_[i]);
  result.window = span;
  if (panes_.keeps_holds() && windows_.strategy.timestamp == PaneTime::end)
    panes_.set_hold(key, result, sources_.empty() || windows_.is_past(span) ? no_hold : span.last());
  trigger_.grant_visits(key, result);
  return result;
}

}  // namespace tidemark::detail
