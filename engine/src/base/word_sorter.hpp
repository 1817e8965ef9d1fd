#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace tidemark::detail {

/// An order that a few numbers mostly settle, of which the first counts most. Items are known by index, and
/// `breaks_tie` says whether one comes before another that has the same words.
template <class T>
concept WordOrder = requires(const T& order, std::uint32_t item, std::size_t level) {
  { T::levels } -> std::convertible_to<std::size_t>;
  { order.word(item, level) } -> std::same_as<std::uint64_t>;
  { order.breaks_tie(item, item) } -> std::same_as<bool>;
};

/// A stable sort that deals items into about as many buckets, by where a word lies between its extremes. The
/// processor guesses every other comparison wrong, and this makes few.
class WordSorter {
 public:
  struct Entry {
    std::uint64_t word;
    std::uint32_t item;
  };

  /// Sorts the items from 0 up to `count`. The result is valid until the next call.
  template <WordOrder Order>
  std::span<const Entry> sort(std::size_t count, const Order& order) {
    entries_.resize(count);
    spare_.resize(std::max(spare_.size(), count));
    for (std::uint32_t item = 0; item < count; ++item) entries_[item] = {order.word(item, 0), item};
    refine(entries_, 0, order);
    return entries_;
  }

 private:
  /// Sorts entries that tie on all words before `level`, and that hold the word of that level.
  template <class Order>
  void refine(std::span<Entry> entries, std::size_t level, const Order& order) {
    constexpr std::size_t few = 12;
    const auto less = [&order, level](const Entry& a, const Entry& b) {
      return a.word != b.word ? a.word < b.word : is_less_after(level, order, a.item, b.item);
    };
    if (entries.size() <= few) return insert_each(entries, less);

    const Buckets buckets{entries};
    if (buckets.range == 0) {
      if (level + 1 == Order::levels) return void(std::ranges::sort(entries, less));
      for (Entry& entry : entries) entry.word = order.word(entry.item, level + 1);
      return refine(entries, level + 1, order);
    }
    deal(entries, buckets);
    // A bucket that has more than a few is refined, and the stretches between those are nearly in order.
    std::size_t done = 0;
    for (std::size_t first = 0; first + few < entries.size(); ++first) {
      const std::size_t bucket = buckets.of(entries[first]);
      if (buckets.of(entries[first + few]) != bucket) continue;
      std::size_t end = first + few;
      while (end < entries.size() && buckets.of(entries[end]) == bucket) ++end;
      insert_each(entries.subspan(done, first - done), less);
      refine(entries.subspan(first, end - first), level, order);
      done = end;
      first = end - 1;
    }
    insert_each(entries.subspan(done), less);
  }

  template <class Order>
  static bool is_less_after(std::size_t level, const Order& order, std::uint32_t a, std::uint32_t b) {
    while (++level < Order::levels) {
      if (order.word(a, level) != order.word(b, level)) return order.word(a, level) < order.word(b, level);
    }
    return a < b ? !order.breaks_tie(b, a) : order.breaks_tie(a, b);
  }

  struct Buckets {
    explicit Buckets(std::span<const Entry> entries) {
      std::uint64_t highest = 0;
      for (const Entry& entry : entries) {
        lowest = std::min(lowest, entry.word);
        highest = std::max(highest, entry.word);
      }
      range = highest - lowest;
      shift = static_cast<unsigned>(std::bit_width(range / std::bit_ceil(2 * entries.size())));
    }

    [[nodiscard]] std::size_t of(const Entry& entry) const { return (entry.word - lowest) >> shift; }

    std::uint64_t lowest = ~std::uint64_t{};
    std::uint64_t range = 0;
    unsigned shift = 0;
  };

  void deal(std::span<Entry> entries, const Buckets& buckets) {
    starts_.assign((buckets.range >> buckets.shift) + 2, 0);
    for (const Entry& entry : entries) ++starts_[buckets.of(entry) + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (const Entry& entry : entries) spare_[starts_[buckets.of(entry)]++] = entry;
    std::copy_n(spare_.begin(), entries.size(), entries.begin());
  }

  template <class Less>
  static void insert_each(std::span<Entry> entries, const Less& less) {
    for (std::size_t next = 1; next < entries.size(); ++next) {
      const Entry entry = entries[next];
      std::size_t at = next;
      for (; at > 0 && less(entry, entries[at - 1]); --at) entries[at] = entries[at - 1];
      entries[at] = entry;
    }
  }

  std::vector<Entry> entries_;
  std::vector<Entry> spare_;
  std::vector<std::uint32_t> starts_;
};

}  // namespace tidemark::detail
