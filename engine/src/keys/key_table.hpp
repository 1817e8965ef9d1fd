#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/pool.hpp"
#include "keys/router.hpp"
#include "keys/stored_key.hpp"

namespace tidemark::detail {

/// A shard's keys, at fixed addresses. It is a hash table of the project's own, with linear probing, because
/// a lookup must be cut into steps that can be prefetched: on large state, cache misses cost more than all
/// else.
///
/// The table never moves many keys at once. A segment of slots doubles up to a limit, and then splits in two,
/// as in extendible hashing.
class KeyTable {
 public:
  /// A segment of this size fills a huge page, and takes about half a millisecond to split.
  static constexpr unsigned usual_segment_bits = 18;

  explicit KeyTable(unsigned segment_bits = usual_segment_bits);

  /// The pool of keys, to which an operator adds the parts that follow each key.
  [[nodiscard]] Pool<StoredKey>& pool() { return pool_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Gives for each route the key that most likely is its own, without touching that key. A guess is null
  /// only if the key is absent.
  void guess(std::span<const Route> routes, std::span<StoredKey*> keys) const;

  [[nodiscard]] StoredKey* find(const KeyView& key) const;

  /// Finds the key of a route. That is quicker than by a view, since the keys of routes can be read past
  /// their end.
  [[nodiscard]] StoredKey* find(const Routes& routes, const Route& route) const {
    return find_if(route.tag, [&](const StoredKey& stored) { return routes.is_for(route, stored); });
  }

  /// Adds a key, which must not be there already.
  StoredKey& add(const KeyView& key);
  void erase(StoredKey& key, std::uint64_t hash);

  /// Prefetches the slot of a key that may soon be erased.
  void prefetch_slot(const StoredKey& key) const;

  /// Returns the next key in an endless circle, as the hand of the clock algorithm. The table must have a
  /// key.
  StoredKey& advance_hand();

 private:
  struct Slot {
    std::uint32_t tag = 0;
    std::uint32_t number = 0;  ///< The key's index in the pool, plus one.
  };

  struct Slots {
    Slot* first;
    std::uint32_t mask;
  };

  struct Segment {
    Pages pages;
    Slots slots;
    std::size_t size = 0;
    unsigned depth = 0;  ///< How many top bits the segment's tags share.
  };

  /// An entry of the directory repeats its segment's slots, to save a load in each lookup.
  struct Entry {
    Slots slots;
    std::shared_ptr<Segment> segment;
  };

  [[nodiscard]] std::size_t entry_of(std::uint64_t hash) const {
    return (hash & 0xFFFF'FFFFU) >> (32 - depth_);
  }
  [[nodiscard]] Slots slots_for(std::uint64_t hash) const { return directory_[entry_of(hash)].slots; }
  [[nodiscard]] StoredKey& key_in(Slot slot) const { return pool_.at(slot.number - 1); }

  template <class IsIt>
  [[nodiscard]] StoredKey* find_if(std::uint32_t tag, const IsIt& is_it) const {
    const auto [slots, mask] = slots_for(tag);
    for (std::uint32_t at = tag & mask; slots[at].number != 0; at = (at + 1) & mask) {
      if (slots[at].tag == tag && is_it(key_in(slots[at]))) return &key_in(slots[at]);
    }
    return nullptr;
  }

  static std::shared_ptr<Segment> make_segment(std::size_t slots, unsigned depth);
  static void put(Segment& segment, Slot slot);
  void grow(std::uint64_t hash);

  std::vector<Entry> directory_;  ///< The directory is indexed by the top `depth_` bits of a tag.
  unsigned depth_ = 0;
  unsigned segment_bits_;
  std::size_t size_ = 0;
  Pool<StoredKey> pool_;
  std::vector<std::uint32_t> spare_;
  std::size_t hand_ = 0;
};

}  // namespace tidemark::detail
