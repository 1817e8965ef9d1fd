#pragma once

#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "read/json_scalars.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::io::detail {

/// One field of the records of a scan, as it is spelled in them. Scanning only notes these, so it has nothing
/// to take back if it declines a record. They become values a column at a time.
class JsonTokens {
 public:
  /// Sets tokens, until the next `reset`. A loop keeps a copy in registers.
  struct Writer {
    /// Text is without its quotes. The token must have padding.
    void set(std::size_t row, Scalar kind, std::string_view token) const {
      kinds[row] = kind;
      tokens[row] = token;
    }

    Scalar* kinds = nullptr;
    std::string_view* tokens = nullptr;
  };

  /// Makes so many rows, of which none is set.
  void reset(std::size_t rows) {
    kinds_.assign(rows, Scalar::none);
    if (tokens_.size() < rows) tokens_.resize(rows);
  }

  [[nodiscard]] Writer writer() { return {kinds_.data(), tokens_.data()}; }

  [[nodiscard]] bool has(std::size_t row) const { return kinds_[row] != Scalar::none; }
  [[nodiscard]] bool has_all() const {
    return std::memchr(kinds_.data(), static_cast<int>(Scalar::none), kinds_.size()) == nullptr;
  }

  /// The value of a row's token, or null if it has none.
  [[nodiscard]] Value value(std::size_t row);

  void push(std::size_t first, std::size_t count, Vector& values);

 private:
  void push_texts(std::size_t first, std::size_t count, Vector& values);

  std::vector<Scalar> kinds_;
  std::vector<std::string_view> tokens_;
  std::string plain_;
};

}  // namespace tidemark::io::detail
