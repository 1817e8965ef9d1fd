#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "read/json_graph.hpp"
#include "text/words.hpp"

namespace tidemark::io::detail {

/// A record's row, and how far it has come in the text. It is one word, so that moving it is one addition.
class JsonCursor {
 public:
  JsonCursor() = default;
  JsonCursor(std::size_t row, std::uint32_t at) : word_(std::uint64_t{row} << 32U | at) {}

  [[nodiscard]] std::size_t row() const { return word_ >> 32U; }
  [[nodiscard]] std::uint32_t at() const { return static_cast<std::uint32_t>(word_); }

  [[nodiscard]] JsonCursor after(std::size_t size) const {
    JsonCursor moved = *this;
    moved.word_ += size;
    return moved;
  }

 private:
  std::uint64_t word_ = 0;
};

/// The lowest and the highest byte that any of some records has, at each distance from its cursor.
///
/// Names, ids, times and codes are often as wide in every record. Where the two bounds are the same edge, or
/// are both digits, so is each record between them, and all are checked at once. The bounds cost a record two
/// instructions for a register of bytes, and are found only as far as they are asked for.
class JsonEnvelope {
 public:
  JsonEnvelope(const char* text, std::span<const JsonCursor> cursors)
      : text_(text), cursors_(cursors) {}  // NOLINT(*-member-init): see `known_`.

  // The functions below require that what comes before `offset` has been found to be valid.

  /// Whether all surely have the edge there.
  [[nodiscard]] bool has(const JsonGraph::Edge& edge, std::size_t offset);

  /// If all surely have a usual integer there, or the plain text of a string, of the same size.
  [[nodiscard]] std::optional<std::size_t> integer_size(std::size_t offset);
  [[nodiscard]] std::optional<std::size_t> text_size(std::size_t offset);

 private:
  static constexpr std::size_t capacity = 256;

  /// Finds the bounds of the next 16 or 32 bytes, if there is room for them.
  bool extend();

  /// How many bytes from `offset` on pass `test(lowest, highest)`, if one that is known then fails.
  template <class Test>
  std::optional<std::size_t> count_while(std::size_t offset, Test test);

  const char* text_;
  std::span<const JsonCursor> cursors_;
  std::size_t known_ = 0;  // The bounds beyond it are not set.
  std::array<char, capacity + lane_count> lowest_;
  std::array<char, capacity + lane_count> highest_;
};

}  // namespace tidemark::io::detail
