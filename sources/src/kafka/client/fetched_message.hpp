#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tidemark/io/message_headers.hpp"
#include "tidemark/time.hpp"

namespace tidemark::sources {

/// A view of a message, whichever client fetched it.
struct FetchedMessage {
  std::int64_t offset = 0;
  std::optional<Timestamp> time;
  std::optional<std::string_view> key;
  std::optional<std::string_view> payload;
  MessageHeaders headers;
};

/// Kafka's timestamp is negative where a message has none.
[[nodiscard]] inline std::optional<Timestamp> kafka_time(std::int64_t milliseconds) {
  if (milliseconds < 0) return std::nullopt;
  return Timestamp{std::min(Duration{milliseconds}, max_duration - tick)};
}

}  // namespace tidemark::sources
