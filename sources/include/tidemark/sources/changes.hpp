#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/io/change_options.hpp"
#include "tidemark/io/detail/change_parser.hpp"
#include "tidemark/io/mapping.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/sources/files.hpp"
#include "tidemark/sources/kafka.hpp"
#include "tidemark/sources/recording.hpp"

// Reads a log of changes, such as Debezium's or a compacted topic, as a table.

namespace tidemark {

/// Where a table's changes are.
struct ChangeSource {
  bool has_messages = false;  ///< Its records are Kafka's messages, and so have keys.
  std::function<std::unique_ptr<Source<Row>>(const std::vector<Field>&)> open;
};

// These are as `row_kafka`, `row_files`, `row_follow` and `row_recording`.

[[nodiscard]] ChangeSource kafka_changes(KafkaConnection connection, std::vector<std::string> topics,
                                         KafkaReadOptions options = {});
[[nodiscard]] ChangeSource file_changes(std::vector<std::string> paths, FormatOptions options = {},
                                        Stores stores = {});
[[nodiscard]] ChangeSource followed_changes(std::vector<std::string> paths, FormatOptions options = {},
                                            FollowOptions following = {});
[[nodiscard]] ChangeSource recorded_changes(std::string path, ReplayOptions options = {});

template <Element T>
struct TableInput {
  Stream<T> rows;      ///< With their retractions, as `to_table` describes.
  Input<Row> changes;  ///< The source, to name or record it, or to take its bad records.
};

namespace sources::detail {

/// `source` gives the parser's `source_fields`. The options apply to the change rows that it makes of them.
[[nodiscard]] tidemark::Input<Row> read_changes(Pipeline& pipeline, std::unique_ptr<Source<Row>> source,
                                                std::shared_ptr<const io::detail::ChangeParser> parser,
                                                ReadOptions<Row> options);

/// Its rows are laid out as `TableRow` says.
[[nodiscard]] Stream<Row> table_of(const Stream<Row>& changes,
                                   std::shared_ptr<const io::detail::ChangeParser> parser);

/// Picks fields from a table's rows.
[[nodiscard]] std::function<Row(const Row&)> table_fields(const std::vector<Field>& fields, bool of_messages);

}  // namespace sources::detail

/// Reads changes, and gives the table that they make as described structs, whose members name its columns:
///
///     read_table<User>(pipeline, kafka_changes("localhost:9092", {"shop.public.users"}),
///                      {ChangeFormat::debezium}).rows
///
/// Kafka Connect's envelope of a schema and a payload is opened, in keys too. The event time is Debezium's
/// `source.ts_ms`, or else Kafka's timestamp. A row that does not fit `T` is a bad record. Of `reading`, only
/// what has a place in `ReadPolicy` is of use. `notify` hears warnings.
template <detail::Described T>
[[nodiscard]] TableInput<T> read_table(Pipeline& pipeline, const ChangeSource& source, ChangeOptions options,
                                       const Mapping& mapping = {}, ReadOptions<Row> reading = {},
                                       Notify notify = {}) {
  using io::detail::ChangeParser;
  const StructReader<T> reader(mapping);
  const auto parser = std::make_shared<const ChangeParser>(std::move(options), reader.fields(),
                                                           source.has_messages, std::move(notify));
  const auto to_struct =
      [reader, pick = sources::detail::table_fields(reader.fields(), source.has_messages)](const Row& row) {
        T value{};
        reader.read(pick(row), value);
        return value;
      };
  reading.screen([to_struct](const Row& change) {
    if (ChangeParser::kind_of(change) == ChangeKind::upsert) to_struct(change);
    return true;
  });
  const Input<Row> changes = sources::detail::read_changes(pipeline, source.open(parser->source_fields()),
                                                           parser, std::move(reading));
  return {sources::detail::table_of(changes, parser).map(to_struct), changes};
}

}  // namespace tidemark
