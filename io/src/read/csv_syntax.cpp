#include "read/csv_syntax.hpp"

#include <algorithm>
#include <utility>

#include "read/lines.hpp"
#include "text/words.hpp"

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
std::size_t closing_quote(std::string_view text, std::size_t at, char quote, bool& has_doubled_quotes) {
  for (;; at += 2) {
    at = find_or_end(text, at, quote);
    if (at + 1 >= text.size() || text[at + 1] != quote) return at;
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
  for (std::size_t at = 0; (at = row.record.find(syntax.quote, at)) != std::string_view::npos;) {
    if (!starts_cell(text, at++, syntax)) continue;
    bool doubled = false;
    const std::size_t quote = closing_quote(text, at, syntax.quote, doubled);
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
bool is_blank_in_quotes(std::string_view row, const CsvSyntax& syntax) {
  const std::string empty(2, syntax.quote);
  std::size_t at = 0;
  while (row.substr(at, 2) == empty && at + 2 < row.size() && row[at + 2] == syntax.separator) at += 3;
  return at > 0 && row.substr(at) == empty;
}

/// From its opening quote. Gives where the cell ends, or nothing if the quote does not enclose all of it.
std::optional<std::size_t> take_quoted(std::string_view row, std::size_t at, const CsvSyntax& syntax,
                                       CsvSyntax::Cell& cell) {
  const std::size_t closing = closing_quote(row, at + 1, syntax.quote, cell.has_doubled_quotes);
  if (closing == row.size()) return std::nullopt;
  cell.text = row.substr(at + 1, closing - at - 1);
  const std::size_t end = skip_spaces(row, closing + 1, syntax.separator);
  return end == row.size() || row[end] == syntax.separator ? std::optional{end} : std::nullopt;
}

}  // namespace

std::string CsvSyntax::undouble(std::string_view cell) const {
  std::string plain;
  for (std::size_t at = 0; at < cell.size(); at += cell[at] == quote ? 2 : 1) plain += cell[at];
  return plain;
}

bool CsvSyntax::has_no_value(std::string_view row) const {
  return std::ranges::all_of(row, [&](char c) { return c == separator || c == ' ' || c == '\t'; }) ||
         (quoting != Quoting::none && is_blank_in_quotes(row, *this));
}

Extent CsvSyntax::find(std::string_view text, bool ended) const {
  Extent line = find_line(text, ended, newline);
  line.blank = is_blank(line.record);
  const bool may_go_on =
      quoting == Quoting::full && !line.blank && line.record.find(quote) != std::string_view::npos;
  return may_go_on ? follow_quotes(text, line, ended, *this) : line;
}

bool CsvSyntax::split(std::string_view row, std::vector<Cell>& cells) const {
  cells.clear();
  for (std::size_t at = 0; at <= row.size(); ++at) {
    if (spaced) at = skip_spaces(row, at, separator);
    Cell& cell = cells.emplace_back();
    if (quoting != Quoting::none && at < row.size() && row[at] == quote) {
      if (const auto end = take_quoted(row, at, *this, cell)) {
        at = *end;
        continue;
      }
      if (quoting == Quoting::full) return false;
    }
    const std::size_t begin = std::exchange(at, find_or_end(row, at, separator));
    cell = {.text = {row.data() + begin, at - begin}};
  }
  return true;
}

}  // namespace tidemark::io::detail
