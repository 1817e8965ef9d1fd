#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kafka/direct/record_batches.hpp"

// Version 10 of Kafka's Fetch, for one partition. It is the first that carries Zstandard.

namespace tidemark::sources {

/// A request for what a log has now: the broker does not wait for more.
struct FetchRequest {
  std::int32_t id = 0;  ///< The response repeats it.
  std::string client;
  std::string topic;
  std::int32_t partition = 0;
  std::int64_t offset = 0;
  std::int32_t max_bytes = 0;  ///< The first batch comes whole, even if it is larger.
  bool committed_only = true;
};

struct FetchResponse {
  std::string_view log;  ///< From the start of the batch that has the offset.
  std::vector<AbortedTransaction> aborted;
};

[[nodiscard]] std::string encode(const FetchRequest& request);

/// Throws `BadInput` if the bytes are no answer to the request, or tell of an error.
[[nodiscard]] FetchResponse decode_response(const FetchRequest& request, std::string_view bytes);

}  // namespace tidemark::sources
