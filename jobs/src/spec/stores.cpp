#include "tidemark/jobs/stores.hpp"

#include "tidemark/jobs/job.hpp"
#include "tidemark/jobs/parse.hpp"

namespace tidemark::jobs {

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
