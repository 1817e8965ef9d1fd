#pragma once

#include <string>

#include "tidemark/io/google.hpp"
#include "tidemark/io/kafka.hpp"
#include "tidemark/io/stores.hpp"
#include "tidemark/jobs/option.hpp"

namespace tidemark::jobs {

struct JobSpec;

/// What all the Kafka clients of a job share. Values may be secrets.
struct KafkaSpec {
  KafkaProperties from_file;
  KafkaProperties overrides;

  [[nodiscard]] bool empty() const { return from_file.empty() && overrides.empty(); }
  [[nodiscard]] KafkaConnection connection_to(std::string brokers) const;
};

[[nodiscard]] Options options(KafkaSpec& spec);

/// Parses an output's `kafka://` address, which must name exactly one topic.
[[nodiscard]] KafkaUri parse_output_topic(std::string_view uri);

/// What all of a job's connections to Google Cloud share. The credentials are secrets.
struct GoogleSpec {
  GoogleConnection shared;  ///< All but the endpoint.
  std::string storage_endpoint;
  std::string bigquery_endpoint;
};

[[nodiscard]] Options options(GoogleSpec& spec);

[[nodiscard]] GoogleConnection storage_connection(const JobSpec& job);
[[nodiscard]] GoogleConnection bigquery_connection(const JobSpec& job);

[[nodiscard]] Options options(S3Connection& spec);

/// How the job reaches `s3://` and `gs://`.
[[nodiscard]] Stores stores_of(const JobSpec& job);

}  // namespace tidemark::jobs
