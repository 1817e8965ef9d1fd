#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tidemark {

enum class Format : std::uint8_t {
  jsonl,  ///< JSON objects: one a line, back to back, pretty-printed or in arrays.
  csv,    ///< A header, then rows, with any separator.
  text,   ///< Lines.
  avro,   ///< An Avro container file, which is read but not written. For messages, see `avro_payloads`.
  w3c,    ///< The W3C's extended log format, as from IIS and CloudFront. It is read but not written.
  parquet,
};

/// The format that a path's extension names, ignoring case and a last one such as `.gz`: `.jsonl`, `.ndjson`
/// and `.json`; `.csv` and `.tsv`; `.txt` and `.log`; `.avro`; `.parquet`, `.parq` and `.pq`.
[[nodiscard]] std::optional<Format> format_of(std::string_view path);

/// How to read records from bytes.
struct FormatOptions {
  /// By default text if there is a pattern, CSV if an option is for that, else by each file's extension, else
  /// JSON Lines.
  std::optional<Format> format;

  /// Between CSV cells. By default a comma, semicolon, tab or bar, whichever the header uses.
  std::optional<char> separator;

  /// For text: an RE2 expression whose named groups become fields. A line that it does not match is bad.
  std::string pattern;

  /// Any name that ICU knows, such as `windows-1252` or `utf-16`. By default UTF-8.
  std::string encoding;

  /// For Avro: the JSON text of a schema to convert records to. By default each file's own schema serves.
  std::string avro_schema;

  /// For CSV: the header's line, from 1. By default it is looked for near the top.
  std::optional<std::int64_t> header_line;

  /// For CSV: columns whose numbers are written like `1.234,5`, and like `1,234.5`. Both are read as
  /// `1234.5`.
  std::vector<std::string> decimal_comma;
  std::vector<std::string> thousands_comma;

  /// For CSV without a header: the names of its columns. With `header_line`, they replace the header's.
  std::vector<std::string> columns;

  /// For CSV: what encloses a cell, which may then hold anything, or `no_quote`. By default it is `"`, which
  /// between tabs is text unless it encloses a whole cell on one line.
  std::optional<char> quote;
  static constexpr char no_quote = '\0';

  /// For CSV: lines that start with this are passed over.
  std::optional<char> comment;

  /// The path of a list, each of whose items is then a record. It also has the fields of the record that held
  /// the list, which are all under `_envelope` too. The path may lead through several lists.
  std::string unnest;

  /// For Parquet: where the times are that state no zone, as in `TimeOptions`.
  std::string zone = "UTC";
};

/// A field to read. Only these are decoded, each into the position of a `Row` that it has in their list.
struct Field {
  /// A column, a pattern's group, `line` (text only), a JSON name or else a dotted path into nested JSON, or
  /// one of the three names below. Avro and Parquet are named as JSON is. A folder such as `day=2025-01-31`
  /// in a file's path gives a field to the records that lack it. A name may be listed twice.
  std::string name;

  /// A JSON, Avro or Parquet record without the field is bad, and the reason suggests the nearest name that
  /// it has. Otherwise the field is null. Set it for the time, and whatever else no record can do without.
  bool required = false;

  /// Names the whole record: an object with all its fields, in order.
  static constexpr std::string_view whole_record = "*";
  /// Names the path of the record's file, as text.
  static constexpr std::string_view file = "_file";
  /// Names the line on which the record starts, from 1. In Avro and Parquet, the record's number.
  static constexpr std::string_view line_number = "_line";
};

/// A longer record ends the run.
inline constexpr std::size_t max_record_size = std::size_t{64} << 20U;

/// A record with more levels of lists and objects is bad.
inline constexpr std::size_t max_nesting = 128;

}  // namespace tidemark
