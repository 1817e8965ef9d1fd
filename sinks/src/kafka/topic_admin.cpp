#include "kafka/topic_admin.hpp"

#include <chrono>
#include <memory>
#include <span>

#include "tidemark/io/detail/json.hpp"
#include "tidemark/io/detail/outage.hpp"

namespace tidemark::sinks {

using io::detail::BackOff;
using io::detail::Deadline;
using io::detail::milliseconds_of;
using io::detail::Owned;
using io::detail::to_json;

namespace {

AdminAnswer answer_of(rd_kafka_resp_err_t error, const char* words) {
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR || error == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) return {};
  const bool has_own_words = words != nullptr && std::string_view(words) != rd_kafka_err2str(error);
  return {error, has_own_words ? to_json(Value::text(words)) : ""};
}

/// Sends one request, by default to the controller. Gives its answer, or the event that says that it timed
/// out.
template <class Request, class Send>
Owned<rd_kafka_event_t> administer(const KafkaClient& client, Send send, Request* request, Duration timeout,
                                   std::optional<std::int32_t> broker = std::nullopt) {
  const Owned<rd_kafka_queue_t> queue(rd_kafka_queue_new(client.get()));
  const Owned<rd_kafka_AdminOptions_t> options(
      rd_kafka_AdminOptions_new(client.get(), RD_KAFKA_ADMIN_OP_ANY));
  rd_kafka_AdminOptions_set_request_timeout(options.get(), milliseconds_of(timeout), nullptr, 0);
  if (broker) rd_kafka_AdminOptions_set_broker(options.get(), *broker, nullptr, 0);
  send(client.get(), &request, 1, options.get(), queue.get());
  return Owned<rd_kafka_event_t>(rd_kafka_queue_poll(queue.get(), 2 * milliseconds_of(timeout)));
}

std::optional<std::int32_t> any_leader_of(const KafkaClient& client, const std::string& topic,
                                          Duration timeout) {
  const rd_kafka_metadata_t* metadata = nullptr;
  rd_kafka_metadata(client.get(), 0, client.topic(topic).get(), &metadata, milliseconds_of(timeout));
  const Owned<const rd_kafka_metadata_t> owner(metadata);
  if (metadata == nullptr || metadata->topic_cnt == 0) return std::nullopt;
  for (const auto& each : std::span(metadata->topics[0].partitions, metadata->topics[0].partition_cnt)) {
    if (each.leader >= 0) return each.leader;
  }
  return std::nullopt;
}

std::optional<std::int64_t> number_in(const rd_kafka_ConfigResource_t* resource, const std::string& name) {
  std::size_t count = 0;
  const rd_kafka_ConfigEntry_t** entries = rd_kafka_ConfigResource_configs(resource, &count);
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    const char* text = rd_kafka_ConfigEntry_value(entry);
    if (text == nullptr || name != rd_kafka_ConfigEntry_name(entry)) continue;
    if (const Value number = to_number_or_null(Value::text(text)); number.kind() == Value::Kind::integer)
      return number.as_integer();
  }
  return std::nullopt;
}

}  // namespace

AdminAnswer create_topic(const KafkaClient& client, const std::string& topic, const KafkaProperties& settings,
                         Duration timeout) {
  constexpr int usual_replicas = -1;
  const Owned<rd_kafka_NewTopic_t> request(
      rd_kafka_NewTopic_new(topic.c_str(), 1, usual_replicas, nullptr, 0));
  for (const auto& [name, value] : settings)
    rd_kafka_NewTopic_set_config(request.get(), name.c_str(), value.c_str());

  const Owned<rd_kafka_event_t> event = administer(client, rd_kafka_CreateTopics, request.get(), timeout);
  if (!event) return {RD_KAFKA_RESP_ERR__TIMED_OUT};
  if (const auto error = rd_kafka_event_error(event.get()); error != RD_KAFKA_RESP_ERR_NO_ERROR)
    return answer_of(error, rd_kafka_event_error_string(event.get()));
  std::size_t count = 0;
  const rd_kafka_topic_result_t* result = rd_kafka_CreateTopics_result_topics(event.get(), &count)[0];
  return answer_of(rd_kafka_topic_result_error(result), rd_kafka_topic_result_error_string(result));
}

std::optional<std::int64_t> topic_setting(const KafkaClient& client, const std::string& topic,
                                          const std::string& name) {
  constexpr Duration longest_wait = std::chrono::seconds{5};
  const std::unique_ptr<rd_kafka_ConfigResource_t, decltype(&rd_kafka_ConfigResource_destroy)> request(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()), rd_kafka_ConfigResource_destroy);
  const Deadline deadline(client.clock(), longest_wait);
  for (BackOff back_off; !deadline.has_passed(); back_off.pause()) {
    const Owned<rd_kafka_event_t> event =
        administer(client, rd_kafka_DescribeConfigs, request.get(), longest_wait,
                   any_leader_of(client, topic, longest_wait));
    if (!event || rd_kafka_event_error(event.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) break;
    std::size_t count = 0;
    const rd_kafka_ConfigResource_t** resources =
        rd_kafka_DescribeConfigs_result_resources(event.get(), &count);
    if (count == 0) break;
    // The broker that is asked may not yet have heard of a new topic.
    if (rd_kafka_ConfigResource_error(resources[0]) != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
      return number_in(resources[0], name);
  }
  return std::nullopt;
}

}  // namespace tidemark::sinks
