#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tidemark/timeline/event_text.hpp"

namespace tidemark::timeline {

/// The events of one key in one step.
struct Section {
  std::string title;
  std::vector<TraceEvent> events;
};

/// A page with a picture and a table for each section.
[[nodiscard]] std::string page_of(std::string_view title, std::string_view preface,
                                  const std::vector<Section>& sections, TimeStyle style);

}  // namespace tidemark::timeline
