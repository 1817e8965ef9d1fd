#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tidemark {

/// librdkafka's properties by name, such as `security.protocol`. They override Tidemark's own tuning. Values
/// may be secrets, so Tidemark puts none of those in a message or a file.
using KafkaProperties = std::map<std::string, std::string>;

/// How to reach a cluster. The brokers alone convert to one: `kafka<Click>("localhost:9092", "clicks")`.
struct KafkaConnection {
  KafkaConnection(std::string addresses, KafkaProperties settings = {})
      : brokers(std::move(addresses)), properties(std::move(settings)) {}
  KafkaConnection(const char* addresses) : brokers(addresses) {}

  std::string brokers;  ///< `HOST:PORT`, or several with commas between.
  KafkaProperties properties;
};

/// Splits `NAME=VALUE`, trimming both. Throws `InvalidPipeline`, which does not repeat the text, if it is
/// anything else.
[[nodiscard]] std::pair<std::string, std::string> parse_kafka_property(std::string_view text);

/// Reads a file of `NAME=VALUE` lines, passing over blank ones and those that start with `#`. Throws
/// `InvalidPipeline` if it cannot be read or a line is wrong.
[[nodiscard]] KafkaProperties read_kafka_properties(const std::string& path);

/// The parts of `kafka://HOST:PORT,…/TOPIC,…`. A regular expression is all of the rest, commas too.
struct KafkaUri {
  std::string brokers;
  std::vector<std::string> topics;  ///< At least one. They may be patterns, as in `row_kafka`.

  friend bool operator==(const KafkaUri&, const KafkaUri&) = default;
};

[[nodiscard]] inline bool is_kafka_uri(std::string_view text) { return text.starts_with("kafka://"); }

/// Throws `InvalidPipeline` if there is no broker or no topic, or a name that Kafka would refuse.
[[nodiscard]] KafkaUri parse_kafka_uri(std::string_view uri);

}  // namespace tidemark
