#include "kafka/client/consumer_group.hpp"

#include <utility>

namespace tidemark::sources {
namespace {

constexpr int coordinator_timeout_ms = 3000;

KafkaClient::Setup outsider_of(const std::string& group) {
  const std::string timeout = std::to_string(coordinator_timeout_ms);
  return {.required = {{"group.id", group},
                       {"enable.auto.commit", "false"},
                       // Otherwise an open transaction with offsets of the group would hold up the answer.
                       {"isolation.level", "read_uncommitted"},
                       // A commit waits this long for a coordinator or an answer, and closing waits for it.
                       {"session.timeout.ms", timeout},
                       {"socket.timeout.ms", timeout}}};
}

}  // namespace

ConsumerGroup::ConsumerGroup(const KafkaConnection& connection, std::string name)
    : name_(std::move(name)),
      client_(connection, outsider_of(name_)),
      answers_(rd_kafka_queue_new(client_.get())) {}

std::optional<Offsets> ConsumerGroup::committed(std::span<const PartitionId> partitions) {
  const Owned<PartitionList> list = list_of(partitions, Offsets(partitions.size(), no_offset));
  return fetch(*list) == RD_KAFKA_RESP_ERR_NO_ERROR ? offsets_in(*list, partitions) : std::nullopt;
}

rd_kafka_resp_err_t ConsumerGroup::commit(std::span<const PartitionId> partitions, const Offsets& offsets) {
  // librdkafka may yet send an earlier commit again, which would undo this one.
  if (commit_pending_) {
    const auto error = await_commit();
    if (commit_pending_) return error;
  }
  // A commit cannot be withdrawn, so a fetch is what waits for the coordinator.
  if (!in_contact_) {
    if (const auto error = fetch(*list_of(partitions, offsets)); !in_contact_) return error;
  }
  const auto error = rd_kafka_commit_queue(client_.get(), list_of(partitions, offsets).get(), answers_.get(),
                                           nullptr, nullptr);
  commit_pending_ = error == RD_KAFKA_RESP_ERR_NO_ERROR;
  return commit_pending_ ? await_commit() : error;
}

rd_kafka_resp_err_t ConsumerGroup::fetch(PartitionList& list) {
  const auto error = rd_kafka_committed(client_.get(), &list, coordinator_timeout_ms);
  take_errors();
  in_contact_ = error == RD_KAFKA_RESP_ERR_NO_ERROR;
  if (in_contact_) forbidden_ = false;
  return forbidden_ ? RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED : error;
}

rd_kafka_resp_err_t ConsumerGroup::await_commit() {
  const Owned<rd_kafka_event_t> answer(rd_kafka_queue_poll(answers_.get(), coordinator_timeout_ms));
  take_errors();
  commit_pending_ = !answer;
  const auto error = answer ? rd_kafka_event_error(answer.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT;
  if (error == RD_KAFKA_RESP_ERR__NO_OFFSET) return RD_KAFKA_RESP_ERR_NO_ERROR;
  in_contact_ = error == RD_KAFKA_RESP_ERR_NO_ERROR;
  return in_contact_ ? first_error(*rd_kafka_event_topic_partition_list(answer.get())) : error;
}

// A broker's refusal to name the coordinator comes only as a message, and only once.
void ConsumerGroup::take_errors() {
  client_.poll();
  while (const Owned<rd_kafka_message_t> message{rd_kafka_consumer_poll(client_.get(), 0)}) {
    if (message->err == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED) forbidden_ = true;
  }
}

}  // namespace tidemark::sources
