#include "tidemark/jobs/connections.hpp"

#include <filesystem>

#include "errors/refuse.hpp"
#include "tidemark/io/detail/topic_pattern.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/jobs/parse.hpp"

namespace tidemark::jobs {
namespace {

KafkaProperties read_config(std::string_view path) {
  // The reader's own message would repeat the path, which may be a password given to the wrong flag.
  if (std::error_code error;
      path.find('=') != std::string_view::npos && !std::filesystem::exists(path, error))
    refuse("there is no such file; to give a single property, use --kafka-option");
  return read_kafka_properties(std::string(path));
}

GoogleConnection connection_to(const std::string& endpoint, const JobSpec& job) {
  GoogleConnection connection = job.google.shared;
  connection.endpoint = endpoint;
  connection.stop = job.run.interrupted;
  connection.notify = job.run.engine.on_notice;
  return connection;
}

}  // namespace

KafkaConnection KafkaSpec::connection_to(std::string brokers) const {
  KafkaProperties properties = overrides;
  properties.insert(from_file.begin(), from_file.end());
  return {std::move(brokers), std::move(properties)};
}

Options options(KafkaSpec& spec) {
  const auto set_property = [&spec](std::string_view text) {
    auto [name, value] = parse_kafka_property(text);
    spec.overrides[name] = std::move(value);
  };
  return {{"kafka-config", "FILE", "Lines of `NAME=VALUE` with librdkafka's properties, as for TLS and SASL.",
           store(spec.from_file, read_config)},
          {.name = "kafka-option",
           .value = "NAME=VALUE",
           .help = "One property, which overrides the file. Keep passwords in the file, where `ps` does not "
                   "show them.",
           .set = set_property,
           .repeatable = true,
           .secret = true}};
}

KafkaUri parse_output_topic(std::string_view uri) {
  KafkaUri parts = parse_kafka_uri(uri);
  if (parts.topics.size() > 1 || io::detail::is_topic_pattern(parts.topics.front()))
    refuse("an output is one topic; name only one");
  return parts;
}

GoogleConnection storage_connection(const JobSpec& job) {
  return connection_to(job.google.storage_endpoint, job);
}
GoogleConnection bigquery_connection(const JobSpec& job) {
  return connection_to(job.google.bigquery_endpoint, job);
}

Options options(GoogleSpec& spec) {
  GoogleCredentials& credentials = spec.shared.credentials;
  return {{.name = "google-key-file",
           .value = "FILE",
           .help = "A service account's JSON key. Default: `GOOGLE_APPLICATION_CREDENTIALS`.",
           .set = store(credentials.key_file),
           .secret = true},
          {.name = "google-token",
           .value = "TOKEN",
           .help = "An access token. Default: `GOOGLE_OAUTH_ACCESS_TOKEN`, where `ps` does not show it.",
           .set = store(credentials.token),
           .secret = true},
          {.name = "google-token-command",
           .value = "COMMAND",
           .help = "A shell command that prints an access token, such as `gcloud auth print-access-token`.",
           .set = store(credentials.token_command),
           .secret = true},
          {"google-retry-for", "DURATION", "How long to wait for a service that is down. Default: `5m`.",
           store(spec.shared.retry_for, parse_duration)},
          {"storage-endpoint", "URL",
           "Another server for `gs://`. Default: `STORAGE_EMULATOR_HOST`, else Google's.",
           store(spec.storage_endpoint)},
          {"bigquery-endpoint", "URL",
           "Another server for `bigquery://`. Default: `BIGQUERY_EMULATOR_HOST`, else Google's.",
           store(spec.bigquery_endpoint)}};
}

Options options(S3Connection& spec) {
  return {{"s3-endpoint", "URL",
           "Another server for `s3://`, such as MinIO's. Default: `AWS_ENDPOINT_URL`, else Amazon's.",
           store(spec.endpoint)},
          {"s3-region", "REGION", "Default: `AWS_REGION`, the profile's, or else the bucket's own.",
           store(spec.region)},
          {"s3-profile", "NAME",
           "A profile in `~/.aws`. Default: `AWS_ACCESS_KEY_ID` and its secret, `AWS_PROFILE`, or `default`.",
           store(spec.profile)},
          {"s3-instance-credentials", "",
           "Asks the instance's or the container's metadata service, if nothing else has credentials.",
           [&spec](std::string_view) { spec.instance_credentials = true; }},
          {"s3-retry-for", "DURATION", "How long to wait for a server that is down. Default: `5m`.",
           store(spec.retry_for, parse_duration)}};
}

Stores stores_of(const JobSpec& job) {
  Stores stores{.s3 = job.s3, .google = storage_connection(job)};
  stores.s3.stop = job.run.interrupted;
  stores.s3.notify = job.run.engine.on_notice;
  return stores;
}

}  // namespace tidemark::jobs
