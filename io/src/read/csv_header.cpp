#include "read/csv_header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "read/formats.hpp"
#include "text.hpp"
#include "tidemark/io/names.hpp"

namespace tidemark::io::detail {
namespace {

/// In the order that breaks ties: a comma is the likeliest to be part of a name.
constexpr std::string_view usual_separators = "\t;,|";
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

/// Spreadsheets on old Macs end lines with a carriage return alone.
std::optional<char> newline_of(std::string_view head, bool ended) {
  bool quoted = false;
  for (std::size_t at = 0; at < head.size(); ++at) {
    quoted = quoted != (head[at] == '"');
    if (head[at] == '\n') return '\n';
    if (head[at] == '\r' && !quoted && at + 1 < head.size() && head[at + 1] != '\r') {
      return head[at + 1] == '\n' ? '\n' : '\r';
    }
  }
  return ended ? std::optional{'\n'} : std::nullopt;
}

/// Throws unless the row has each wanted column once.
CsvHeader header_of(Candidate row, const Projection& projection) {
  require_utf8(row.row.record);
  if (row.names.empty())
    throw BadInput("the header's quotes are wrong; close each, and double any inside a name");
  CsvHeader header{.syntax = row.syntax, .names = std::move(row.names)};
  for (const auto& field : projection.named) {
    const auto columns = columns_named(field.name, header.names);
    if (columns.size() > 1) {
      throw InvalidPipeline(
          fmt::format("{} columns are named {}; rename all but one", columns.size(), in_quotes(field.name)));
    }
    if (columns.empty()) {
      throw InvalidPipeline(fmt::format("there is no column {}; {}{}", in_quotes(field.name),
                                        suggest_name(field.name, header.names),
                                        header.names.size() == 1 ? " (or give --separator)" : ""));
    }
    header.picked.push_back(columns.front());
  }
  return header;
}

}  // namespace

std::optional<CsvHeader> find_csv_header(std::string_view head, bool ended, const Projection& projection,
                                         std::optional<char> separator) {
  const auto newline = newline_of(head, ended);
  if (!newline) return std::nullopt;
  const std::string_view separators = separator ? std::string_view(&*separator, 1) : usual_separators;
  const auto likeness = [](const Candidate& c) { return std::pair(c.wanted, c.filled() > 1); };

  std::optional<Candidate> likeliest;
  Cut above;
  for (std::size_t titles = 0; titles <= most_title_rows;) {
    auto candidate = read_best_row(head.substr(above.size), ended, separators, *newline, projection);
    if (!candidate && !ended) return std::nullopt;
    if (!candidate) break;
    const std::int64_t line = above.lines + 1;
    above.size += candidate->row.size;
    above.lines += candidate->row.lines;
    if (candidate->row.blank) continue;

    const bool title = projection.named.empty() && candidate->is_padded_title();
    if (candidate->wanted == projection.named.size() && !title) {
      CsvHeader header = header_of(std::move(*candidate), projection);
      header.extent = above;
      if (titles > 0)
        header.note = fmt::format("taking line {} for the header, and skipping what is above it", line);
      return header;
    }
    if (!likeliest || likeness(*candidate) > likeness(*likeliest)) likeliest = std::move(candidate);
    ++titles;
  }
  if (!likeliest) return CsvHeader{.extent = above};
  header_of(std::move(*likeliest), projection);
  throw BadInput("no row near the top names more than its first column; add a header");
}

}  // namespace tidemark::io::detail
