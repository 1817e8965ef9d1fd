#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "read/record_decoder.hpp"

namespace tidemark::io::detail {

/// The first record of a text, or none. An optional would cost a copy for every record.
struct Extent {
  std::string_view record;
  std::size_t size = 0;  ///< With what precedes and ends the record.
  std::int64_t lines_before = 0;
  std::int64_t lines = 0;  ///< Line breaks within `size`.
  bool blank = false;      ///< It is to be passed over.

  explicit operator bool() const { return size > 0; }
};

/// The first records of a text.
struct Cut {
  std::size_t size = 0;
  std::size_t records = 0;  ///< Blank ones too.
  std::int64_t lines = 0;
};

/// `RecordLayout::cut` by a function that finds the first record of a text, or none unless it is whole.
template <class Find>
[[nodiscard]] Cut cut_each(std::string_view text, std::size_t max_records, std::vector<Located>& records,
                           Find find) {
  Cut cut;
  while (cut.records < max_records) {
    const Extent extent = find(text.substr(cut.size));
    if (!extent) break;
    const auto lines_before = static_cast<std::uint32_t>(cut.lines + extent.lines_before);
    cut = {cut.size + extent.size, cut.records + 1, cut.lines + extent.lines};
    if (extent.blank) continue;
    records.push_back({static_cast<std::uint32_t>(extent.record.data() - text.data()),
                       static_cast<std::uint32_t>(extent.record.size()), lines_before,
                       static_cast<std::uint32_t>(cut.size), static_cast<std::uint32_t>(cut.lines)});
  }
  return cut;
}

/// How one input divides into records, and how those decode. Texts start where a record does, and `ended`
/// says that nothing follows them. Safe to share between threads.
class RecordLayout {
 public:
  virtual ~RecordLayout() = default;

  /// Up to `max_records` whole records, of which those that are not blank are added to `records`. This is the
  /// sequential part of reading.
  [[nodiscard]] virtual Cut cut(std::string_view text, std::size_t max_records, bool ended,
                                std::vector<Located>& records) const = 0;

  /// For the user, if these whole records could also be divided in another way.
  [[nodiscard]] virtual std::string doubt_about(std::string_view /*records*/) const { return {}; }

  /// Throws `BadInput` if the input may not end with what is left after its records.
  virtual void check_end(std::string_view /*rest*/) const {}

  [[nodiscard]] virtual std::unique_ptr<RecordDecoder> decoder() const = 0;
};

/// What the start of an input showed.
struct Opening {
  std::shared_ptr<const RecordLayout> layout;
  Cut preamble;                                 ///< What comes before the first record.
  std::string note;                             ///< For the user, if anything was passed over.
  const WantedFields* wanted_fields = nullptr;  ///< What the layout fills.
};

/// Looks at the start of an input. Nothing if it must see more, which it never does once `ended`.
using Opener = std::function<std::optional<Opening>(std::string_view head, bool ended)>;

}  // namespace tidemark::io::detail
