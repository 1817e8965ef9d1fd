#include "tidemark/detail/stamps.hpp"

#include <algorithm>

#include "tidemark/detail/assert.hpp"

namespace tidemark::detail {
namespace {

template <class T>
void gather_column(std::span<const T> from, std::span<const std::uint32_t> origins, std::span<T> into) {
  for (std::size_t i = 0; i < origins.size(); ++i) into[i] = from[origins[i]];
}

template <class T>
void gather_column(const Sparse<T>& from, std::span<const std::uint32_t> origins, Sparse<T>& into) {
  if (from.empty()) return;
  const std::span<const std::uint32_t> stored{origins.begin(),
                                              std::ranges::lower_bound(origins, from.stored().size())};
  gather_column(from.stored(), stored, into.dense(stored.size()));
}

}  // namespace

void Stamps::gather(const Stamps& from, std::span<const std::uint32_t> origins, bool keeps_windows) {
  TIDEMARK_ASSERT(size() == 0 && std::ranges::is_sorted(origins));
  times.resize(origins.size());
  moments.resize(origins.size());
  gather_column<Timestamp>(from.times, origins, times);
  gather_column<Moment>(from.moments, origins, moments);
  gather_column(from.items, origins, items);
  if (!keeps_windows) gather_column(from.windows, origins, windows);
  gather_column(from.panes, origins, panes);
  gather_column(from.retractions, origins, retractions);

  if (from.bundled.empty() && std::ranges::adjacent_find(origins) == origins.end()) return;
  for (std::size_t i = 1; i < origins.size(); ++i) {
    if (from.bundle(origins[i]) == from.bundle(origins[i - 1])) bundled.set(i, bundled[i - 1] + 1);
  }
}

void Stamps::clear_stamps() {
  times.clear();
  moments.clear();
  items.clear();
  bundled.clear();
  windows.clear();
  panes.clear();
  retractions.clear();
}

}  // namespace tidemark::detail
