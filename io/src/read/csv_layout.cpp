#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "read/csv_cells.hpp"
#include "read/csv_header.hpp"
#include "read/csv_numbers.hpp"
#include "read/csv_quotes.hpp"
#include "read/formats.hpp"
#include "read/lines.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/advice.hpp"

namespace tidemark::io::detail {
namespace {

/// An object's members need names of their own, so a repeated `x` in column 5 becomes `x_5`.
std::vector<std::string> distinct(std::vector<std::string> names) {
  std::set<std::string> taken;
  for (std::size_t i = 0; i < names.size(); ++i) {
    while (!taken.insert(names[i]).second) names[i] += fmt::format("_{}", i + 1);
  }
  return names;
}

class CsvDecoder final : public RecordDecoder {
 public:
  CsvDecoder(const CsvHeader& header, std::size_t width, const WantedFields& wanted_fields,
             const NumberColumns& numbers)
      : header_(header),
        width_(width),
        wanted_fields_(wanted_fields),
        numbers_(numbers),
        plain_numbers_(numbers.size()),
        scanned_(header) {}

  void decode(std::string_view record, Row& row) override {
    require_utf8(record);
    if (!header_.syntax.split(record, cells_)) {
      throw BadInput(
          "a quoted cell is not closed, or has text after its closing quote; double any quote inside it");
    }
    if (header_.may_be_title) check_single_cell(record);
    if (cells_.size() != header_.names.size()) check_width();
    if (width_ > 1 && record == header_.text) throw BadInput("the header is repeated here; remove this row");
    if (!numbers_.empty()) respell_numbers();
    for (std::size_t i = 0; i < header_.picked.size(); ++i) {
      if (header_.picked[i] < cells_.size())
        row[wanted_fields_.named[i].slot] = header_.syntax.value_of(cells_[header_.picked[i]]);
    }
    if (wanted_fields_.whole_record) row[*wanted_fields_.whole_record] = whole_record();
  }

 private:
  void scan(const char* text, std::span<const Located> records, std::span<bool> taken) override {
    if (!header_.may_be_title && numbers_.empty()) scanned_.scan(text, records, taken);
  }

  void push_scanned(std::size_t field, std::size_t first, std::size_t count, Vector& values) override {
    values.push_padded_texts(Value::Kind::cell, scanned_.column(field).subspan(first, count));
  }

  void check_single_cell(std::string_view record) const {
    const std::size_t at = record.find_first_of(usual_separators);
    if (at == std::string_view::npos || (cells_.size() == 1 && record.starts_with(header_.syntax.quote)))
      return;
    throw BadInput(
        advice("the row has {} but the header is one cell; if that is a title, give the header's line "
               "with --header-line, and otherwise give --separator with a character that no row has",
               in_quotes(record.substr(at, 1))));
  }

  void respell_numbers() {
    for (std::size_t i = 0; i < numbers_.size(); ++i) {
      if (numbers_[i].column >= cells_.size()) continue;
      CsvSyntax::Cell& cell = cells_[numbers_[i].column];
      plain_numbers_[i] = numbers_[i].plain(cell.text);
      cell.text = plain_numbers_[i];
    }
  }

  /// Separators at the end of a line are harmless, in the header or in a row.
  void check_width() const {
    const auto is_empty = [](const CsvSyntax::Cell& cell) { return cell.text.empty(); };
    const std::size_t expected = std::min(cells_.size(), header_.names.size());
    if (cells_.size() >= width_ && std::all_of(cells_.begin() + expected, cells_.end(), is_empty)) return;
    const std::string separator = in_quotes({&header_.syntax.separator, 1});
    std::string remedy =
        cells_.size() < width_ ? "complete the row" : "quote any cell that holds " + separator;
    const bool is_tsv = header_.syntax.quoting == CsvSyntax::Quoting::within_line;
    if (header_.source != CsvHeader::Source::directive) {
      remedy += advice(", or give --separator if it is not {}", separator);
      if (header_.source == CsvHeader::Source::row)
        remedy += in_users_terms(", --header-line if the header is a title");
      if (is_tsv)
        remedy +=
            in_users_terms(R"(, --quote '"' if quoted cells span lines, --quote none if quotes are text)");
    }
    throw BadInput(fmt::format(
        "the row has {} {} but {} has {}; {}", cells_.size(), cells_.size() == 1 ? "cell" : "cells",
        header_.source == CsvHeader::Source::option ? in_users_terms("--columns") : "the header", width_,
        remedy));
  }

  Value whole_record() const {
    std::vector<Member> members;
    members.reserve(width_);
    for (std::size_t i = 0; i < std::min(cells_.size(), header_.names.size()); ++i) {
      if (i < width_ || !cells_[i].text.empty())
        members.push_back({header_.names[i], header_.syntax.value_of(cells_[i])});
    }
    return Value::object(std::move(members));
  }

  const CsvHeader& header_;
  std::size_t width_;
  const WantedFields& wanted_fields_;
  const NumberColumns& numbers_;
  std::vector<CsvSyntax::Cell> cells_;
  std::vector<std::string> plain_numbers_;  // What the cells of `numbers_` view.
  CsvCells scanned_;
};

class CsvLayout final : public RecordLayout {
 public:
  CsvLayout(CsvHeader header, const WantedFields& wanted_fields, const FormatOptions& options)
      : header_(std::move(header)),
        width_(header_.names.size()),
        wanted_fields_(wanted_fields),
        numbers_(number_columns(header_, options)) {
    while (width_ > 0 && header_.names[width_ - 1].empty()) --width_;
    header_.names = distinct(std::move(header_.names));
  }

  Cut cut(std::string_view text, std::size_t max_records, bool ended,
          std::vector<Located>& records) const override {
    const CsvSyntax& syntax = header_.syntax;
    const Cut lines = cut_lines(text, max_records, ended, syntax.newline, records,
                                [&](std::string_view row) { return syntax.is_blank(row); });
    if (has_a_row_a_line(text.substr(0, lines.size), syntax)) return lines;
    records.clear();
    return cut_each(text, max_records, records,
                    [&](std::string_view rest) { return syntax.find(rest, ended); });
  }

  std::string doubt_about(std::string_view records) const override {
    CsvSyntax other = header_.syntax;
    if (std::exchange(other.quoting, CsvSyntax::Quoting::full) != CsvSyntax::Quoting::within_line ||
        has_a_row_a_line(records, other))
      return {};
    while (const Extent row = other.find(records, true)) {
      if (row.record.find(other.newline) != std::string_view::npos) {
        return advice(
            R"(taking the quote in the row {} for text, as it is not closed on its line; give --quote '"' if cells span lines)",
            in_quotes(row.record.substr(0, row.record.find(other.newline))));
      }
      records.remove_prefix(row.size);
    }
    return {};
  }

  std::unique_ptr<RecordDecoder> decoder() const override {
    return std::make_unique<CsvDecoder>(header_, width_, wanted_fields_, numbers_);
  }

 private:
  CsvHeader header_;
  std::size_t width_;  // Up to the last column that has a name.
  const WantedFields& wanted_fields_;
  NumberColumns numbers_;
};

}  // namespace

std::shared_ptr<const RecordLayout> csv_layout(CsvHeader header, const WantedFields& wanted_fields,
                                               const FormatOptions& options) {
  return std::make_shared<CsvLayout>(std::move(header), wanted_fields, options);
}

std::optional<Opening> open_csv(std::string_view head, bool ended, const WantedFields& wanted_fields,
                                const FormatOptions& options) {
  const auto header = find_csv_header(head, ended, wanted_fields, options);
  if (!header) return std::nullopt;
  return Opening{csv_layout(*header, wanted_fields, options), header->extent, header->note};
}

}  // namespace tidemark::io::detail
