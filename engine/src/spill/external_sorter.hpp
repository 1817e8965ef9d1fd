#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "spill/scratch_file.hpp"

namespace tidemark::detail {

/// Sorts more items than fit in memory. It is for one thread at a time, and cannot be moved. After an `Error`
/// from the disk, it can only be destroyed.
class ExternalSorter {
 public:
  struct Item {
    std::string_view key;
    std::string_view payload;
  };

  /// The sorter uses `memory`, or eight blocks if that is more, and one item for each run that it merges. It
  /// makes no file while the items fit in that, at their sizes and 48 bytes each.
  ExternalSorter(ScratchSpace space, std::size_t memory);
  ExternalSorter(const ExternalSorter&) = delete;
  ExternalSorter& operator=(const ExternalSorter&) = delete;
  ~ExternalSorter();

  /// How many items are yet to be taken.
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t disk_size() const { return file_.disk_size(); }

  /// Adds an item. Once one has been taken, all must be taken before the next is added.
  void add(std::string_view key, std::string_view payload);

  /// Takes the next item in bytewise order of keys. Equal keys come as they were added. The item lasts until
  /// the next call.
  [[nodiscard]] std::optional<Item> take();

 private:
  struct Entry {
    std::uint64_t word = 0;  ///< The eight bytes of the key that the entries are being sorted by.
    std::uint32_t chunk = 0;
    std::uint32_t offset = 0;
  };

  class Merge;

  [[nodiscard]] Item item_of(const Entry& entry) const;
  void sort(std::span<Entry> entries, std::size_t depth) const;
  void write_run();
  void start_taking();
  void clear_memory();
  void reset();

  ScratchFile file_;
  std::size_t memory_;
  std::size_t size_ = 0;
  bool is_taking_ = false;

  std::vector<std::vector<char>> chunks_;
  std::vector<Entry> entries_;
  std::size_t used_ = 0;

  std::vector<Tape> runs_;
  std::unique_ptr<Merge> merge_;
};

}  // namespace tidemark::detail
