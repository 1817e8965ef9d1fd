#include "picture.hpp"

#include <algorithm>
#include <map>

#include "tidemark/timeline/event_text.hpp"

namespace tidemark::timeline {
namespace {

void widen(Window& range, Timestamp time) {
  if (time > min_time && time < end_of_global_window)
    range = {std::min(range.start, time), std::max(range.end, time)};
}

void add_pane(const TraceEvent& event, std::vector<Scene::Firing>& panes) {
  for (auto& [earlier, is_withdrawn] : panes) {
    if (event.stamp.retraction && !earlier->stamp.retraction && earlier->stamp.window == event.stamp.window)
      is_withdrawn = true;
  }
  panes.push_back({&event});
}

}  // namespace

Scene::Scene(std::span<const TraceEvent> events) {
  std::map<Window, Timestamp> open;
  const auto close = [&](const Window& window, Timestamp clock) {
    if (const auto entry = open.extract(window)) windows.push_back({window, entry.mapped(), clock});
  };
  for (const TraceEvent& event : events) {
    const bool input_goes_on = event.watermark != max_time;
    widen(arrivals, event.clock);
    if (input_goes_on && event.watermark != min_time) watermarks.push_back({event.watermark, event.clock});
    while (input_goes_on && !open.empty() &&
           event.watermark > open.begin()->first.last() + event.allowed_lateness)
      close(Window{open.begin()->first}, event.clock);
    for (const Window& window : event.merged) close(window, event.clock);
    for (const Window& window : event.windows) {
      open.emplace(window, event.clock);
      widen(event_times, window.start);
      widen(event_times, window.end);
    }
    if (event.kind == TraceEvent::Kind::pane) add_pane(event, panes);
    if (!is_element(event)) continue;
    elements.push_back(&event);
    widen(event_times, event.stamp.time);
    if (event.watermark > event.stamp.time) widen(event_times, event.watermark);
  }
  for (const auto& [window, from] : open) windows.push_back({window, from});
}

}  // namespace tidemark::timeline
