#pragma once

#include <string>

#include "tidemark/trace.hpp"

namespace tidemark::timeline {

/// Whether times are dates, or a script's milliseconds.
enum class TimeStyle : std::uint8_t { dates, milliseconds };

/// A trace's event in words, in parts that make a line or a table's row.
struct EventText {
  std::string subject;  ///< A record's place, or which pane it is.
  std::string time;     ///< The event time, if the subject is an element.
  std::string watermark;
  std::string outcome;
};

[[nodiscard]] EventText text_of(const TraceEvent& event, TimeStyle style);

/// The whole line, for a log.
[[nodiscard]] std::string line_of(const TraceEvent& event);

[[nodiscard]] inline bool is_element(const TraceEvent& event) {
  return event.kind <= TraceEvent::Kind::filtered;
}

}  // namespace tidemark::timeline
