#include "kafka/subscription.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kafka/client/cluster.hpp"

namespace tidemark::sources {

using io::detail::is_topic_pattern;
using io::detail::keep_trying;

Subscription::Subscription(const std::vector<std::string>& names_and_patterns) {
  for (const std::string& text : names_and_patterns) {
    if (is_topic_pattern(text)) {
      patterns_.emplace_back(text);
    } else {
      names_.push_back(text);
    }
  }
}

std::vector<std::string> Subscription::patterns() const {
  std::vector<std::string> texts(patterns_.size());
  std::ranges::transform(patterns_, texts.begin(), &TopicPattern::text);
  return texts;
}

bool Subscription::matches(const std::string& topic) const {
  return std::ranges::any_of(patterns_,
                             [&](const TopicPattern& pattern) { return pattern.matches(topic); }) &&
         std::ranges::count(names_, topic) == 0 && !left_out_.contains(topic);
}

void Subscription::leave_out(const std::vector<WrittenTopic>& outputs, Cluster& cluster,
                             const Notify& notify) {
  const KafkaClient& client = cluster.client();
  for (const auto& [brokers, topic, cluster_id] : outputs) {
    if (!matches(topic) || (brokers != client.brokers() && cluster_id() != client.cluster_id())) continue;
    left_out_.insert(topic);
    if (notify) notify(fmt::format("Kafka: the topic \"{}\" is this job's output, so it is not read", topic));
  }
}

std::vector<std::string> Subscription::resolve(Cluster& cluster, const SavedRange& saved) const {
  std::vector<std::string> topics = names_;
  if (patterns_.empty()) return topics;
  const std::optional<TopicList> listed =
      keep_trying({cluster.clock(), std::chrono::seconds{10}}, [&] { return cluster.list_topics(); });
  if (!listed) {
    throw Error(fmt::format("Kafka at {} does not list its topics; check the brokers, or name the topics",
                            cluster.client().brokers()));
  }
  std::set<std::string> matched;
  for (const auto& [topic, found] : *listed) {
    if (matches(topic)) matched.insert(topic);
  }

  // The list also lacks the topics that the job has lost the right to. To take one of those for deleted would
  // be to read it twice, once the right is back.
  std::set<std::string> missing;
  for (const auto& [topic, partitions] : saved.topics) {
    if (matches(topic) && !matched.contains(topic)) missing.insert(topic);
  }
  keep_trying({cluster.clock(), missing_until_deleted}, [&] {
    std::erase_if(missing, [&](const std::string& topic) {
      return cluster.look_up(topic).error != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART &&
             matched.insert(topic).second;
    });
    return missing.empty();
  });
  topics.insert(topics.end(), matched.begin(), matched.end());
  return topics;
}

}  // namespace tidemark::sources
