#include "read/csv_header.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <tuple>

#include "read/formats.hpp"
#include "read/lines.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/names.hpp"

namespace tidemark::io::detail {
namespace {

constexpr std::size_t most_title_rows = 20;

/// The columns with exactly this name, or else those that differ from it only in case.
std::vector<std::size_t> columns_named(const std::string& name, const std::vector<std::string>& names) {
  const std::string loose_name = lower_case(trim(name));
  std::vector<std::size_t> exact;
  std::vector<std::size_t> loose;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) exact.push_back(i);
    if (lower_case(names[i]) == loose_name) loose.push_back(i);
  }
  return exact.empty() ? loose : exact;
}

/// A cell that a table's rows are far likelier to hold than its header. Years and days name the columns of
/// pivot tables.
bool is_like_data(const std::string& cell) {
  static const RE2 year(R"((19|20)\d\d)");
  static const RE2 time_of_day(R"(.*\d:\d\d.*)");
  return RE2::FullMatch(cell, time_of_day) || (!parse_number(cell).is_null() && !RE2::FullMatch(cell, year));
}

/// What is known of a file's syntax before its header is.
struct Dialect {
  std::string_view separators;
  CsvSyntax syntax;
  bool has_given_quote = false;
};

/// One row, read with one separator.
struct Candidate {
  CsvSyntax syntax;
  Extent row;
  std::vector<std::string> names;  ///< None if its quotes are wrong.
  std::size_t wanted = 0;          ///< How many of the wanted columns it has.

  [[nodiscard]] std::size_t filled() const { return names.size() - std::ranges::count(names, ""); }

  /// A row as wide as one above it is data, even if it happens to hold the wanted names.
  [[nodiscard]] bool could_follow(const Candidate& title) const {
    return title.syntax.separator != syntax.separator || 2 * title.filled() <= filled();
  }

  /// A spreadsheet pads a title to the width of its table.
  [[nodiscard]] bool is_padded_title() const {
    return names.size() > 1 && filled() == 1 && !names[0].empty();
  }

  [[nodiscard]] bool is_header_for(const WantedFields& wanted_fields) const {
    return wanted == wanted_fields.named.size() && (wanted > 0 || !is_padded_title());
  }
};

std::optional<Candidate> read_row(std::string_view text, bool ended, CsvSyntax syntax,
                                  const WantedFields& wanted_fields) {
  syntax.spaced = syntax.separator != ' ';
  const auto row = syntax.find(text, ended);
  if (!row) return std::nullopt;
  Candidate candidate{syntax, row};
  if (std::vector<CsvSyntax::Cell> cells; syntax.split(row.record, cells)) {
    for (const auto& cell : cells) candidate.names.emplace_back(trim(syntax.value_of(cell).as_text()));
    const auto follows_space = [&](const auto& cell) {
      const char* start = cell.text.data() - 1;
      return *start == ' ' || (*start == syntax.quote && start[-1] == ' ');
    };
    candidate.syntax.spaced &= cells.size() > 1 && std::all_of(cells.begin() + 1, cells.end(), follows_space);
  }
  candidate.wanted = std::ranges::count_if(wanted_fields.named, [&](const auto& field) {
    return !columns_named(field.name, candidate.names).empty();
  });
  return candidate;
}

/// The first row, by the separator that finds the most wanted columns, and then the most columns.
std::optional<Candidate> read_best_row(std::string_view text, bool ended, const Dialect& dialect,
                                       const WantedFields& wanted_fields) {
  // A row of one cell says nothing of the separator.
  const auto merit = [](const Candidate& c) {
    return std::tuple(c.wanted, c.names.size(), c.names.size() == 1 && c.syntax.separator == ',');
  };
  std::optional<Candidate> best;
  for (CsvSyntax syntax = dialect.syntax; const char separator : dialect.separators) {
    syntax.separator = separator;
    auto candidate = read_row(text, ended, syntax, wanted_fields);
    if (candidate && candidate->names.empty() && separator == '\t' && !dialect.has_given_quote) {
      CsvSyntax lenient = syntax;
      lenient.quoting = CsvSyntax::Quoting::within_line;
      auto again = read_row(text, ended, lenient, wanted_fields);
      if (again && again->names.size() > 1) candidate = std::move(again);
    }
    if (!candidate) return std::nullopt;
    if (!best || merit(*candidate) > merit(*best)) best = std::move(candidate);
  }
  return best;
}

/// Spreadsheets that end rows with a carriage return still put line feeds inside cells, so the header
/// decides.
std::optional<char> row_end_of(std::string_view head, bool ended) {
  const std::size_t at = head.find_first_of("\r\n");
  const std::size_t after = at == std::string_view::npos ? at : head.find_first_not_of('\r', at);
  if (after == std::string_view::npos) return newline_of(head, ended);
  const bool in_quotes = count_byte(head.substr(0, at), '"') % 2 == 1;
  return head[after] == '\n' || in_quotes ? '\n' : '\r';
}

/// Throws unless the row has each wanted column once.
CsvHeader header_of(Candidate row, const WantedFields& wanted_fields) {
  require_utf8(row.row.record);
  if (row.names.empty())
    throw BadInput(in_users_terms(
        "the header's quotes are wrong; close each and double any inside a name, or give --quote none"));
  CsvHeader header{.syntax = row.syntax, .text = std::string(row.row.record), .names = std::move(row.names)};
  header.pick(wanted_fields);
  return header;
}

/// The first that is not blank. `extent` gains it and all above it.
std::optional<Candidate> first_row(std::string_view text, bool ended, const CsvSyntax& syntax, Cut& extent) {
  const WantedFields nothing({});
  while (auto row = read_row(text.substr(extent.size), ended, syntax, nothing)) {
    extent.size += row->row.size;
    extent.lines += row->row.lines;
    if (!row->row.blank) return row;
  }
  return std::nullopt;
}

/// Whether both have data in some column.
bool is_like_row_below(const Candidate& row, const Candidate& below) {
  if (row.names.size() != below.names.size()) return false;
  const auto [name, cell] = std::ranges::mismatch(
      row.names, below.names,
      [](const auto& upper, const auto& lower) { return !is_like_data(upper) || !is_like_data(lower); });
  return name != row.names.end();
}

/// For a job that names no column, where nothing else shows that a header is missing. Returns false if it
/// must see more.
bool check_is_no_data(const Candidate& row, std::int64_t line, std::string_view rest, bool ended) {
  if (std::ranges::none_of(row.names, is_like_data)) return true;
  Cut passed;
  const auto below = first_row(rest, ended, row.syntax, passed);
  if (below && is_like_row_below(row, *below)) {
    throw InvalidPipeline(
        advice("line {0} looks like data and not like a header; name the columns with --columns, or give "
               "--header-line {0} if it is one",
               line));
  }
  return below || ended;
}

/// Says what is wrong with the row that is most like a header.
[[noreturn]] void refuse_header(const std::vector<Candidate>& rows, const WantedFields& wanted_fields) {
  const auto likeness = [](const Candidate& row) { return std::pair(row.wanted, row.filled() > 1); };
  header_of(*std::ranges::max_element(rows, {}, likeness), wanted_fields);
  throw BadInput("no row near the top names more than its first column; add a header");
}

std::optional<CsvHeader> header_at(std::int64_t line, std::string_view head, bool ended,
                                   const Dialect& dialect, const WantedFields& wanted_fields) {
  Cut extent;
  for (; extent.lines + 1 < line; ++extent.lines) {
    const Extent skipped = find_line(head.substr(extent.size), ended, dialect.syntax.newline);
    if (!skipped) break;
    extent.size += skipped.size;
  }
  const auto row = read_best_row(head.substr(extent.size), ended, dialect, wanted_fields);
  if (!row && !ended) return std::nullopt;
  if (!row || row->row.blank)
    throw InvalidPipeline(advice("line {} has no header; check --header-line", line));
  CsvHeader header = header_of(*row, wanted_fields);
  header.extent.size = extent.size + row->row.size;
  header.extent.lines = extent.lines + row->row.lines;
  return header;
}

std::string note_on(const CsvHeader& header, std::int64_t line, bool has_title,
                    const WantedFields& wanted_fields) {
  if (has_title) return fmt::format("taking line {} for the header, and skipping what is above it", line);
  if (!wanted_fields.named.empty() || std::ranges::none_of(header.names, is_like_data)) return {};
  return advice("taking line {} for the header; if it is data, name the columns with --columns", line);
}

std::optional<CsvHeader> search_for_header(std::string_view head, bool ended, const Dialect& dialect,
                                           const WantedFields& wanted_fields) {
  std::vector<Candidate> above;
  Cut extent;
  while (above.size() <= most_title_rows) {
    auto row = read_best_row(head.substr(extent.size), ended, dialect, wanted_fields);
    if (!row && !ended) return std::nullopt;
    if (!row) break;
    const std::int64_t line = extent.lines + 1;
    extent.size += row->row.size;
    extent.lines += row->row.lines;
    if (row->row.blank) continue;
    if (!std::ranges::all_of(above, [&](const Candidate& title) { return row->could_follow(title); })) {
      row->wanted = 0;
    } else if (row->is_header_for(wanted_fields)) {
      if (wanted_fields.named.empty() && !check_is_no_data(*row, line, head.substr(extent.size), ended))
        return std::nullopt;
      CsvHeader header = header_of(std::move(*row), wanted_fields);
      header.extent = extent;
      header.may_be_title =
          header.names.size() == 1 && wanted_fields.named.empty() && dialect.separators.size() > 1;
      header.note = note_on(header, line, !above.empty(), wanted_fields);
      return header;
    }
    above.push_back(std::move(*row));
  }
  if (above.empty()) return CsvHeader{.extent = extent};
  refuse_header(above, wanted_fields);
}

/// The separator is not looked for without a header, since a recording keeps only that to show it.
std::optional<CsvHeader> given_header(std::string_view head, bool ended, const Dialect& dialect,
                                      const WantedFields& wanted_fields, const FormatOptions& options) {
  CsvHeader header{.syntax = dialect.syntax};
  header.syntax.separator = options.separator.value_or(',');
  if (options.header_line) {
    const auto replaced = header_at(*options.header_line, head, ended, dialect, WantedFields({}));
    if (!replaced) return std::nullopt;
    header = *replaced;
  } else {
    // Often the first of several files has the header.
    header.text = fmt::to_string(fmt::join(options.columns, std::string(1, header.syntax.separator)));
    Cut extent;
    const auto first = first_row(head, ended, header.syntax, extent);
    if (!first && !ended) return std::nullopt;
    if (first && std::ranges::equal(first->names, options.columns, {}, lower_case, lower_case))
      header = {.syntax = first->syntax, .text = std::string(first->row.record), .extent = extent};
  }
  header.names = options.columns;
  header.source = CsvHeader::Source::option;
  header.pick(wanted_fields);
  return header;
}

}  // namespace

void CsvHeader::pick(const WantedFields& wanted_fields) {
  for (const auto& field : wanted_fields.named) picked.push_back(column(field.name));
}

std::size_t CsvHeader::column(const std::string& name) const {
  const auto columns = columns_named(name, names);
  if (columns.size() > 1)
    throw InvalidPipeline(
        fmt::format("{} columns are named {}; rename all but one", columns.size(), in_quotes(name)));
  if (columns.empty()) {
    const char* hint = names.size() == 1 ? " (or give --separator or --header-line)" : "";
    if (std::ranges::any_of(names, is_like_data)) hint = " (or give --columns, if the file has no header)";
    throw InvalidPipeline(fmt::format("there is no column {}; {}{}", in_quotes(name),
                                      suggest_name(name, names),
                                      in_users_terms(source == Source::row ? hint : "")));
  }
  return columns.front();
}

std::optional<CsvHeader> find_csv_header(std::string_view head, bool ended, const WantedFields& wanted_fields,
                                         const FormatOptions& options) {
  const auto newline = row_end_of(head, ended);
  if (!newline) return std::nullopt;
  const bool has_quotes = options.quote != FormatOptions::no_quote;
  const Dialect dialect{options.separator ? std::string_view(&*options.separator, 1) : usual_separators,
                        {.newline = *newline,
                         .quote = has_quotes ? options.quote.value_or('"') : '"',
                         .quoting = has_quotes ? CsvSyntax::Quoting::full : CsvSyntax::Quoting::none,
                         .comment = options.comment},
                        options.quote.has_value()};
  std::optional<CsvHeader> header;
  if (!options.columns.empty()) {
    header = given_header(head, ended, dialect, wanted_fields, options);
  } else {
    header = options.header_line ? header_at(*options.header_line, head, ended, dialect, wanted_fields)
                                 : search_for_header(head, ended, dialect, wanted_fields);
  }
  // Most writers of TSV leave quotes as they are. A header with a line break shows one that does not.
  if (header && header->syntax.separator == '\t' && !options.quote &&
      header->text.find('\n') == std::string::npos)
    header->syntax.quoting = CsvSyntax::Quoting::within_line;
  return header;
}

}  // namespace tidemark::io::detail
