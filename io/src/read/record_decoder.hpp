#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "tidemark/io/detail/wanted_fields.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::io::detail {

/// Layouts and decoders may read this many bytes beyond a record.
inline constexpr std::size_t record_padding = 64;

/// Where a record is in a text, and how much of the text it ends.
struct Located {
  std::uint32_t begin;
  std::uint32_t size;
  std::uint32_t lines_before;
  std::uint32_t used_after;
  std::uint32_t lines_after;

  [[nodiscard]] std::string_view in(const char* text) const { return {text + begin, size}; }
};

/// From the start of the first record to the end of the last.
[[nodiscard]] inline std::string_view span_of(const char* text, std::span<const Located> records) {
  return {text + records.front().begin, text + records.back().begin + records.back().size};
}

/// Decodes records on one thread, in two ways. `decode` takes any record, and alone says what is wrong with
/// one. `scan` takes many at once, but only those that are plainly good.
class RecordDecoder {
 public:
  static constexpr std::size_t scan_size = 512;

  /// Why records are bad, by their index.
  using Reasons = std::map<std::size_t, std::string>;

  virtual ~RecordDecoder() = default;

  /// Fills the slots of the named fields and of the whole record, which are null. Throws `BadInput`.
  virtual void decode(std::string_view record, Row& row) = 0;

  /// Adds a value for each record to the vectors of those slots. A bad record's are null. The records are in
  /// order, and the text ends with `record_padding` zeros somewhere after the last.
  [[nodiscard]] Reasons decode_all(const WantedFields& wanted_fields, const char* text,
                                   std::span<const Located> records, std::span<Vector> fields);

 private:
  /// `decode`, for a record that a scan did not take.
  virtual void decode_declined(std::string_view record, Row& row) { decode(record, row); }

  /// Notes the named fields of up to `scan_size` records, and sets `taken` for those that it could do so for.
  virtual void scan(const char* text, std::span<const Located> records, std::span<bool> taken) = 0;

  /// Pushes the values of one of `WantedFields::named`, for some records that the last scan took.
  virtual void push_scanned(std::size_t field, std::size_t first, std::size_t count, Vector& values) = 0;
};

}  // namespace tidemark::io::detail
