#pragma once

#include "clicks/click_model.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::clicks {

/// The object that a web tracker would send for a click. It depends on nothing but the event.
[[nodiscard]] Value tracker_event(const Event& event, bool with_arrival);

}  // namespace tidemark::clicks
