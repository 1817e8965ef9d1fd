#include "tidemark/sources/changes.hpp"

#include "tidemark/sources/detail/rewriting_reader.hpp"

namespace tidemark {
namespace sources {

using detail::RewritingReader;
using io::detail::ChangeParser;
using io::detail::TableRow;
using io::detail::Vectors;

namespace {

class ChangeLogReader final : public RewritingReader {
 public:
  ChangeLogReader(std::unique_ptr<Source<Row>> source, std::shared_ptr<const ChangeParser> parser,
                  const ReadOptions<Row>& options)
      : RewritingReader(std::move(source), options), parser_(std::move(parser)) {}

  [[nodiscard]] bool has_event_time() const override {
    return is_debezium() || RewritingReader::has_event_time();
  }

 private:
  using Kind = tidemark::detail::Entry::Kind;

  [[nodiscard]] bool is_debezium() const { return parser_->options().format == ChangeFormat::debezium; }

  void admit(const ChunkBase& chunk, Vectors& rows, Entries& entries) const override {
    if (is_debezium()) pass_over_printed_tombstones(chunk, entries);

    // A time that is read from the rows would give a removal that of the old row, or none. So removals are
    // kept from the options. Their own times may be of another clock, and then move no watermark.
    std::vector<std::size_t> removals;
    const bool rows_have_times = options().has_event_time();
    rewrite(rows, entries, ChangeParser::width, [&](Row& row, std::size_t item) {
      const bool is_change = parser_->parse(row, entries.times[item]);
      if (rows_have_times) entries.times[item] = min_time;
      if (is_change && ChangeParser::is_dated_removal(row)) removals.push_back(item);
      return is_change;
    });
    for (const std::size_t item : removals) entries.kinds.set(item, Kind::filtered);
    options().admit(rows, entries);
    for (const std::size_t item : removals) entries.kinds.set(item, Kind::record);
  }

  /// Kafka's console consumer prints a tombstone as `null`. The event before it has removed the row.
  static void pass_over_printed_tombstones(const ChunkBase& chunk, Entries& entries) {
    std::erase_if(entries.reasons, [&](const auto& bad) {
      if (chunk.bytes(bad.first) != "null") return false;
      entries.kinds.set(bad.first, Kind::empty);
      return true;
    });
  }

  std::shared_ptr<const ChangeParser> parser_;
};

}  // namespace

tidemark::Input<Row> detail::read_changes(Pipeline& pipeline, std::unique_ptr<Source<Row>> source,
                                          std::shared_ptr<const ChangeParser> parser,
                                          ReadOptions<Row> options) {
  // A change from a database with a wrong clock is no less a change.
  if (options.policy().max_future == ReadPolicy{}.max_future) options.max_future(std::nullopt);
  return pipeline.read_with<Row>(
      std::make_unique<ChangeLogReader>(std::move(source), std::move(parser), options));
}

Stream<Row> detail::table_of(const Stream<Row>& changes, std::shared_ptr<const ChangeParser> parser) {
  namespace engine = tidemark::detail;
  using RowChange = tidemark::Change<std::string, Row>;
  const auto unpack = [](engine::BatchCursor& cursor) {
    cursor.for_each<Row>([&](const Row& row) {
      for (RowChange& change : ChangeParser::changes_in(row, cursor.stamp().time))
        cursor.emit(0, std::move(change));
    });
  };
  const std::array<engine::ColumnMaker, 1> outputs{engine::make_column<RowChange>};
  const Stream<RowChange> typed{
      engine::add_transform(changes.port(), nullptr, engine::Sees::values, outputs, unpack)};
  const ChangeOptions options = parser->options();
  const Stream<Row> rows =
      to_table(typed, [parser = std::move(parser)](std::optional<Row> old, const Row& row) {
        return parser->merge(std::move(old), row);
      });

  std::string key;
  for (const std::string& field : options.primary_key) (key += key.empty() ? "" : ", ") += field;
  engine::define_step(rows.port(), "primary key", key);
  engine::define_step(rows.port(), "changes",
                      options.format == ChangeFormat::debezium ? "debezium" : "upsert");
  return rows;
}

std::function<Row(const Row&)> detail::table_fields(const std::vector<Field>& fields, bool of_messages) {
  std::vector<TableRow::Location> locations;
  locations.reserve(fields.size());
  for (const Field& field : fields) locations.push_back(TableRow::locate(field.name, of_messages));
  return [locations = std::move(locations)](const Row& row) {
    Row picked;
    for (const TableRow::Location& location : locations) picked.push_back(TableRow::value_of(row, location));
    return picked;
  };
}

}  // namespace sources

ChangeSource kafka_changes(KafkaConnection connection, std::vector<std::string> topics,
                           KafkaReadOptions options) {
  return {true,
          [connection = std::move(connection), topics = std::move(topics), options = std::move(options)](
              const std::vector<Field>& fields) { return row_kafka(connection, topics, fields, options); }};
}

ChangeSource file_changes(std::vector<std::string> paths, FormatOptions options, Stores stores) {
  return {false, [paths = std::move(paths), options = std::move(options), stores = std::move(stores)](
                     const std::vector<Field>& fields) { return row_files(paths, fields, options, stores); }};
}

ChangeSource followed_changes(std::vector<std::string> paths, FormatOptions options,
                              FollowOptions following) {
  return {false,
          [paths = std::move(paths), options = std::move(options), following](
              const std::vector<Field>& fields) { return row_follow(paths, fields, options, following); }};
}

ChangeSource recorded_changes(std::string path, ReplayOptions options) {
  const bool has_messages = recorded_source(path).kind == RecordedSource::Kind::messages;
  return {has_messages,
          [path = std::move(path), options = std::move(options)](const std::vector<Field>& fields) {
            return row_recording(path, fields, options);
          }};
}

}  // namespace tidemark
