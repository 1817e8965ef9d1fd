#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "tidemark/io/value.hpp"

namespace tidemark::detail {

/// Decoders may read this many bytes beyond a record.
inline constexpr std::size_t record_padding = 64;

/// Decodes records one after another, on one thread.
class RecordDecoder {
 public:
  virtual ~RecordDecoder() = default;

  /// Fills the slots of the named fields and of the whole record, which are null. Throws `BadInput`.
  virtual void decode(std::string_view record, Row& row) = 0;
};

/// The first record of a text.
struct Extent {
  std::string_view record;
  std::size_t size = 0;  ///< With what precedes and ends the record.
  std::int64_t lines_before = 0;
  std::int64_t lines = 0;  ///< Line breaks within `size`.
  bool blank = false;      ///< It is to be passed over.
};

/// The first records of a text.
struct Cut {
  std::size_t size = 0;
  std::size_t records = 0;
  std::int64_t lines = 0;
};

/// How one input divides into records, and how those decode. Texts start where a record does, and `ended`
/// says that nothing follows them. Safe to share between threads.
class Layout {
 public:
  virtual ~Layout() = default;

  /// Nothing unless a whole record is there.
  [[nodiscard]] virtual std::optional<Extent> find(std::string_view text, bool ended) const = 0;

  /// Up to `max_records` whole records. This is the sequential part of reading.
  [[nodiscard]] virtual Cut cut(std::string_view text, std::size_t max_records, bool ended) const;

  /// Throws `BadInput` if the input may not end with what is left after its records.
  virtual void check_end(std::string_view /*rest*/) const {}

  [[nodiscard]] virtual std::unique_ptr<RecordDecoder> decoder() const = 0;
};

/// What the start of an input showed.
struct Opening {
  std::shared_ptr<const Layout> layout;
  Cut preamble;      ///< What comes before the first record.
  std::string note;  ///< For the user, if anything was passed over.
};

/// Looks at the start of an input. Nothing if it must see more, which it never does once `ended`.
using Opener = std::function<std::optional<Opening>(std::string_view head, bool ended)>;

[[nodiscard]] std::size_t count_byte(std::string_view text, char byte);

/// The first line, without its `newline` or a carriage return before that.
[[nodiscard]] inline std::optional<Extent> find_line(std::string_view text, bool ended, char newline = '\n') {
  const std::size_t end = text.find(newline);
  const bool closed = end != std::string_view::npos;
  if (!closed && (!ended || text.empty())) return std::nullopt;
  Extent line{.record = text.substr(0, end), .size = closed ? end + 1 : text.size(), .lines = closed ? 1 : 0};
  if (line.record.ends_with('\r')) line.record.remove_suffix(1);
  return line;
}

/// As many calls of `find_line` would, but without visiting each line.
[[nodiscard]] Cut cut_lines(std::string_view text, std::size_t max_lines, bool ended, char newline = '\n');

}  // namespace tidemark::detail
