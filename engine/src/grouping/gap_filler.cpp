#include "grouping/gap_filler.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>

#include "base/serialization.hpp"

namespace tidemark::detail {
namespace {

/// A longer gap is taken for a wrong clock, which must not be able to fill the memory.
constexpr std::int64_t most_windows_in_a_gap = 1'000'000;

}  // namespace

GapFiller::GapFiller(KeyWindows& windows, TriggerRunner& trigger, PaneEmitter& panes)
    : windows_(windows),
      trigger_(trigger),
      panes_(panes),
      sliding_(dynamic_cast<const SlidingWindows*>(windows.strategy.windows.get())),
      series_(windows.shard.keys.pool().add_object<std::vector<Series>>()) {}

void GapFiller::cover(StoredKey& key, const Window& window) {
  std::vector<Series>& all = series_.of(key);
  const auto later = std::ranges::upper_bound(all, window, {}, &Series::first);
  const bool has_earlier = later != all.begin();
  if (has_earlier && window <= std::prev(later)->last) return;

  const bool joins_earlier = has_earlier && fill_between(key, std::prev(later)->last, window);
  const bool joins_later = later != all.end() && fill_between(key, window, later->first);
  const Series joined{joins_earlier ? std::prev(later)->first : window, joins_later ? later->last : window};
  all.insert(all.erase(later - (joins_earlier ? 1 : 0), later + (joins_later ? 1 : 0)), joined);
}

bool GapFiller::fill_between(StoredKey& key, const Window& earlier, const Window& later) {
  Window window = window_after(earlier);
  if ((later.start - window.start) / (window.start - earlier.start) > most_windows_in_a_gap) return false;
  for (; window < later; window = window_after(window)) open_empty(key, window);
  return true;
}

void GapFiller::open_empty(StoredKey& key, const Window& window) {
  WindowState& state = windows_.store.find_or_open(windows_.of(key), window);
  if (state.touched) return;  // The bundle in hand has an element for this window.
  state.has_new_data = state.armed = true;
  if (windows_.is_past(window)) {
    const bool is_expired = windows_.is_expired(window);
    panes_.fire(key, state, is_expired);
    state.armed = false;
    if (is_expired) return panes_.discard(key, state);
  }
  trigger_.schedule(key, state);
}

Window GapFiller::window_after(const Window& window) {
  if (sliding_ != nullptr) return sliding_->next(window);
  assign_checked(*windows_.strategy.windows, window.end, assigned_);
  return assigned_.at(0);
}

void GapFiller::save(StoredKey& key, Encoder& out) const {
  out.put_count(series_.of(key).size());
  for (const Series& series : series_.of(key)) {
    put_window(series.first, out);
    put_window(series.last, out);
  }
}

void GapFiller::load(StoredKey& key, Decoder& in) const {
  for (std::uint64_t left = in.get_count(); left > 0; --left)
    series_.of(key).push_back({get_window(in), get_window(in)});
}

}  // namespace tidemark::detail
