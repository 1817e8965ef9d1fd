#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "kafka/client/cluster.hpp"
#include "kafka/client/fetched_message.hpp"
#include "kafka/saved_state.hpp"

// A log can be truncated and refilled, or its topic made anew, and offsets alone do not show it. Leader
// epochs and topic ids would, but librdkafka 2.0.2 has neither. So a message that was read is fetched again.

namespace tidemark::sources {

/// Tells a message from others at its offset. A stored format.
[[nodiscard]] std::string bookmark_of(std::optional<Timestamp> time, std::optional<std::string_view> payload);

[[nodiscard]] Anchor anchor_of(const FetchedMessage& message);

[[noreturn]] void refuse_replaced_log(const PartitionId& partition);

/// Explains an anchor that a fetch has passed over. Throws `Error` unless retention or compaction can have
/// taken it. False if no broker says.
[[nodiscard]] bool excuse_absence(const Cluster& cluster, const PartitionId& partition, const Anchor& anchor);

/// Fetches an anchor by itself. True if it is there, or has expired; false if no broker says. Throws `Error`
/// if the log is another.
[[nodiscard]] bool verify(Cluster& cluster, const PartitionId& partition, const Anchor& anchor);

/// Notices a topic that was made anew between two fetches, which neither client can see. It keeps one anchor
/// of each topic, and takes a later one in its place only if it is still there after that one was read. Safe
/// on several threads at once.
class TopicVerifier {
 public:
  explicit TopicVerifier(Cluster& cluster) : cluster_(cluster) {}

  /// Tells of a message that has been read, in this run or an earlier one.
  void note(const PartitionId& partition, const Anchor& anchor);

  /// Verifies the topics that have been read since they were last verified, or `all`. Throws `Error` if one
  /// is another. Those about which no broker answers are left for the next time.
  void verify_topics(bool all = false);

  /// Has it know nothing of a topic that has been deleted, until it is told to `expect` one of that name.
  void forget(const std::string& topic);
  void expect(const std::string& topic);

  [[nodiscard]] std::map<std::string, TopicAnchor> save() const;

 private:
  struct TopicAnchors {
    TopicAnchor oldest;
    std::optional<TopicAnchor> newest;  // None if nothing has been read since the last verification.
  };

  [[nodiscard]] std::map<std::string, TopicAnchors> all_anchors() const;

  Cluster& cluster_;
  std::mutex verifying_;
  mutable std::mutex mutex_;  // Never held while a broker is asked.
  std::map<std::string, TopicAnchors> anchors_;
  std::set<std::string> forgotten_;
};

}  // namespace tidemark::sources
