#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>

#include "read/json_scalars.hpp"
#include "read/record_decoder.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::io::detail {

/// One field of the records of a scan, as it is spelled in them. Scanning only notes these, so it has nothing
/// to take back if it declines a record. They become values a column at a time.
class JsonTokens {
 public:
  /// The row of a record that is scanned by itself.
  static constexpr std::size_t spare_row = RecordDecoder::scan_size;

  /// Text is without its quotes. The token must have padding.
  void set(std::size_t row, Scalar kind, std::string_view token) {
    kinds_[row] = kind;
    tokens_[row] = token;
  }

  void unset(std::size_t first, std::size_t count) { std::fill_n(&kinds_[first], count, Scalar::none); }
  [[nodiscard]] bool has(std::size_t row) const { return kinds_[row] != Scalar::none; }
  [[nodiscard]] bool has_all(std::size_t first, std::size_t count) const {
    return std::memchr(&kinds_[first], static_cast<int>(Scalar::none), count) == nullptr;
  }

  /// Null if it is not set.
  [[nodiscard]] Value value(std::size_t row);

  void push(std::size_t first, std::size_t count, Vector& values);

 private:
  void push_texts(std::size_t first, std::size_t count, Vector& values);

  std::array<Scalar, spare_row + 1> kinds_{};
  std::array<std::string_view, spare_row + 1> tokens_{};
  std::string plain_;
};

}  // namespace tidemark::io::detail
