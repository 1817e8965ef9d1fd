#include "kafka/anchor.hpp"

#include <fmt/core.h>

#include <boost/crc.hpp>

#include <utility>

#include "kafka/client/rdkafka_fetcher.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/saved.hpp"
#include "tidemark/io/message.hpp"

namespace tidemark::sources {

using io::detail::advice;
using io::detail::Tag;
using io::detail::to_saved;

std::string bookmark_of(std::optional<Timestamp> time, std::optional<std::string_view> payload) {
  constexpr std::size_t most_bytes = 1024;
  const std::string_view bytes = payload.value_or("").substr(0, most_bytes);
  boost::crc_32_type checksum;
  checksum.process_bytes(bytes.data(), bytes.size());
  return to_saved(Tag{"Kafka message"}, std::pair{time, std::uint32_t{checksum.checksum()}});
}

Anchor anchor_of(const FetchedMessage& message) {
  return {message.offset, bookmark_of(message.time, message.payload)};
}

void refuse_replaced_log(const PartitionId& partition) {
  throw Error(advice(
      "{} no longer has the message that was read last, or one before it: it was truncated or made anew; "
      "give --start, and if the job has state, reset the source's step",
      partition_name(partition.topic, partition.number)));
}

bool excuse_absence(const Cluster& cluster, const PartitionId& partition, const Anchor& anchor) {
  const std::optional<Offsets> beginnings = cluster.beginnings({&partition, 1});
  if (!beginnings || beginnings->front() > anchor.offset) return beginnings.has_value();
  const std::optional<bool> compacted = cluster.may_be_compacted(partition.topic);
  if (compacted == false) refuse_replaced_log(partition);
  return compacted.has_value();
}

bool verify(Cluster& cluster, const PartitionId& partition, const Anchor& anchor) {
  const Owned<rd_kafka_message_t> first = cluster.fetch_first(partition, anchor.offset);
  if (!first) return false;
  const bool is_message = first->err == RD_KAFKA_RESP_ERR_NO_ERROR;
  const bool is_end = first->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
  if ((is_message || is_end) && first->offset > anchor.offset)
    return excuse_absence(cluster, partition, anchor);
  if (is_message) {
    if (anchor_of(view_of(*first)) != anchor) refuse_replaced_log(partition);
    return true;
  }
  if (!is_end && first->err != RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
    cluster.client().warn(fmt::format("{}: {}; trying again",
                                      partition_name(partition.topic, partition.number),
                                      rd_kafka_message_errstr(first.get())));
    return false;
  }
  if (cluster.end_before(partition, anchor.offset + 1)) refuse_replaced_log(partition);
  const std::optional<Offsets> beginnings = cluster.beginnings({&partition, 1});
  return beginnings && beginnings->front() > anchor.offset;
}

void TopicVerifier::note(const PartitionId& partition, const Anchor& anchor) {
  const TopicAnchor noted{partition.number, anchor};
  const std::scoped_lock lock(mutex_);
  if (forgotten_.contains(partition.topic)) return;
  const auto anchors = anchors_.find(partition.topic);
  if (anchors == anchors_.end()) {
    anchors_.emplace(partition.topic, TopicAnchors{noted, noted});
  } else {
    anchors->second.newest = noted;
  }
}

void TopicVerifier::verify_topics(bool all) {
  const std::scoped_lock one_at_a_time(verifying_);
  for (const auto& [topic, before] : all_anchors()) {
    if (!before.newest && !all) continue;
    if (!verify(cluster_, {topic, before.oldest.partition}, before.oldest.anchor)) continue;
    const std::scoped_lock lock(mutex_);
    TopicAnchors& anchors = anchors_.at(topic);
    anchors.oldest = before.newest.value_or(before.oldest);
    if (anchors.newest == before.newest) anchors.newest.reset();
  }
}

void TopicVerifier::forget(const std::string& topic) {
  const std::scoped_lock lock(verifying_, mutex_);
  anchors_.erase(topic);
  forgotten_.insert(topic);
}

void TopicVerifier::expect(const std::string& topic) {
  const std::scoped_lock lock(mutex_);
  forgotten_.erase(topic);
}

std::map<std::string, TopicAnchor> TopicVerifier::save() const {
  std::map<std::string, TopicAnchor> oldest;
  for (const auto& [topic, anchors] : all_anchors()) oldest[topic] = anchors.oldest;
  return oldest;
}

std::map<std::string, TopicVerifier::TopicAnchors> TopicVerifier::all_anchors() const {
  const std::scoped_lock lock(mutex_);
  return anchors_;
}

}  // namespace tidemark::sources
