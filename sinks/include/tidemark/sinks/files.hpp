#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/io/row_format.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/sink.hpp"
#include "tidemark/sinks/detail/file_sinks.hpp"
#include "tidemark/sinks/detail/part_sink.hpp"
#include "tidemark/sinks/output_options.hpp"

// A path ending in `.gz` or `.zst` is compressed, and `-` is standard output. A regular file is replaced all
// at once when the sink commits. Standard output, pipes and devices get each batch as it comes.
//
// In a run with state a regular file is written exactly once: it grows at each checkpoint, and a restart goes
// on with it. Standard output, pipes and devices are written at least once.
//
// A sink is refused where it would wipe or double another run's output: on a file that another process is
// still writing, with live input and new state on a file that holds anything, and with input that ends, or
// new state, among rolled files that are already there.
//
// A path that ends with `/` is a folder of numbered parts, and one that starts with `s3://` or `gs://` is in
// that store. Those files, and Parquet files, appear whole and never change: all when the sink commits, or
// in a run with state each at the checkpoint after it is full. A folder must hold no other run's output.

namespace tidemark {

/// Writes `columns` of each row. Throws `InvalidPipeline` if two columns have one name.
[[nodiscard]] std::unique_ptr<Sink<Row>> row_output_file(const std::string& path,
                                                         std::vector<OutputColumn> columns,
                                                         const WriteOptions& options = {},
                                                         const OutputOptions& output = {});

/// A `SinkFactory` for a file with the columns that `columns_of` gives.
struct ColumnFile {
  std::string path;
  WriteOptions options;
  std::vector<std::string> names;
  OutputOptions output;

  /// Names the columns of the key and the value, in order: `csv("out.csv").columns({"user", "clicks"})`.
  [[nodiscard]] ColumnFile columns(std::vector<std::string> all) const {
    return {path, options, std::move(all), output};
  }

  /// Goes on in a new file now and then: `jsonl("out.jsonl").rolled({.every = 1h})`.
  [[nodiscard]] ColumnFile rolled(const Rolling& roll) const {
    ColumnFile file = *this;
    file.options.roll = roll;
    return file;
  }

  /// Writes `name=value` folders: `parquet("out/").partitioned_by({{"day", "%Y-%m-%d"}, {"country"}})`.
  [[nodiscard]] ColumnFile partitioned_by(std::vector<Partition> partitions) const {
    ColumnFile file = *this;
    file.output.partitions = std::move(partitions);
    return file;
  }

  template <class T>
  [[nodiscard]] std::unique_ptr<Sink<T>> make() const {
    if (const WriteOptions settled = options_for_path(path, options);
        sinks::detail::needs_parts(path, settled, output))
      return std::make_unique<sinks::detail::ColumnPartSink<T>>(path, settled, output, names);
    return std::make_unique<sinks::detail::ColumnSink<T>>(path, options, names);
  }
};

/// A `SinkFactory` for a file whose lines a function gives.
template <class Formatter>
struct LineFile {
  std::string path;
  Formatter formatter;
  Rolling roll;
  OutputOptions output;

  [[nodiscard]] LineFile rolled(const Rolling& rolling) const { return {path, formatter, rolling, output}; }

  template <class T>
    requires std::invocable<const Formatter&, const T&> ||
             std::invocable<const Formatter&, const T&, const Stamp&>
  [[nodiscard]] std::unique_ptr<Sink<T>> make() const {
    if (const WriteOptions lines{.format = Format::text, .roll = roll};
        sinks::detail::needs_parts(path, lines, output))
      return std::make_unique<sinks::detail::LinePartSink<T, Formatter>>(path, lines, output, formatter);
    return std::make_unique<sinks::detail::LineSink<T, Formatter>>(path, formatter, roll);
  }
};

/// A JSON object a line.
[[nodiscard]] ColumnFile jsonl(std::string path, OutputOptions output = {});

/// A header, even if there are no elements, and then a row an element.
[[nodiscard]] ColumnFile csv(std::string path, WriteOptions options = {}, OutputOptions output = {});

/// A row an element, with the types that the values have. What is nested stays so.
[[nodiscard]] ColumnFile parquet(std::string path, WriteOptions options = {}, OutputOptions output = {});

/// A line an element, with tabs between its columns and its control characters escaped.
[[nodiscard]] ColumnFile text(std::string path);

/// A line an element: the text of `formatter(value)` or `formatter(value, stamp)`, as it is. The formatter
/// runs on several threads at once.
template <class Formatter>
[[nodiscard]] LineFile<Formatter> text(std::string path, Formatter formatter) {
  return {std::move(path), std::move(formatter), {}, {}};
}

}  // namespace tidemark
