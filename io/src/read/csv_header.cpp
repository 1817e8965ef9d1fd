#include "read/csv_header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "read/formats.hpp"
#include "read/lines.hpp"
#include "text.hpp"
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
};

std::optional<Candidate> read_row(std::string_view text, bool ended, CsvSyntax syntax,
                                  const Projection& projection) {
  syntax.spaced = syntax.separator != ' ';
  const auto row = syntax.find(text, ended);
  if (!row) return std::nullopt;
  Candidate candidate{syntax, row};
  if (std::vector<CsvSyntax::Cell> cells; syntax.split(row.record, cells)) {
    for (const auto& cell : cells) candidate.names.emplace_back(trim(cell.value().as_text()));
    const auto follows_space = [](const auto& cell) {
      const char* start = cell.text.data() - 1;
      return *start == ' ' || (*start == '"' && start[-1] == ' ');
    };
    candidate.syntax.spaced &= cells.size() > 1 && std::all_of(cells.begin() + 1, cells.end(), follows_space);
  }
  candidate.wanted = std::ranges::count_if(projection.named, [&](const auto& field) {
    return !columns_named(field.name, candidate.names).empty();
  });
  return candidate;
}

/// The first row, by the separator that finds the most wanted columns, and then the most columns.
std::optional<Candidate> read_best_row(std::string_view text, bool ended, std::string_view separators,
                                       char newline, const Projection& projection) {
  // A row of one cell says nothing of the separator.
  const auto merit = [](const Candidate& c) {
    return std::tuple(c.wanted, c.names.size(), c.names.size() == 1 && c.syntax.separator == ',');
  };
  std::optional<Candidate> best;
  for (const char separator : separators) {
    auto candidate = read_row(text, ended, {separator, newline}, projection);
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
CsvHeader header_of(Candidate row, const Projection& projection) {
  require_utf8(row.row.record);
  if (row.names.empty())
    throw BadInput("the header's quotes are wrong; close each, and double any inside a name");
  CsvHeader header{.syntax = row.syntax, .text = std::string(row.row.record), .names = std::move(row.names)};
  for (const auto& field : projection.named) header.picked.push_back(header.column(field.name));
  return header;
}

/// Says what is wrong with the row that is most like a header.
[[noreturn]] void refuse_header(const std::vector<Candidate>& rows, const Projection& projection) {
  const auto likeness = [](const Candidate& row) { return std::pair(row.wanted, row.filled() > 1); };
  header_of(*std::ranges::max_element(rows, {}, likeness), projection);
  throw BadInput("no row near the top names more than its first column; add a header");
}

std::optional<CsvHeader> header_at(std::int64_t line, std::string_view head, bool ended,
                                   std::string_view separators, char newline, const Projection& projection) {
  Cut extent;
  for (; extent.lines + 1 < line; ++extent.lines) {
    const Extent skipped = find_line(head.substr(extent.size), ended, newline);
    if (!skipped) break;
    extent.size += skipped.size;
  }
  const auto row = read_best_row(head.substr(extent.size), ended, separators, newline, projection);
  if (!row && !ended) return std::nullopt;
  if (!row || row->row.blank)
    throw InvalidPipeline(fmt::format("line {} has no header; check --header-line", line));
  CsvHeader header = header_of(*row, projection);
  header.extent.size = extent.size + row->row.size;
  header.extent.lines = extent.lines + row->row.lines;
  return header;
}

std::optional<CsvHeader> search_for_header(std::string_view head, bool ended, std::string_view separators,
                                           char newline, const Projection& projection) {
  std::vector<Candidate> above;
  Cut extent;
  while (above.size() <= most_title_rows) {
    auto row = read_best_row(head.substr(extent.size), ended, separators, newline, projection);
    if (!row && !ended) return std::nullopt;
    if (!row) break;
    const std::int64_t line = extent.lines + 1;
    extent.size += row->row.size;
    extent.lines += row->row.lines;
    if (row->row.blank) continue;
    if (!std::ranges::all_of(above, [&](const Candidate& title) { return row->could_follow(title); })) {
      row->wanted = 0;
    } else if (row->wanted == projection.named.size() && (row->wanted > 0 || !row->is_padded_title())) {
      CsvHeader header = header_of(std::move(*row), projection);
      header.extent = extent;
      header.may_be_title = header.names.size() == 1 && projection.named.empty() && separators.size() > 1;
      if (!above.empty())
        header.note = fmt::format("taking line {} for the header, and skipping what is above it", line);
      return header;
    }
    above.push_back(std::move(*row));
  }
  if (above.empty()) return CsvHeader{.extent = extent};
  refuse_header(above, projection);
}

}  // namespace

std::size_t CsvHeader::column(const std::string& name) const {
  const auto columns = columns_named(name, names);
  if (columns.size() > 1)
    throw InvalidPipeline(
        fmt::format("{} columns are named {}; rename all but one", columns.size(), in_quotes(name)));
  if (columns.empty()) {
    throw InvalidPipeline(fmt::format("there is no column {}; {}{}", in_quotes(name),
                                      suggest_name(name, names),
                                      names.size() == 1 ? " (or give --separator or --header-line)" : ""));
  }
  return columns.front();
}

std::optional<CsvHeader> find_csv_header(std::string_view head, bool ended, const Projection& projection,
                                         const FormatOptions& options) {
  const auto newline = row_end_of(head, ended);
  if (!newline) return std::nullopt;
  const std::string_view separators =
      options.separator ? std::string_view(&*options.separator, 1) : usual_separators;
  if (options.header_line)
    return header_at(*options.header_line, head, ended, separators, *newline, projection);
  return search_for_header(head, ended, separators, *newline, projection);
}

}  // namespace tidemark::io::detail
