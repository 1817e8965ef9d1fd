#pragma once

#include <vector>

#include "grouping/pane_emitter.hpp"
#include "grouping/trigger_runner.hpp"
#include "windowing/window_kinds.hpp"

namespace tidemark::detail {

/// Gives a pane to each window without elements that lies between two of a key's windows with some.
///
/// Such a window is opened when the second of those two is, and is like any other from then on. If the
/// watermark has already passed it, it fires at once. So a key must remember how far its windows have
/// reached, even when all have expired.
class GapFiller {
 public:
  GapFiller(KeyWindows& windows, TriggerRunner& trigger, PaneEmitter& panes);

  /// Fills the gaps next to a window. Call it for each window that an element is put in, once all the windows
  /// of its bundle are open.
  void cover(StoredKey& key, const Window& window);

  [[nodiscard]] bool remembers(StoredKey& key) const { return !series_.of(key).empty(); }
  void forget(StoredKey& key) const { series_.of(key).clear(); }

  void save(StoredKey& key, Encoder& out) const;
  void load(StoredKey& key, Decoder& in) const;

 private:
  /// Windows that follow each other, and have all been opened. A key has one, unless a gap was too long.
  struct Series {
    Window first;
    Window last;
  };

  /// Opens the windows between two. Returns false, having done nothing, if the two are too far apart.
  bool fill_between(StoredKey& key, const Window& earlier, const Window& later);
  void open_empty(StoredKey& key, const Window& window);
  [[nodiscard]] Window window_after(const Window& window);

  KeyWindows& windows_;
  TriggerRunner& trigger_;
  PaneEmitter& panes_;
  const SlidingWindows* sliding_;
  PoolPart<std::vector<Series>> series_;  ///< Each key's series are in order.
  std::vector<Window> assigned_;
};

}  // namespace tidemark::detail
