#include "tidemark/sinks/files.hpp"

#include <atomic>

namespace tidemark {
namespace {

class RowSink final : public sinks::detail::FileSink<Row> {
 public:
  RowSink(const std::string& path, std::vector<OutputColumn> columns, const WriteOptions& options)
      : FileSink(path, options), formatter_(std::move(columns), options) {}

  void open(const StreamTraits& traits) override {
    FileSink::open(traits);
    if (!formatter_.needs_first_row() || formatter_.take_columns(output().earlier_heading().member_names))
      write_header();
  }

  // Until the first row has named the columns, formatting is left to `write`.
  void encode(const Elements<Row>& rows, std::string& encoded) const override {
    if (has_header_) formatter_.append(encoded, rows);
  }

  void write(const Elements<Row>& rows, std::string_view encoded) override {
    if (!encoded.empty() || rows.size() == 0) {
      output().write(encoded);
      return;
    }
    if (!has_header_) {
      formatter_.take_columns_from(rows.value(0));
      write_header();
    }
    std::string lines;
    encode(rows, lines);
    output().write(lines);
  }

 private:
  void write_header() {
    output().set_heading({formatter_.header(), formatter_.member_names()});
    has_header_ = true;
  }

  RowFormatter formatter_;
  std::atomic<bool> has_header_ = false;
};

class RowPartSink final : public sinks::detail::PartSink<Row> {
 public:
  RowPartSink(const std::string& path, std::vector<OutputColumn> columns, const WriteOptions& options,
              const OutputOptions& output)
      : PartSink(path, options, output) {
    set_columns({std::move(columns)});
  }

 private:
  sinks::detail::EachRow rows_of(const Elements<Row>& rows) const override {
    return [&batch = rows.batch()](const auto& use) {
      std::size_t index = 0;
      detail::values_of<Row>(batch.values()).for_each(batch.selection(), [&](const Row& row) {
        use(row, batch.stamp(index++));
      });
    };
  }
};

}  // namespace

std::unique_ptr<Sink<Row>> row_output_file(const std::string& path, std::vector<OutputColumn> columns,
                                           const WriteOptions& options, const OutputOptions& output) {
  const WriteOptions settled = options_for_path(path, options);
  if (sinks::detail::needs_parts(path, settled, output))
    return std::make_unique<RowPartSink>(path, std::move(columns), settled, output);
  return std::make_unique<RowSink>(path, std::move(columns), settled);
}

ColumnFile jsonl(std::string path, OutputOptions output) {
  return {std::move(path), {.format = Format::jsonl}, {}, std::move(output)};
}

ColumnFile csv(std::string path, WriteOptions options, OutputOptions output) {
  options.format = Format::csv;
  return {std::move(path), std::move(options), {}, std::move(output)};
}

ColumnFile parquet(std::string path, WriteOptions options, OutputOptions output) {
  options.format = Format::parquet;
  return {std::move(path), std::move(options), {}, std::move(output)};
}

ColumnFile text(std::string path) { return {std::move(path), {.format = Format::text}}; }

}  // namespace tidemark
