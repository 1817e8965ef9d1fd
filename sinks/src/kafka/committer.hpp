#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "commit/spool.hpp"
#include "kafka/markers.hpp"

namespace tidemark::sinks {

/// Puts each checkpoint's output into Kafka once, however often it is asked to, by this process or a later
/// one.
///
/// librdkafka cannot finish another producer's transaction, nor always tell how its own ended. So a
/// transaction also writes a marker, and every doubt is settled in one way: a new producer fences the old,
/// and sends what the last committed marker does not cover. For one thread at a time.
class Committer {
 public:
  /// Fences earlier producers with this transactional id. Throws if the brokers do not answer.
  Committer(KafkaConnection connection, std::string id, Notify notify);

  [[nodiscard]] const std::string& cluster_id() const { return cluster_id_; }

  /// The checkpoint of the last committed output, or 0.
  [[nodiscard]] std::uint64_t last_checkpoint() const { return marker_.checkpoint; }

  /// See `Producer::require`.
  void require(const std::string& topic) { producer_->require(topic); }

  /// `messages` are what a `MessageEncoder` made. Waits out an outage, and throws `Error` for what persists.
  void commit(std::uint64_t checkpoint, const std::string& topic, const SpoolReader& messages);

  /// Goes back to an earlier checkpoint, all of whose output counts as committed.
  void rewind(std::uint64_t checkpoint);

 private:
  [[nodiscard]] Marker connect();
  void reconnect();
  void fit_batches(const std::string& topic);
  void send_missing(std::uint64_t checkpoint, const std::string& topic, SpoolReader messages);
  void transact(const std::string& topic, std::string_view messages, const Marker& marker);

  KafkaConnection connection_;
  std::string id_;
  Notify notify_;
  std::uint64_t run_;
  std::unique_ptr<Producer> producer_;  // None after a failure.
  Marker marker_;                       // The last that is known to be committed.
  std::optional<Marker> in_doubt_;
  std::string cluster_id_;
  std::string fitted_topic_;  // The one that the batches are known to suit.
};

}  // namespace tidemark::sinks
