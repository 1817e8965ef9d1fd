#pragma once

#include <memory>
#include <string>

#include "plan/layout.hpp"
#include "tidemark/io/registry.hpp"
#include "tidemark/jobs/job.hpp"

namespace tidemark::jobs {

/// Makes the sinks of one job that write to Kafka.
class TopicSinks {
 public:
  TopicSinks(const JobSpec& job, Notify notify);

  /// Throws `InvalidPipeline`.
  [[nodiscard]] std::unique_ptr<Sink<Row>> sink(const std::string& address, Layout layout) const;

 private:
  [[nodiscard]] std::optional<OutputSchema> schema_of(const TopicSpec::Schema& spec,
                                                      const std::string& registry, std::string subject) const;

  KafkaSpec kafka_;
  RegistryOptions registry_;  // With the URL of the sources' registry, if they have just one.
};

}  // namespace tidemark::jobs
