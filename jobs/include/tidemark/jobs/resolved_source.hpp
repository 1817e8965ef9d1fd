#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "tidemark/io/kafka.hpp"
#include "tidemark/io/message.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/jobs/connections.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/sources/kafka.hpp"
#include "tidemark/sources/recording.hpp"

namespace tidemark::jobs {

[[nodiscard]] inline bool names_proto(const SourceSpec& source) {
  return !source.proto.empty() || !source.proto_message.empty() || !source.proto_key_message.empty();
}

[[nodiscard]] inline bool names_schemas(const SourceSpec& source) {
  return !source.schema_registry.empty() || !source.format.avro_schema.empty() ||
         !source.avro_key_schema.empty() || names_proto(source);
}

/// A source's description, with what its inputs turn out to be: files, topics or a recording. It makes the
/// `Source` that reads them, and a runner with readers of its own asks it how to decode.
class ResolvedSource {
 public:
  /// `job` and `spec` must outlive this. Throws `InvalidPipeline` if the inputs cannot be read together.
  ResolvedSource(const JobSpec& job, const SourceSpec& spec, Notify notify);

  [[nodiscard]] const SourceSpec& spec() const { return spec_; }

  [[nodiscard]] const tidemark::detail::Clock& clock() const { return *job_.run.clock; }
  [[nodiscard]] Stores stores() const { return stores_of(job_); }

  /// The topics, if the input is Kafka itself.
  [[nodiscard]] const std::optional<KafkaUri>& topics() const { return topics_; }

  [[nodiscard]] bool is_replay() const { return recorded_.has_value(); }

  [[nodiscard]] bool replays_live_run() const { return recorded_ && recorded_->traits.endless; }
  [[nodiscard]] bool replays_incremental_run() const { return recorded_ && recorded_->incremental; }

  /// Whether records are Kafka's messages, which have a time, a key, a partition and an offset.
  [[nodiscard]] bool has_messages() const {
    return topics_ || (recorded_ && recorded_->kind == RecordedSource::Kind::messages);
  }

  /// Whether the watermark moves before the input ends.
  [[nodiscard]] bool is_stream() const {
    return topics_ || spec().follow || spec().watermark_delay ||
           (recorded_ && recorded_->traits.watermark_delay);
  }

  [[nodiscard]] bool has_event_times() const {
    return spec().time || has_messages() || spec().changes == ChangeFormat::debezium;
  }

  /// Whether anything moves the processing clock.
  [[nodiscard]] bool has_clock() const {
    return has_event_times() || spec().arrival || spec().follow || is_replay();
  }

  [[nodiscard]] OnBad on_bad() const {
    const bool skips = has_messages() || spec_.bad_output || is_live(spec_) ||
                       (recorded_ && recorded_->traits.on_bad == OnBad::skip);
    return spec().on_bad.value_or(skips ? OnBad::skip : OnBad::stop);
  }

  /// Throws `InvalidPipeline` if an option is wrong.
  [[nodiscard]] std::unique_ptr<Source<Row>> source(const std::vector<Field>& fields) const;

  /// How its `topics` are read. Throws `InvalidPipeline` if an option is wrong.
  [[nodiscard]] KafkaReadOptions kafka_options() const;

  /// Decodes messages as its source does. Throws `InvalidPipeline` if an option is wrong.
  [[nodiscard]] std::unique_ptr<MessageReader> message_reader(const std::vector<Field>& fields) const;

  /// A source of one field, that ends if the input does. Not for messages.
  [[nodiscard]] std::unique_ptr<Source<Row>> preview(std::string field) const;

  /// What records `source` at `path`.
  [[nodiscard]] std::unique_ptr<Journal> journal(const std::string& path, const SourceBase& source) const;

 private:
  [[nodiscard]] bool has_schema_payloads() const;
  [[nodiscard]] PayloadFormat payload_format() const;

  const JobSpec& job_;
  const SourceSpec& spec_;
  Notify notify_;
  std::optional<KafkaUri> topics_;
  std::optional<RecordedSource> recorded_;
};

}  // namespace tidemark::jobs
