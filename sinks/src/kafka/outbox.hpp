#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "commit/pending_output.hpp"
#include "kafka/committer.hpp"
#include "tidemark/checkpoint.hpp"

namespace tidemark::sinks {

/// Keeps a sink's messages back until a checkpoint has stored them, and then has them committed.
class Outbox {
 public:
  /// Whether the last checkpoint has messages that may not have been committed. Throws `StateMismatch` if it
  /// may have output that this sink cannot commit.
  [[nodiscard]] static bool has_uncommitted(const Recovery& recovery);

  /// Throws `StateMismatch` if uncommitted messages were meant for another cluster.
  static void require_cluster(const Recovery& recovery, const std::string& cluster_id);

  /// Commits what the last checkpoint left uncommitted, to the topic that it was meant for.
  Outbox(const KafkaConnection& connection, std::string topic, const Notify& notify,
         const Recovery& recovery);

  void open() { committer_.require(topic_); }

  /// Takes what a `MessageEncoder` made.
  void add(std::string_view messages) { messages_.add(messages); }

  /// The transaction must not outlive the outbox.
  [[nodiscard]] std::unique_ptr<Transaction> cut(const Checkpoint& checkpoint);

 private:
  class Cut;

  std::string topic_;
  Committer committer_;
  PendingOutput messages_;
};

}  // namespace tidemark::sinks
