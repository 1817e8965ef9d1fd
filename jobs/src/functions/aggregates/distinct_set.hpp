#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tidemark/detail/byte_log.hpp"

namespace tidemark::jobs {

/// The XXH3 hash, which sketches store.
[[nodiscard]] std::uint64_t hash_of(std::string_view bytes);

/// A set of strings that are not empty: a log of them in the order that they came, and a hash table. That has
/// a short string itself, so that finding one misses the cache once, and a long one's place in the log.
///
/// The table knows only the log's tail. So while the rest is on disk a string may be added again, and such
/// repeats are taken out when the set is counted, or has grown to a few times its size.
class DistinctSet {
  /// Zeros; or up to 15 bytes and their count; or a hash, and an offset under `long_mark`.
  using Slot = std::array<std::uint64_t, 2>;

 public:
  /// A string on its way in.
  class Item {
   public:
    explicit Item(std::string_view bytes);

    /// The item for bytes that are followed by at least 16 that can be read.
    [[nodiscard]] static Item padded(std::string_view bytes);

   private:
    friend class DistinctSet;
    Item(std::string_view bytes, Slot head);

    std::string_view bytes_;
    Slot slot_;
    std::uint64_t hash_;
  };

  /// Loads an item's slot into the cache. With many items, call this for all of them first.
  void prefetch(const Item& item) const {
    if (!slots_.empty()) __builtin_prefetch(&slots_[item.hash_ & (slots_.size() - 1)]);
  }

  void insert(const Item& item);
  void merge(const DistinctSet& other);
  [[nodiscard]] std::size_t size() const;

  void save(Encoder& out) const;
  [[nodiscard]] static DistinctSet load(Decoder& in);

 private:
  [[nodiscard]] static std::uint64_t hash_in(const Slot& slot);

  /// The item's slot, or the free one that it would take.
  [[nodiscard]] Slot& find(const Item& item);
  void add(const Item& item, Slot& slot);
  void grow();

  /// Brings the whole log into memory, without repeats.
  void settle() const;
  void index_tail() const;

  // Settling does not change which strings there are.
  mutable tidemark::detail::ByteLog log_;
  mutable std::vector<Slot> slots_;
  mutable std::size_t count_ = 0;  ///< In the tail.
  std::size_t settled_size_ = 0;   ///< The log's size when it last went to disk with no repeats.
};

}  // namespace tidemark::jobs
