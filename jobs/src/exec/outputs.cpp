#include "exec/outputs.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "errors/refuse.hpp"
#include "tidemark/jobs/addresses.hpp"
#include "tidemark/sinks/bigquery.hpp"
#include "tidemark/sinks/detail/table_checks.hpp"
#include "tidemark/sinks/files.hpp"
#include "tidemark/sinks/kafka.hpp"
#include "tidemark/sinks/tables.hpp"

namespace tidemark::jobs {
namespace {

std::unique_ptr<Sink<Row>> file_sink(const std::string& address, OutputLayout layout, const Stores& stores,
                                     const Notify& notify) {
  OutputOptions output{.partitions = std::move(layout.partitions),
                       .append = layout.table.write == WriteMode::append,
                       .times = std::move(layout.times),
                       .stores = stores,
                       .notify = notify};
  if (is_parquet(address, layout.format)) {
    // What is nested stays so, unless the job asks for JSON.
    std::erase_if(layout.types, [&](const auto& known) {
      return known.second == ColumnType::json ||
             std::ranges::count(layout.columns, known.first, &OutputColumn::name) == 0;
    });
    output.types = std::move(layout.table.types);
    output.types.merge(layout.types);
  }
  return row_output_file(address, std::move(layout.columns), layout.format, output);
}

std::unique_ptr<Sink<Row>> sql_sink(const std::string& address, OutputLayout layout, const Notify& notify) {
  const TableSpec& table = layout.table;
  const std::string name = table.name.value_or("");
  if (layout.hides_updates && table.write != WriteMode::append) {
    refuse(
        "the table \"{}\" would keep a row whose later pane is filtered out; use --mode retracting, which "
        "deletes it",
        name);
  }
  if (!table.bigquery_schema.empty()) refuse("--bigquery-schema is for BigQuery; use --column-type");
  TableOptions options{.write = table.write,
                       .create = table.create.value_or(CreateMode::if_needed),
                       .key = std::move(layout.key),
                       .row_per_window = layout.row_per_window,
                       .types = table.types,
                       .notify = notify,
                       .times = std::move(layout.times)};
  options.types.merge(layout.types);
  if (table.retry_for) options.retry_for = *table.retry_for;
  check_sql_table(name, layout.columns, options, layout.traits);
  return row_sql_table(address, name, std::move(layout.columns), options);
}

std::unique_ptr<Sink<Row>> bigquery_sink(const std::string& address, OutputLayout layout,
                                         const GoogleConnection& connection) {
  const TableSpec& table = layout.table;
  BigQueryOptions options{.write = table.write.value_or(WriteMode::append),
                          .create = table.create.value_or(CreateMode::if_needed),
                          .schema = table.bigquery_schema,
                          .types = table.types,
                          .connection = connection,
                          .times = std::move(layout.times)};
  options.types.merge(layout.types);
  options.connection.retry_for = table.retry_for.value_or(connection.retry_for);
  return row_bigquery(parse_bigquery_uri(address, table.name.value_or("")), std::move(layout.columns),
                      options);
}

}  // namespace

std::unique_ptr<Sink<Row>> Outputs::sink(const std::string& address, OutputLayout layout) const {
  if (instead_) return instead_(address, layout);
  if (is_file(address)) return file_sink(address, std::move(layout), stores_, notify_);
  if (is_database_uri(address)) return sql_sink(address, std::move(layout), notify_);
  if (is_bigquery_uri(address)) return bigquery_sink(address, std::move(layout), bigquery_);
  return topics_.sink(address, std::move(layout));
}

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

std::unique_ptr<Sink<Row>> TopicSinks::sink(const std::string& address, OutputLayout layout) const {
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
           std::ranges::count(layout.columns, known.first, &OutputColumn::name) == 0;
  });
  options.types.merge(layout.types);
  sinks::detail::check_topic(uri.topics.front(), {.columns = layout.columns, .traits = layout.traits},
                             options);
  return row_kafka_topic(kafka_.connection_to(uri.brokers), uri.topics.front(), std::move(layout.columns),
                         options);
}

}  // namespace tidemark::jobs
