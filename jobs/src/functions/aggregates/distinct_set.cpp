#include "functions/aggregates/distinct_set.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <utility>

namespace tidemark::jobs {
namespace {

constexpr std::size_t longest_in_slot = 15;
constexpr std::uint64_t long_mark = std::uint64_t{0xFF} << 56U;

template <class Visit>
void for_each_blob(std::string_view log, const Visit& visit) {
  for (Decoder in{log}; !in.at_end();) visit(in.get_blob());
}

std::array<std::uint64_t, 2> head_of(std::string_view bytes) {
  std::array<std::uint64_t, 2> head{};
  bytes.copy(reinterpret_cast<char*>(head.data()), longest_in_slot);
  return head;
}

}  // namespace

std::uint64_t hash_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

DistinctSet::Item::Item(std::string_view bytes) : Item(bytes, head_of(bytes)) {}

DistinctSet::Item DistinctSet::Item::padded(std::string_view bytes) {
  const Slot head = tidemark::detail::short_bytes_at(&bytes.front());
  const tidemark::detail::ShortBytes used =
      tidemark::detail::mask_of_first(std::min(bytes.size(), longest_in_slot));
  return {bytes, {head[0] & used[0], head[1] & used[1]}};
}

DistinctSet::Item::Item(std::string_view bytes, Slot head)
    : bytes_(bytes),
      slot_(bytes.size() <= longest_in_slot ? Slot{head[0], head[1] | bytes.size() << 56U}
                                            : Slot{hash_of(bytes), long_mark}),
      hash_(hash_in(slot_)) {}

[[gnu::flatten]] std::uint64_t DistinctSet::hash_in(const Slot& slot) {
  return slot[1] >= long_mark ? slot[0] : XXH3_64bits(slot.data(), sizeof slot);
}

DistinctSet::Slot& DistinctSet::find(const Item& item) {
  const std::size_t mask = slots_.size() - 1;
  const auto [low, high] = item.slot_;
  for (std::size_t at = item.hash_;; ++at) {
    Slot& slot = slots_[at & mask];
    if (high == long_mark) {
      if (slot[0] == low && slot[1] >= long_mark &&
          Decoder{log_.tail().substr(slot[1] - long_mark)}.get_blob() == item.bytes_)
        return slot;
    } else if (((slot[0] ^ low) | (slot[1] ^ high)) == 0) {
      return slot;
    }
    if (slot[1] == 0) return slot;
  }
}

void DistinctSet::insert(const Item& item) {
  if (slots_.empty()) grow();
  if (Slot& slot = find(item); slot[1] == 0) add(item, slot);
}

[[gnu::noinline]] void DistinctSet::add(const Item& item, Slot& slot) {
  slot = item.slot_;
  if (slot[1] == long_mark) slot[1] += log_.tail().size();
  static thread_local Encoder blob;
  blob.clear();
  blob.put_blob(item.bytes_);
  log_.append(blob.bytes());
  if (8 * ++count_ > 5 * slots_.size()) grow();

  constexpr std::size_t least_size = std::size_t{1} << 14U;
  if (log_.spilled() > 4 * std::max(settled_size_, least_size)) settle();
}

void DistinctSet::grow() {
  const std::vector<Slot> before =
      std::exchange(slots_, std::vector<Slot>(std::max<std::size_t>(2 * slots_.size(), 2)));
  const std::size_t mask = slots_.size() - 1;
  for (const Slot& slot : before) {
    if (slot[1] == 0) continue;
    std::size_t at = hash_in(slot);
    while (slots_[at & mask][1] != 0) ++at;
    slots_[at & mask] = slot;
  }
}

void DistinctSet::merge(const DistinctSet& other) {
  other.settle();
  for_each_blob(other.log_.tail(), [this](std::string_view bytes) { insert(Item{bytes}); });
}

std::size_t DistinctSet::size() const {
  settle();
  return count_;
}

void DistinctSet::settle() const {
  if (log_.spilled() == 0) return;
  static_cast<void>(log_.whole());
  index_tail();
}

void DistinctSet::index_tail() const {
  DistinctSet fresh;
  for_each_blob(log_.tail(), [&](std::string_view bytes) { fresh.insert(Item{bytes}); });
  slots_ = std::move(fresh.slots_);
  count_ = fresh.count_;
  // A log without repeats is kept, as it knows how much of it a checkpoint has.
  if (fresh.log_.size() < log_.tail().size()) log_ = std::move(fresh.log_);
}

void DistinctSet::save(Encoder& out) const {
  out.put_count(log_.spilled() == 0 ? log_.size() : settled_size_);
  log_.save(out);
}

DistinctSet DistinctSet::load(Decoder& in) {
  DistinctSet set;
  set.settled_size_ = in.get_count();
  set.log_ = tidemark::detail::ByteLog::load(in);
  set.index_tail();
  return set;
}

}  // namespace tidemark::jobs
