#include "tidemark/jobs/windowing.hpp"

#include "tidemark/jobs/parse.hpp"

namespace tidemark::jobs {

Options options(WindowingSpec& spec) {
  const auto set_window = [&spec](std::string_view text) {
    // The offset and the zone may come later, but a misspelling belongs to this option.
    static_cast<void>(parse_windows(text));
    spec.window = text;
  };
  Firing& firing = spec.firing;
  return {
      {"window", "WINDOW",
       "`global` (the default), `fixed:1m`, `sliding:1h/1m` (size/period), `session:30m` (gap), or on the "
       "calendar `days:1`, `weeks:1`, `months:1`, `years:1`.",
       set_window},
      {"window-offset", "DURATION", "Starts fixed, sliding and calendar windows this much later.",
       store(spec.offset, parse_duration)},
      {"timestamp", "WHICH",
       "The event time of a pane: its window's `end` (the default), or its `earliest` or `latest` record.",
       store(firing.timestamp, parse_pane_time)},
      {"lateness", "DURATION",
       "How long a window still takes records after the watermark passes its end. Default: `0`.",
       store(firing.allowed_lateness, parse_duration)},
      {"trigger", "TRIGGER",
       "When a window fires, such as `watermark(early=delay(1m), late=count(1))` or `repeat(count(100))`. "
       "Default: at the watermark, then for each late record.",
       store(firing.trigger, parse_trigger)},
      {"mode", "MODE",
       "What a window's later panes hold: only new records (`discarding`), all so far (`accumulating`), or "
       "all so far after a retraction of the earlier pane (`retracting`). Needed if a window can fire twice.",
       store(firing.mode, parse_mode)},
      {"on-time", "WHEN", "Emits the on-time pane `always` (the default) or only if `non-empty`.",
       store(firing.empty_on_time, parse_empty_pane)},
      {"closing", "WHEN", "Emits a pane as the window expires `always` or only if `non-empty` (the default).",
       store(firing.empty_closing, parse_empty_pane)},
  };
}

Windows make_windows(const WindowingSpec& spec, const std::string& zone) {
  return parse_windows(spec.window.value_or("global"), {.zone = zone, .offset = spec.offset});
}

}  // namespace tidemark::jobs
