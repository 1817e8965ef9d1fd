#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "kafka/cluster.hpp"
#include "kafka/saved_range.hpp"

namespace tidemark::io::detail {

/// Notices a topic that was made anew between two fetches, which neither client can see. It keeps one witness
/// of each topic, and takes a later one in its place only if it is still there after that one was read. Safe
/// on several threads at once.
class Auditor {
 public:
  explicit Auditor(Cluster& cluster) : cluster_(cluster) {}

  /// Tells of a message that has been read, in this run or an earlier one.
  void note(const PartitionId& partition, const Witness& witness);

  /// Verifies the topics that have been read since they were last verified, or `all`. Throws `Error` if one
  /// is another. Those about which no broker answers are left for the next time.
  void audit(bool all = false);

  /// Has it know nothing of a topic that has been deleted, until it is told to `expect` one of that name.
  void forget(const std::string& topic);
  void expect(const std::string& topic);

  [[nodiscard]] std::map<std::string, TopicWitness> save() const;

 private:
  struct Trail {
    TopicWitness oldest;
    std::optional<TopicWitness> newest;  // None if nothing has been read since the last audit.
  };

  [[nodiscard]] std::map<std::string, Trail> trails() const;

  Cluster& cluster_;
  std::mutex auditing_;
  mutable std::mutex mutex_;  // Never held while a broker is asked.
  std::map<std::string, Trail> trails_;
  std::set<std::string> forgotten_;
};

}  // namespace tidemark::io::detail
