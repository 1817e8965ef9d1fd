#include "keys/key_table.hpp"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "tidemark/detail/prefetch.hpp"
#include "tidemark/error.hpp"

namespace tidemark::detail {

KeyTable::KeyTable(unsigned segment_bits) : segment_bits_(segment_bits) {
  const std::shared_ptr<Segment> first = make_segment(16, 0);
  directory_.push_back({first->slots, first});
}

void KeyTable::guess(std::span<const Route> routes, std::span<StoredKey*> keys) const {
  // The loops work on copies, because the compiler must assume that any store of a pointer changes the
  // members.
  const Entry* const directory = directory_.data();
  const unsigned shift = 32 - depth_;
  const Pool<StoredKey>::Index pool = pool_.index();
  const auto slots_of = [&](std::uint32_t tag) { return directory[std::uint64_t{tag} >> shift].slots; };
  for (const Route& route : routes)
    prefetch_line(&slots_of(route.tag).first[route.tag & slots_of(route.tag).mask]);
  for (std::size_t i = 0; i < routes.size(); ++i) {
    prefetch_to_read_after(&routes[i]);
    const std::uint32_t tag = routes[i].tag;
    const auto [slots, mask] = slots_of(tag);
    std::uint32_t at = tag & mask;
    while (slots[at].tag != tag && slots[at].number != 0) at = (at + 1) & mask;
    keys[i] = slots[at].number == 0 ? nullptr : &pool.at(slots[at].number - 1);
  }
}

StoredKey* KeyTable::find(const KeyView& key) const {
  return find_if(tag_of(key.hash),
                 [&key](const StoredKey& stored) { return stored.identity() == key.identity(); });
}

StoredKey& KeyTable::add(const KeyView& key) {
  TIDEMARK_ASSERT(find(key) == nullptr);
  // A second probe is a branch that the processor guesses wrong, so a table that fits its cache is kept
  // sparse.
  constexpr std::uint32_t small_mask = (1U << 15U) - 1;
  const Segment& segment = *directory_[entry_of(key.hash)].segment;
  if (segment.size * (segment.slots.mask < small_mask && depth_ == 0 ? 8 : 2) > segment.slots.mask)
    grow(key.hash);
  if (spare_.empty()) {
    if (pool_.size() == std::numeric_limits<std::uint32_t>::max())
      throw Error("a thread has over four billion keys in memory; give the run a memory budget");
    pool_.append();
    spare_.push_back(static_cast<std::uint32_t>(pool_.size()));
  }
  const Slot slot{tag_of(key.hash), spare_.back()};
  StoredKey& added = key_in(slot);
  added.assign(key);
  spare_.pop_back();
  pool_.begin_life(added);
  added.timer = {};
  added.overdue = false;
  put(*directory_[entry_of(key.hash)].segment, slot);
  ++size_;
  return added;
}

void KeyTable::erase(StoredKey& key, std::uint64_t hash) {
  Segment& segment = *directory_[entry_of(hash)].segment;
  const auto [slots, mask] = segment.slots;
  std::uint32_t hole = tag_of(hash) & mask;
  while (&key_in(slots[hole]) != &key) hole = (hole + 1) & mask;
  spare_.push_back(slots[hole].number);
  // Later keys move back over the hole, so that no tombstones gather.
  for (std::uint32_t at = (hole + 1) & mask; slots[at].number != 0; at = (at + 1) & mask) {
    if (((at - slots[at].tag) & mask) >= ((at - hole) & mask)) slots[std::exchange(hole, at)] = slots[at];
  }
  slots[hole] = {};
  pool_.end_life(key);
  key.clear();
  --segment.size;
  --size_;
}

void KeyTable::prefetch_slot(const StoredKey& key) const {
  const std::uint64_t hash = key.view().hash;
  const auto [slots, mask] = slots_for(hash);
  prefetch_line(&slots[tag_of(hash) & mask]);
}

StoredKey& KeyTable::advance_hand() {
  TIDEMARK_ASSERT(size_ > 0);
  while (true) {
    if (hand_ >= pool_.size()) hand_ = 0;
    if (StoredKey& key = pool_.at(hand_++); key.alive) return key;
  }
}

std::shared_ptr<KeyTable::Segment> KeyTable::make_segment(std::size_t slots, unsigned depth) {
  Pages pages = allocate_pages(slots * sizeof(Slot));
  auto* const first = reinterpret_cast<Slot*>(pages.get());
  std::uninitialized_fill_n(first, slots, Slot{});
  return std::make_shared<Segment>(
      Segment{std::move(pages), {first, static_cast<std::uint32_t>(slots - 1)}, 0, depth});
}

void KeyTable::put(Segment& segment, Slot slot) {
  const auto [slots, mask] = segment.slots;
  std::uint32_t at = slot.tag & mask;
  while (slots[at].number != 0) at = (at + 1) & mask;
  slots[at] = slot;
  ++segment.size;
}

/// Replaces the segment for this hash by one twice its size, or by two.
void KeyTable::grow(std::uint64_t hash) {
  constexpr unsigned most_depth = 14;
  const std::shared_ptr<Segment> old = directory_[entry_of(hash)].segment;
  const std::size_t old_size = std::size_t{old->slots.mask} + 1;
  const bool splits = old_size >> segment_bits_ != 0 && old->depth < most_depth;
  if (splits && old->depth == depth_) {
    std::vector<Entry> doubled;
    for (const Entry& entry : directory_) doubled.insert(doubled.end(), 2, entry);
    directory_ = std::move(doubled);
    ++depth_;
  }

  const auto low = splits ? make_segment(old_size, old->depth + 1) : make_segment(2 * old_size, old->depth);
  const auto high = splits ? make_segment(old_size, old->depth + 1) : low;
  const std::size_t count = std::size_t{1} << (depth_ - old->depth);
  const std::size_t first = entry_of(hash) / count * count;
  for (std::size_t i = 0; i < count; ++i) {
    const std::shared_ptr<Segment>& segment = 2 * i < count ? low : high;
    directory_[first + i] = {segment->slots, segment};
  }
  for (const Slot slot : std::span{old->slots.first, old_size}) {
    if (slot.number != 0) put(*directory_[entry_of(slot.tag)].segment, slot);
  }
}

}  // namespace tidemark::detail
