#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "spill/scratch_file.hpp"

namespace tidemark::detail {

/// Records in the order that they came, in pages of about a block. A record never moves, and a bit in memory
/// says whether it is still live, so what points to it need not be told when it is erased.
class RecordLog {
 public:
  /// A record's page, its number there, and its offset there. Places grow, and wrap round after petabytes.
  using Place = std::uint64_t;

  explicit RecordLog(ScratchFile& file)
      : file_(file), reader_(file.block_size()), oldest_reader_(file.block_size()) {}

  /// Appends a record, which is its parts joined.
  Place append(std::initializer_list<std::string_view> parts);

  /// Reads a live record. The result lasts until the log is next read or changed.
  [[nodiscard]] std::string_view read(Place place);

  /// Erases the record at `place`, whose size is `size`.
  void erase(Place place, std::size_t size);

  [[nodiscard]] bool is_live(Place place) const {
    const std::size_t page = page_of(place);
    return page < pages_.size() && pages_[page].is_live[number_of(place)];
  }

  /// The place of the oldest live record, of which there must be one.
  [[nodiscard]] Place oldest();

  /// Whether most of the log is erased. Its user should then move the oldest records to the end.
  [[nodiscard]] bool is_sparse() const { return size_ > 3 * live_size_ + 4 * file_.block_size(); }

  /// `end` is a place after all present records. `has_passed` says whether the pages before such a place are
  /// gone.
  [[nodiscard]] Place end() const { return begin_ + (Place{pages_.size()} << page_shift); }
  [[nodiscard]] bool has_passed(Place mark) const { return static_cast<std::int64_t>(begin_ - mark) >= 0; }

 private:
  static constexpr unsigned number_shift = 16;
  static constexpr unsigned page_shift = 28;
  static constexpr std::size_t most_in_page = std::size_t{1} << (page_shift - number_shift);

  struct Page {
    Tape tape;  ///< The tape is empty for the last page, and once no record is live.
    std::vector<bool> is_live;
    std::size_t live = 0;
    std::size_t size = 0;
  };

  [[nodiscard]] std::size_t page_of(Place place) const { return (place - begin_) >> page_shift; }
  static std::size_t number_of(Place place) { return (place >> number_shift) % most_in_page; }
  static std::size_t offset_of(Place place) { return place % (Place{1} << number_shift); }

  [[nodiscard]] std::string_view read(Place place, TapeReader& reader);
  void start_page();
  void drop_dead_pages();

  ScratchFile& file_;
  std::deque<Page> pages_;
  std::string last_page_;
  Place begin_ = 0;   ///< The place at which the first page begins.
  Place oldest_ = 0;  ///< A place in the first page, before which no record is live.
  std::size_t size_ = 0;
  std::size_t live_size_ = 0;

  TapeReader reader_;
  Place page_read_ = 0;
  TapeReader oldest_reader_;
};

}  // namespace tidemark::detail
