#include "kafka/markers.hpp"

#include <fmt/core.h>

#include <sstream>
#include <thread>

#include "kafka/topic_admin.hpp"
#include "tidemark/sinks/detail/reachability.hpp"

namespace tidemark::sinks {

using io::detail::Deadline;
using io::detail::KafkaError;
using io::detail::milliseconds_of;

namespace {

using namespace std::chrono_literals;

constexpr std::int32_t only_partition = 0;
constexpr std::string_view version = "v1";
constexpr Duration max_wait = 30s;

KafkaClient::Setup reading(const char* isolation, const Notify& notify) {
  return {.required = {{"isolation.level", isolation},
                       {"allow.auto.create.topics", "false"},
                       {"auto.offset.reset", "earliest"},
                       {"enable.auto.commit", "false"},
                       {"enable.auto.offset.store", "false"},
                       {"enable.partition.eof", "true"},
                       {"fetch.min.bytes", "1"},
                       {"fetch.wait.max.ms", "10"},
                       {"queued.min.messages", "1000000"}},
          .notify = notify};
}

void check(const KafkaClient& client, std::string_view action, const AdminAnswer& answer) {
  if (answer.error == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  throw KafkaError(answer.error,
                   fmt::format("cannot {} the topic \"{}\" of Kafka at {}: {}{}{}; exactly-once output needs "
                               "it, compacted, and the rights to read and write it",
                               action, Markers::topic, client.brokers(), rd_kafka_err2str(answer.error),
                               answer.explanation.empty() ? "" : ": ", answer.explanation));
}

void check(const KafkaClient& client, std::string_view action, rd_kafka_resp_err_t error) {
  check(client, action, AdminAnswer{error});
}

AdminAnswer create_marker_topic(const KafkaClient& client) {
  KafkaProperties settings{{"cleanup.policy", "compact"}};
  // Each start reads the topic whole, and its newest segment is never compacted. This size, 50 MiB, is the
  // least that Confluent Cloud allows; where another rule forbids it, the usual one must do.
  settings["segment.bytes"] = "52428800";
  AdminAnswer answer = create_topic(client, Markers::topic, settings, max_wait);
  if (answer.error != RD_KAFKA_RESP_ERR_POLICY_VIOLATION && answer.error != RD_KAFKA_RESP_ERR_INVALID_CONFIG)
    return answer;
  settings.erase("segment.bytes");
  return create_topic(client, Markers::topic, settings, max_wait);
}

struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// The topic's leader may be in the course of being chosen.
Range extent(const KafkaClient& client) {
  const Deadline deadline(client.clock(), max_wait);
  for (Range range;; std::this_thread::sleep_for(50ms)) {
    const auto error = rd_kafka_query_watermark_offsets(client.get(), Markers::topic, only_partition,
                                                        &range.begin, &range.end, milliseconds_of(3s));
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return range;
    if (error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED || deadline.has_passed())
      check(client, "read", error);
  }
}

std::string_view text_of(const void* data, std::size_t size) {
  return {static_cast<const char*>(data), size};
}

struct Found {
  std::int64_t offset = 0;
  std::string value;
};

/// Reads at least to the range's end.
std::optional<Found> find_last(KafkaClient& client, const std::string& key, Range range) {
  const Owned<rd_kafka_topic_t> topic = client.topic(Markers::topic);
  client.connect(topic.get());
  if (rd_kafka_consume_start(topic.get(), only_partition, range.begin) != 0)
    check(client, "read", rd_kafka_last_error());
  const auto stop = [](rd_kafka_topic_t* started) { rd_kafka_consume_stop(started, only_partition); };
  const std::unique_ptr<rd_kafka_topic_t, decltype(stop)> consuming(topic.get(), stop);

  std::optional<Found> found;
  while (range.begin < range.end) {
    const Owned<rd_kafka_message_t> message(
        rd_kafka_consume(topic.get(), only_partition, milliseconds_of(3s)));
    if (!message) {
      client.poll();
      client.warn(
          fmt::format("waiting for a broker, or for another job's transaction in \"{}\"", Markers::topic));
    } else if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      range.begin = message->offset;
    } else {
      check(client, "read", message->err);
      range.begin = message->offset + 1;
      if (text_of(message->key, message->key_len) == key)
        found = {message->offset, std::string(text_of(message->payload, message->len))};
    }
  }
  return found;
}

Marker parse(const Found& found) {
  std::istringstream words(found.value);
  std::string tag;
  Marker marker;
  if (words >> tag >> marker.checkpoint >> marker.messages >> marker.run && tag == version) return marker;
  throw Error(
      fmt::format("offset {} of the topic \"{}\" is no marker that this Tidemark knows; use the release "
                  "that wrote it",
                  found.offset, Markers::topic));
}

}  // namespace

Markers::Markers(const KafkaConnection& connection, const Notify& notify)
    : connection_(connection),
      notify_(notify),
      uncommitted_(connection, reading("read_uncommitted", notify)),
      handle_(uncommitted_.topic(topic)) {
  uncommitted_.connect(handle_.get());
  const auto error = uncommitted_.look_up(handle_.get(), max_wait).error;
  if (error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
    check(uncommitted_, "create", create_marker_topic(uncommitted_));
  // A producer that asked before the brokers had the topic might make them create one that is not compacted.
  static_cast<void>(extent(uncommitted_));
}

// Any open transaction hides all that follows it from a reader of committed messages, so the end of what that
// reader sees proves nothing. It must get past this id's last marker, and need wait for nothing beyond.
std::optional<Marker> Markers::last_of(const std::string& id) {
  const Range whole = extent(uncommitted_);
  const std::optional<Found> written = find_last(uncommitted_, id, whole);
  if (!written) return std::nullopt;
  KafkaClient client(connection_, reading("read_committed", notify_));
  const std::optional<Found> committed = find_last(client, id, {whole.begin, written->offset + 1});
  return committed ? std::optional{parse(*committed)} : std::nullopt;
}

void Markers::write(Producer& producer, const std::string& id, const Marker& marker) {
  const std::string value =
      fmt::format("{} {} {} {}", version, marker.checkpoint, marker.messages, marker.run);
  producer.send_to(topic, only_partition, {.key = id, .payload = value});
}

// Asks about one topic, which need not exist, so that the brokers do not list them all.
void detail::require_brokers_answer(const KafkaConnection& connection) {
  KafkaClient client(connection, {.required = {{"allow.auto.create.topics", "false"}}});
  client.connect(client.topic(Markers::topic).get());
}

}  // namespace tidemark::sinks
