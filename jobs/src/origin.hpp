#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "tidemark/io/kafka.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/jobs/job.hpp"

namespace tidemark::jobs {

/// What a job's inputs turn out to be, and the source that reads them.
class Origin {
 public:
  /// `job` must outlive this. Throws `InvalidPipeline` if the inputs cannot be read together.
  Origin(const JobSpec& job, Notify notify);

  [[nodiscard]] const SourceSpec& spec() const { return job_.source; }

  /// The topics, if the input is Kafka itself.
  [[nodiscard]] const std::optional<KafkaUri>& topics() const { return topics_; }

  /// Whether records are Kafka's messages, which have a time, a key, a partition and an offset.
  [[nodiscard]] bool has_messages() const { return topics_.has_value(); }

  /// Whether the watermark moves before the input ends.
  [[nodiscard]] bool is_stream() const { return has_messages() || spec().watermark_delay; }

  /// Throws `InvalidPipeline` if an option is wrong.
  [[nodiscard]] std::unique_ptr<Source<Row>> source(const std::vector<Field>& fields) const;

 private:
  [[nodiscard]] std::unique_ptr<Source<Row>> messages(const KafkaUri& uri,
                                                      const std::vector<Field>& fields) const;

  const JobSpec& job_;
  Notify notify_;
  std::optional<KafkaUri> topics_;
};

}  // namespace tidemark::jobs
