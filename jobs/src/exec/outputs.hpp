#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tidemark/io/registry.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/jobs/hooks.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/jobs/output.hpp"

namespace tidemark::jobs {

/// Makes the sinks of one job that write to Kafka.
class TopicSinks {
 public:
  TopicSinks(const JobSpec& job, Notify notify);

  /// Throws `InvalidPipeline`.
  [[nodiscard]] std::unique_ptr<Sink<Row>> sink(const std::string& address, OutputLayout layout) const;

 private:
  [[nodiscard]] std::optional<OutputSchema> schema_of(const TopicSpec::Schema& spec,
                                                      const std::string& registry, std::string subject) const;

  KafkaSpec kafka_;
  RegistryOptions registry_;  // With the URL of the sources' registry, if they have just one.
};

/// Makes the sinks of one job.
class Outputs {
 public:
  Outputs(TopicSinks topics, GoogleConnection bigquery, Stores stores, Notify notify, Hooks::MakeSink instead)
      : topics_(std::move(topics)),
        bigquery_(std::move(bigquery)),
        stores_(std::move(stores)),
        notify_(std::move(notify)),
        instead_(std::move(instead)) {}

  /// `address` is a path, an object, a `kafka://` topic or a database. Throws `InvalidPipeline`.
  [[nodiscard]] std::unique_ptr<Sink<Row>> sink(const std::string& address, OutputLayout layout) const;

 private:
  TopicSinks topics_;
  GoogleConnection bigquery_;
  Stores stores_;
  Notify notify_;
  Hooks::MakeSink instead_;
};

}  // namespace tidemark::jobs
