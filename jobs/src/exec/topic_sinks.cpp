#include "exec/topic_sinks.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "refuse.hpp"
#include "tidemark/sinks/kafka.hpp"

namespace tidemark::jobs {

TopicSinks::TopicSinks(const JobSpec& job, Notify notify)
    : kafka_(job.kafka), registry_{.stop = job.run.interrupted, .notify = std::move(notify)} {
  std::set<std::string> urls;
  for (const SourceSpec& source : job.sources) {
    if (!source.schema_registry.empty()) urls.insert(source.schema_registry);
  }
  if (urls.size() == 1) registry_.url = *urls.begin();
}

std::optional<OutputSchema> TopicSinks::schema_of(const TopicSpec::Schema& spec, const std::string& registry,
                                                  std::string subject) const {
  if (!spec.is_used()) return std::nullopt;
  auto [format, text] = spec.file.value_or(SchemaFile{spec.format.value_or(OutputSchema::Format::avro)});
  OutputSchema schema{format, std::move(text), spec.message, registry_, std::move(subject)};
  if (!registry.empty()) schema.registry.url = registry;
  return schema;
}

std::unique_ptr<Sink<Row>> TopicSinks::sink(const std::string& address, Layout layout) const {
  const KafkaUri uri = parse_output_topic(address);
  const TopicSpec& topic = layout.topic;
  if (topic.tombstones && layout.hides_updates)
    refuse(
        "the topic would keep a row whose later pane is filtered out; use --mode retracting, which deletes "
        "it");
  const bool names_by_record = topic.subject.find("{record}") != std::string::npos;
  KafkaWriteOptions options{
      .key = std::move(layout.key),
      .format = layout.format,
      .notify = registry_.notify,
      .headers = topic.headers,
      .tombstones = topic.tombstones,
      .row_per_window = layout.row_per_window,
      .value_schema = schema_of(topic.values, topic.registry, topic.subject),
      .key_schema = schema_of(topic.keys, topic.registry, names_by_record ? topic.subject : ""),
      .types = std::move(layout.table.types),
      .times = std::move(layout.times)};
  // What is nested stays so, unless the job asks for JSON.
  std::erase_if(layout.types, [&](const auto& known) {
    return known.second == ColumnType::json ||
           std::ranges::count(layout.columns, known.first, &Column::name) == 0;
  });
  options.types.merge(layout.types);
  io::detail::check_topic(uri.topics.front(), {.columns = layout.columns, .traits = layout.traits}, options);
  return row_kafka_topic(kafka_.connection_to(uri.brokers), uri.topics.front(), std::move(layout.columns),
                         options);
}

}  // namespace tidemark::jobs
