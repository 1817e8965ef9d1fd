#pragma once

#include <set>
#include <string>
#include <vector>

#include "kafka/client/cluster.hpp"
#include "kafka/saved_state.hpp"
#include "tidemark/io/detail/topic_pattern.hpp"

namespace tidemark::sources {

using io::detail::TopicPattern;
using io::detail::WrittenTopic;

/// Which topics a source reads: those that it names, and those that match one of its patterns.
class Subscription {
 public:
  /// Throws `InvalidPipeline` if a pattern is wrong.
  explicit Subscription(const std::vector<std::string>& names_and_patterns);

  [[nodiscard]] bool has_patterns() const { return !patterns_.empty(); }
  [[nodiscard]] std::vector<std::string> patterns() const;

  /// Whether it is read only because of a pattern. Such a topic may come and go.
  [[nodiscard]] bool matches(const std::string& topic) const;

  /// Has no pattern match those of the pipeline's `outputs` that are in this cluster.
  void leave_out(const std::vector<WrittenTopic>& outputs, Cluster& cluster, const Notify& notify);

  /// The topics that there are to read now: the named ones, and then the others by name. Throws `Error` if
  /// the brokers do not list them.
  [[nodiscard]] std::vector<std::string> resolve(Cluster& cluster, const SavedRange& saved) const;

 private:
  std::vector<std::string> names_;
  std::vector<TopicPattern> patterns_;
  std::set<std::string> left_out_;
};

}  // namespace tidemark::sources
