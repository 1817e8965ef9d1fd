#include "read/csv_syntax.hpp"

#include <algorithm>

#include "read/lines.hpp"
#include "words.hpp"

namespace tidemark::io::detail {
namespace {

/// Cells are short, so this beats a call of `memchr`.
inline std::size_t find_or_end(std::string_view text, std::size_t at, char byte) {
  for (; at < text.size(); at += sizeof(Word)) {
    const Word marks = mark_equal(load_word(text.data() + at), byte);
    if (marks != 0) return std::min(at + unmarked(marks), text.size());
  }
  return text.size();
}

/// From inside a quoted cell to its closing quote, or to the end of the text.
std::size_t closing_quote(std::string_view text, std::size_t at, bool& has_doubled_quotes) {
  for (;; at += 2) {
    at = find_or_end(text, at, '"');
    if (at + 1 >= text.size() || text[at + 1] != '"') return at;
    has_doubled_quotes = true;
  }
}

/// Passes the spaces that some writers leave round a quoted cell.
std::size_t skip_spaces(std::string_view text, std::size_t at, char separator) {
  while (at < text.size() && text[at] == ' ' && separator != ' ') ++at;
  return at;
}

bool starts_cell(std::string_view text, std::size_t at, const CsvSyntax& syntax) {
  while (syntax.spaced && at > 0 && text[at - 1] == ' ') --at;
  return at == 0 || text[at - 1] == syntax.separator;
}

/// Extends a row over the line breaks in its quoted cells.
Extent follow_quotes(std::string_view text, const Extent& first_line, bool ended, const CsvSyntax& syntax) {
  Extent row = first_line;
  for (std::size_t at = 0; (at = row.record.find('"', at)) != std::string_view::npos;) {
    if (!starts_cell(text, at++, syntax)) continue;
    bool doubled = false;
    const std::size_t quote = closing_quote(text, at, doubled);
    if (quote == text.size()) return ended ? first_line : Extent{};
    if (quote >= row.size) {
      const Extent last_line = find_line(text.substr(quote), ended, syntax.newline);
      if (!last_line) return {};
      row.record = text.substr(0, quote + last_line.record.size());
      row.size = quote + last_line.size;
    }
    at = skip_spaces(row.record, quote + 1, syntax.separator);
    if (at < row.record.size() && text[at] != syntax.separator) return first_line;
  }
  if (row.size != first_line.size) {
    row.lines = static_cast<std::int64_t>(count_byte(text.substr(0, row.size), syntax.newline));
  }
  return row;
}

/// As an empty row is written by a program that quotes every cell. A lone `""` is a record with no value.
bool is_blank_in_quotes(std::string_view row, char separator) {
  std::size_t at = 0;
  while (row.substr(at, 2) == R"("")" && at + 2 < row.size() && row[at + 2] == separator) at += 3;
  return at > 0 && row.substr(at) == R"("")";
}

}  // namespace

std::string CsvSyntax::undouble(std::string_view cell) {
  std::string plain;
  for (std::size_t at = 0; at < cell.size(); at += cell[at] == '"' ? 2 : 1) plain += cell[at];
  return plain;
}

bool CsvSyntax::has_no_value(std::string_view row) const {
  return std::ranges::all_of(row, [&](char c) { return c == separator || c == ' ' || c == '\t'; }) ||
         is_blank_in_quotes(row, separator);
}

Extent CsvSyntax::find(std::string_view text, bool ended) const {
  Extent line = find_line(text, ended, newline);
  line.blank = is_blank(line.record);
  return line.record.find('"') == std::string_view::npos ? line : follow_quotes(text, line, ended, *this);
}

bool CsvSyntax::split(std::string_view row, std::vector<Cell>& cells) const {
  cells.clear();
  for (std::size_t at = 0; at <= row.size(); ++at) {
    if (spaced) at = skip_spaces(row, at, separator);
    Cell& cell = cells.emplace_back();
    const bool quoted = at < row.size() && row[at] == '"';
    const std::size_t begin = quoted ? at + 1 : at;
    at = quoted ? closing_quote(row, begin, cell.has_doubled_quotes) : find_or_end(row, begin, separator);
    cell.text = {row.data() + begin, at - begin};
    if (!quoted) continue;
    if (at == row.size()) return false;
    at = skip_spaces(row, at + 1, separator);
    if (at < row.size() && row[at] != separator) return false;
  }
  return true;
}

}  // namespace tidemark::io::detail
