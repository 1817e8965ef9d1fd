#include "kafka/committer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <random>
#include <utility>

namespace tidemark::sinks {

using io::detail::KafkaError;

namespace {

// A transaction must end within transaction.timeout.ms, however much a checkpoint holds.
constexpr std::size_t part_bytes = std::size_t{4} << 20U;

// A new producer cures some errors, such as a broken sequence or a transaction that has expired.
constexpr int attempts = 3;

bool is_outage(rd_kafka_resp_err_t code) {
  constexpr std::array codes{RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN,
                             RD_KAFKA_RESP_ERR__MSG_TIMED_OUT,
                             RD_KAFKA_RESP_ERR__RESOLVE,
                             RD_KAFKA_RESP_ERR__TIMED_OUT,
                             RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE,
                             RD_KAFKA_RESP_ERR__TRANSPORT,
                             RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE,
                             RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE,
                             RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS,
                             RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS_AFTER_APPEND,
                             RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION,
                             RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT};
  return std::ranges::find(codes, code) != codes.end();
}

}  // namespace

Committer::Committer(KafkaConnection connection, std::string id, Notify notify)
    : connection_(std::move(connection)),
      id_(std::move(id)),
      notify_(std::move(notify)),
      run_(std::random_device{}()),
      marker_(connect()),
      cluster_id_(producer_->cluster_id()) {}

Marker Committer::connect() {
  Markers markers(connection_, notify_);
  producer_ = std::make_unique<Producer>(connection_, notify_, id_);
  producer_->connect(Markers::topic);
  producer_->fence();
  return markers.last_of(id_).value_or(Marker{});
}

void Committer::reconnect() {
  const Marker found = connect();
  if (found != marker_ && found != in_doubt_) {
    throw Error(
        fmt::format("the marker of {} in the topic \"{}\" is not as this run left it; check that no other "
                    "job runs on a copy of this state, and that the topic is compacted and kept",
                    id_, Markers::topic));
  }
  marker_ = found;
}

void Committer::fit_batches(const std::string& topic) {
  if (std::exchange(fitted_topic_, topic) != topic && producer_->fit_batches(topic, connection_)) reconnect();
}

void Committer::commit(std::uint64_t checkpoint, const std::string& topic, const SpoolReader& messages) {
  for (int failures = 0;;) {
    try {
      if (!producer_) reconnect();
      if (!messages.at_end()) fit_batches(topic);
      send_missing(checkpoint, topic, messages);
      return;
    } catch (const KafkaError& error) {
      const std::unique_ptr<Producer> failed = std::move(producer_);
      fitted_topic_.clear();  // Its limit may have been lowered.
      if (!is_outage(error.code()) && ++failures == attempts) {
        if (failed) failed->abandon();
        throw Error(fmt::format(
            "{}. The checkpoint keeps this output for the next run, unless the step is reset", error.what()));
      }
      if (notify_) notify_(fmt::format("Kafka: {}; trying again", error.what()));
    }
  }
}

void Committer::send_missing(std::uint64_t checkpoint, const std::string& topic, SpoolReader messages) {
  const std::uint64_t committed = marker_.checkpoint == checkpoint ? marker_.messages : 0;
  if (committed == Marker::all) return;
  std::uint64_t count = 0;
  std::string part;
  while (!messages.at_end()) {
    for (std::string_view piece = messages.next(); !piece.empty();) {
      const std::string_view rest = piece;
      static_cast<void>(take_message(piece));
      if (++count <= committed) continue;
      part.append(rest.substr(0, rest.size() - piece.size()));
      const bool is_last = piece.empty() && messages.at_end();
      if (!is_last && part.size() < part_bytes) continue;
      transact(topic, part, {checkpoint, is_last ? Marker::all : count, run_});
      part.clear();
    }
  }
}

void Committer::rewind(std::uint64_t checkpoint) {
  transact(Markers::topic, {}, {checkpoint, Marker::all, run_});
}

void Committer::transact(const std::string& topic, std::string_view messages, const Marker& marker) {
  in_doubt_ = marker;
  producer_->begin();
  producer_->send_all(topic, messages);
  Markers::write(*producer_, id_, marker);
  producer_->commit();
  marker_ = marker;
}

}  // namespace tidemark::sinks
