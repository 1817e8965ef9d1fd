#pragma once

#include "tidemark/time.hpp"
#include "time/order.hpp"

namespace tidemark::detail {

/// A key's first timer on each clock. Until a time passes one of them, only an element can concern the key.
struct Wakes {
  Timestamp event_time = Timestamp::max();
  Timestamp clock = Timestamp::max();

  [[nodiscard]] bool is_due(const Wakes& now) const {
    return event_time < now.event_time || clock < now.clock;
  }
};

[[nodiscard]] inline Wakes earliest(const Wakes& a, const Wakes& b) {
  return {earlier(a.event_time, b.event_time), earlier(a.clock, b.clock)};
}

}  // namespace tidemark::detail
