#include "tidemark/jobs/google.hpp"

#include "tidemark/jobs/job.hpp"
#include "tidemark/jobs/parse.hpp"

namespace tidemark::jobs {
namespace {

GoogleConnection connection_to(const std::string& endpoint, const JobSpec& job) {
  GoogleConnection connection = job.google.shared;
  connection.endpoint = endpoint;
  connection.stop = job.run.interrupted;
  connection.notify = job.run.engine.on_notice;
  return connection;
}

}  // namespace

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

}  // namespace tidemark::jobs
