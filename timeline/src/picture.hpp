#pragma once

#include <span>
#include <vector>

#include "tidemark/report/html.hpp"
#include "tidemark/timeline/event_text.hpp"
#include "tidemark/trace.hpp"

namespace tidemark::timeline {

/// What happened to one key in one step, as shapes in event time and arrival time.
struct Scene {
  /// A window, for as long as it had these bounds.
  struct Life {
    Window window;
    Timestamp from;
    Timestamp until = max_time;
  };

  struct Firing {
    const TraceEvent* pane = nullptr;  ///< It may be a retraction.
    bool is_withdrawn = false;         ///< By a later retraction.
  };

  struct Mark {
    Timestamp watermark;
    Timestamp clock;
  };

  /// The events must outlive it.
  explicit Scene(std::span<const TraceEvent> events);

  std::vector<const TraceEvent*> elements;
  std::vector<Firing> panes;
  std::vector<Life> windows;
  std::vector<Mark> watermarks;
  Window event_times{max_time, min_time};  ///< From the least that there is to draw to the greatest.
  Window arrivals{max_time, min_time};
};

/// An SVG of this many pixels across. With `milliseconds`, the scene's clock counts a script's steps.
[[nodiscard]] report::Html picture_of(const Scene& scene, TimeStyle style, double width);

}  // namespace tidemark::timeline
