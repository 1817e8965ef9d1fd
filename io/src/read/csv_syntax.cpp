#include "read/csv_syntax.hpp"

#include <algorithm>

namespace tidemark::detail {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// Cells are short, so a plain loop beats a call of `memchr`.
std::size_t find_or_end(std::string_view text, std::size_t at, char byte) {
  while (at < text.size() && text[at] != byte) ++at;
  return at;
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

bool is_blank(std::string_view row, char separator) {
  return std::ranges::all_of(row, [&](char c) { return c == separator || c == ' ' || c == '\t'; });
}

}  // namespace

Value CsvSyntax::Cell::value() const {
  if (!has_doubled_quotes) return Value::cell(text);
  std::string plain;
  for (std::size_t at = 0; at < text.size(); at += text[at] == '"' ? 2 : 1) plain += text[at];
  return Value::cell(plain);
}

std::optional<Extent> CsvSyntax::find(std::string_view text, bool ended) const {
  auto first_line = find_line(text, ended, newline);
  if (!first_line) return std::nullopt;
  first_line->blank = is_blank(first_line->record, separator);

  Extent row = *first_line;
  for (std::size_t at = row.record.find('"'); at != nowhere; at = row.record.find('"', at)) {
    if (!starts_cell(text, at++, *this)) continue;
    bool doubled = false;
    const std::size_t quote = closing_quote(text, at, doubled);
    if (quote == text.size()) return ended ? first_line : std::nullopt;
    if (quote >= row.size) {
      const auto last_line = find_line(text.substr(quote), ended, newline);
      if (!last_line) return std::nullopt;
      row.record = text.substr(0, quote + last_line->record.size());
      row.size = quote + last_line->size;
    }
    at = skip_spaces(row.record, quote + 1, separator);
    if (at < row.record.size() && text[at] != separator) return first_line;
  }
  if (row.size != first_line->size) {
    row.lines = static_cast<std::int64_t>(count_byte(text.substr(0, row.size), newline));
  }
  return row;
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

}  // namespace tidemark::detail
