#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace tidemark::io::detail {

/// Whether it is a pattern and not a topic's name, which can have neither `*` nor `^`.
[[nodiscard]] inline bool is_topic_pattern(std::string_view text) {
  return text.starts_with('^') || text.find('*') != std::string_view::npos;
}

/// A name in which `*` stands for any characters, or an RE2 expression that begins with `^`.
class TopicPattern {
 public:
  /// Throws `InvalidPipeline` if it is neither.
  explicit TopicPattern(std::string text);

  [[nodiscard]] const std::string& text() const { return text_; }

  /// A name that begins with `_` is internal, to Kafka or to a tool. Only a pattern that begins so matches
  /// it.
  [[nodiscard]] bool matches(std::string_view topic) const;

 private:
  std::string text_;
  std::shared_ptr<const re2::RE2> expression_;
};

/// A topic that a sink writes to: see `tidemark::detail::SinkWithDestination`.
struct WrittenTopic {
  std::string brokers;
  std::string topic;

  /// Asks the brokers, since one cluster has many addresses. Throws `Error` if none answers.
  std::function<std::string()> cluster_id;
};

}  // namespace tidemark::io::detail
