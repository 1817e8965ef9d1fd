#pragma once

#include <string_view>
#include <utility>

#include "read/csv_syntax.hpp"
#include "text/words.hpp"

namespace tidemark::io::detail {

/// Follows the quotes of CSV from one stride to the next, taking each to open or close a cell in turn.
class QuotedBytes {
 public:
  /// From a bit for each quote, gives one for each opening quote and all that follows it before the closing
  /// one.
  Word in_next_stride(Word quotes) {
    // Each bit becomes the parity of those up to it.
#pragma GCC unroll 6
    for (unsigned shift = 1; shift < 64; shift *= 2) quotes ^= quotes << shift;
    quotes ^= carry_;
    carry_ = Word{} - (quotes >> 63U);
    return quotes;
  }

  [[nodiscard]] bool is_open() const { return carry_ != 0; }

 private:
  Word carry_ = 0;  // All ones inside a cell.
};

/// Moves the bits of stride after stride on by one byte.
class NextBytes {
 public:
  explicit NextBytes(bool has_first) : carry_(has_first ? 1 : 0) {}

  Word after(Word bits) { return bits << 1U | std::exchange(carry_, bits >> 63U); }

 private:
  Word carry_;
};

/// Whether it is plain that no quoted cell of these padded lines holds a line break.
[[nodiscard]] bool has_a_row_a_line(std::string_view lines, const CsvSyntax& syntax);

}  // namespace tidemark::io::detail
