#include "kafka/client/rdkafka_fetcher.hpp"

#include <algorithm>
#include <cstdlib>

namespace tidemark::sources {
namespace {

constexpr std::size_t kib = 1024;
constexpr std::size_t fetch_budget = 16 * kib * kib;

bool has_queue_backoff() { return rd_kafka_version() >= 0x02020000; }

KafkaProperties tuning(const KafkaConnection& connection, std::size_t partitions) {
  const std::size_t share =
      std::clamp(fetch_budget / std::max<std::size_t>(partitions, 1), 32 * kib, kib * kib);
  // A partition whose queue has room again must wait out the fetch in flight, so fetches are kept short. But
  // an idle source pays for each, by the partition.
  const std::size_t wait_ms = std::clamp<std::size_t>(partitions * 2, 25, 500);
  KafkaProperties properties{{"max.partition.fetch.bytes", std::to_string(share)},
                             {"queued.max.messages.kbytes", std::to_string(share / kib)},
                             {"queued.min.messages", std::to_string(share / 64)},
                             {"fetch.max.bytes", std::to_string(fetch_budget)},
                             {"fetch.wait.max.ms", std::to_string(wait_ms)},
                             {"fetch.error.backoff.ms", "100"},
                             {"check.crcs", "true"}};
  // The request for metadata is the only sign that a fetch has failed, so it must come before the next fetch.
  properties["topic.metadata.refresh.fast.interval.ms"] = "5";
  if (has_queue_backoff()) properties["fetch.queue.backoff.ms"] = "2";

  // librdkafka insists that a fetch can hold the largest message.
  const auto largest = connection.properties.find("message.max.bytes");
  if (largest != connection.properties.end() &&
      std::strtoull(largest->second.c_str(), nullptr, 0) > fetch_budget)
    properties["fetch.max.bytes"] = largest->second;
  return properties;
}

std::optional<std::string_view> nullable_bytes(const void* data, std::size_t size) {
  return data ? std::optional{std::string_view(static_cast<const char*>(data), size)} : std::nullopt;
}

}  // namespace

FetchedMessage view_of(const rd_kafka_message_t& message) {
  return {.offset = message.offset,
          .time = kafka_time(rd_kafka_message_timestamp(&message, nullptr)),
          .key = nullable_bytes(message.key, message.key_len),
          .payload = nullable_bytes(message.payload, message.len)};
}

MessageHeaders headers_of(const rd_kafka_message_t& message, std::string& buffer) {
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return {};
  buffer.clear();
  for (std::size_t i = 0; i < rd_kafka_header_cnt(headers); ++i) {
    const char* name = nullptr;
    const void* value = nullptr;
    std::size_t size = 0;
    rd_kafka_header_get_all(headers, i, &name, &value, &size);
    MessageHeaders::append(buffer, {name, nullable_bytes(value, size)});
  }
  return MessageHeaders(buffer);
}

RdkafkaFetcher::RdkafkaFetcher(const KafkaConnection& connection, std::size_t partitions, const Clock& clock)
    : client_(connection, {.defaults = tuning(connection, partitions),
                           .required = {{"auto.offset.reset", "error"},
                                        {"enable.auto.commit", "false"},
                                        {"enable.auto.offset.store", "false"},
                                        {"enable.partition.eof", "true"}},
                           .on_request =
                               [counted = breaks_, &clock](std::int32_t broker, std::int16_t api_key) {
                                 counted->note_request(broker, api_key, clock.steady_time());
                               },
                           .clock = &clock}),
      full_messages_(std::stoull(client_.property("queued.min.messages"))),
      full_bytes_(std::stoull(client_.property("queued.max.messages.kbytes")) * 1000),
      username_(client_.property("sasl.username")),
      password_(client_.property("sasl.password")) {
  breaks_->expect_fetches_within(Duration{std::stoll(client_.property("fetch.wait.max.ms"))} +
                                 std::chrono::seconds{1});
}

// Before 2.2, a broker's thread whose queues are all full sleeps for a second, however soon they empty. The
// one call that wakes it without a request or a loss of messages is to restate the credentials, even empty.
void RdkafkaFetcher::drained(std::size_t messages, std::size_t bytes) {
  if (has_queue_backoff() || !fills_queue(messages, bytes)) return;
  rd_kafka_error_destroy(rd_kafka_sasl_set_credentials(client_.get(), username_.c_str(), password_.c_str()));
}

}  // namespace tidemark::sources
