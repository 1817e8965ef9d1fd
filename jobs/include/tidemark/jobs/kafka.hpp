#pragma once

#include <string>

#include "tidemark/io/kafka.hpp"
#include "tidemark/jobs/option.hpp"

namespace tidemark::jobs {

/// What all the Kafka clients of a job share. Values may be secrets.
struct KafkaSpec {
  KafkaProperties from_file;
  KafkaProperties overrides;

  [[nodiscard]] bool empty() const { return from_file.empty() && overrides.empty(); }
  [[nodiscard]] KafkaConnection connection_to(std::string brokers) const;
};

[[nodiscard]] Options options(KafkaSpec& spec);

/// As `parse_kafka_uri`, for an address that must name exactly one topic.
[[nodiscard]] KafkaUri parse_output_topic(std::string_view uri);

}  // namespace tidemark::jobs
