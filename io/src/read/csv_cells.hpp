#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "read/csv_header.hpp"
#include "read/record_decoder.hpp"

namespace tidemark::io::detail {

/// The wanted cells of many rows, a column at a time, as views of their text.
class CsvCells {
 public:
  explicit CsvCells(const CsvHeader& header);

  /// See `RecordDecoder`. It takes the rows that are well quoted and have a cell for each column.
  void scan(const char* text, std::span<const Located> records, std::span<bool> taken);

  /// The cells of one of `CsvHeader::picked`. They have padding.
  [[nodiscard]] std::span<const std::string_view> column(std::size_t field) const { return columns_[field]; }

 private:
  struct Pick {
    std::size_t column = 0;
    std::string_view* cells = nullptr;
  };

  /// All that a loop over rows needs, in a form that the compiler keeps in registers.
  struct Loop {
    char separator;
    char quote;
    std::size_t width;
    std::size_t wanted_starts;  ///< The cells after those that are picked are only counted.
    std::uint32_t* starts;
    std::span<const Pick> picks;
  };

  template <class Strides>
  void note_rows(Strides strides, const char* text, std::span<const Located> records, std::span<bool> taken);

  /// For a row whose only quotes are round whole cells, which is split without looking at each.
  template <class Strides, bool HasQuotes>
  static bool note_simple(const Loop& loop, std::string_view record, std::size_t row);
  bool note_any(std::string_view record, std::size_t row);

  const CsvHeader& header_;
  std::vector<std::vector<std::string_view>> columns_;
  std::vector<Pick> picks_;
  std::vector<std::uint32_t> starts_;  // Of a row's cells, as far as they are wanted.
  std::vector<CsvSyntax::Cell> cells_;
  std::deque<std::string> undoubled_;  // What some of the columns view.
};

}  // namespace tidemark::io::detail
