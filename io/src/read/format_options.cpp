#include "read/format_options.hpp"

#include <fmt/core.h>

#include "read/csv_header.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/byte_stream.hpp"

namespace tidemark::io::detail {
namespace {

/// Null if none is given.
const char* csv_flag_among(const FormatOptions& options) {
  if (options.separator) return "--separator";
  if (options.header_line) return "--header-line";
  if (!options.columns.empty()) return "--columns";
  if (options.quote) return "--quote";
  if (options.comment) return "--comment";
  if (!options.decimal_comma.empty()) return "--decimal-comma";
  return options.thousands_comma.empty() ? nullptr : "--thousands-comma";
}

void check_marks(const FormatOptions& options) {
  const auto check = [&](const char* flag, std::optional<char> mark, std::optional<char> other) {
    if (!mark) return;
    const bool separates = options.separator ? mark == options.separator
                                             : usual_separators.find(*mark) != std::string_view::npos;
    if (separates || mark == other || *mark <= ' ' || *mark > '~') {
      throw InvalidPipeline(
          fmt::format("{} cannot be {}; give it a visible ASCII character that has no other use here",
                      in_users_terms(flag), in_quotes({&*mark, 1})));
    }
  };
  if (options.quote != FormatOptions::no_quote) check("--quote", options.quote, std::nullopt);
  check("--comment", options.comment, options.quote.value_or('"'));
  if (options.separator) check_separator(*options.separator);
}

}  // namespace

Format format_for(std::string_view name, const FormatOptions& options) {
  if (options.format) return *options.format;
  if (!options.pattern.empty()) return Format::text;
  if (csv_flag_among(options)) return Format::csv;
  if (!options.avro_schema.empty()) return Format::avro;
  return format_of(name).value_or(Format::jsonl);
}

void check_options(const FormatOptions& options) {
  const Format format = format_for("", options);
  if (!options.pattern.empty() && format != Format::text) {
    throw InvalidPipeline(in_users_terms("--pattern is for text; remove it or give --format text"));
  }
  if (const char* flag = csv_flag_among(options); flag && format != Format::csv) {
    throw InvalidPipeline(in_users_terms(std::string(flag) + " is for CSV; remove it or give --format csv"));
  }
  if (options.header_line.value_or(1) < 1)
    throw InvalidPipeline(in_users_terms("--header-line counts from 1"));
  if (!options.avro_schema.empty() && format != Format::avro) {
    throw InvalidPipeline(in_users_terms("--avro-schema is for Avro; remove it or give --format avro"));
  }
  if (!options.encoding.empty() && (format == Format::avro || format == Format::parquet)) {
    throw InvalidPipeline(in_users_terms("the text of Avro and Parquet is always UTF-8; remove --encoding"));
  }
  const bool has_lists = format == Format::jsonl || format == Format::avro || format == Format::parquet;
  if (!options.unnest.empty() && !has_lists)
    throw InvalidPipeline(
        in_users_terms("--unnest is for formats that have lists: JSON, Avro and Parquet; remove it"));
  check_marks(options);
  static_cast<void>(transcoder_from(options.encoding));
}

}  // namespace tidemark::io::detail
