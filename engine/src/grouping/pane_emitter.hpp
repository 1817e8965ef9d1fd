#pragma once

#include <any>
#include <cstdint>
#include <forward_list>
#include <optional>
#include <set>
#include <utility>

#include "grouping/key_windows.hpp"
#include "windowing/pane_rules.hpp"

namespace tidemark::detail {

/// A pane that its window's next one will retract.
struct OwedPane {
  Stamp stamp;
  std::any result;
};

/// Emits a window's panes, and keeps what that takes: the count of earlier panes, the retractions that are
/// owed, and the holds that give a pane its time. Each of these is a part of the window only where the
/// strategy needs it.
class PaneEmitter {
 public:
  using OwedPanes = std::forward_list<OwedPane>;  ///< The latest pane comes first.

  explicit PaneEmitter(KeyWindows& windows);

  [[nodiscard]] bool keeps_holds() const { return static_cast<bool>(hold_); }

  /// The pane that the window would emit now, if any.
  [[nodiscard]] std::optional<Pane> pane_of(StoredKey& key, WindowState& state, bool last) const;
  void fire(StoredKey& key, WindowState& state, bool last);

  /// Frees a window, with its holds.
  void discard(StoredKey& key, WindowState& state);

  /// Takes over what `source` has, and discards it.
  void absorb(StoredKey& key, WindowState& result, WindowState& source);

  [[nodiscard]] PaneHistory history(WindowState& state) const {
    const auto all = static_cast<std::int64_t>(state.panes);
    return {all, all - (early_panes_ ? early_panes_.of(state) : 0)};
  }

  void set_history(WindowState& state, const PaneHistory& history) const {
    state.panes = static_cast<std::uint64_t>(history.all) & ((std::uint64_t{1} << 56U) - 1);
    if (early_panes_) early_panes_.of(state) = history.all - history.non_speculative;
  }

  /// The panes that a window must retract, or null unless the mode is retracting.
  [[nodiscard]] OwedPanes* owed(WindowState& state) const { return owed_ ? &owed_.of(state) : nullptr; }

  /// An owed pane holds the output watermark where the windows that it went into downstream can still be
  /// open.
  [[nodiscard]] Timestamp hold_for(const OwedPane& pane) const {
    return pane.stamp.time + windows_.strategy.lateness;
  }

  /// The time of the window's next pane. Each firing releases it.
  [[nodiscard]] Timestamp hold(WindowState& state) const { return hold_ ? hold_.of(state) : no_hold; }

  // The remaining members are only for an emitter that `keeps_holds`.

  void set_hold(StoredKey& key, WindowState& state, Timestamp time);
  void hold_for_element(StoredKey& key, WindowState& state, Timestamp time);

  /// Starts a bundle, or a firing of timers. A key's own watermark is read once in each, before any hold
  /// changes.
  void begin_batch() { ++batch_; }
  Timestamp& read_watermark(StoredKey& key);

  /// A timer holds its key's watermark until all that are due with it have fired.
  void hold_by_timer(StoredKey& key, const WindowState& state);

  /// The key's watermark as it was last read.
  [[nodiscard]] Timestamp& key_watermark(StoredKey& key) const { return key_watermark_.of(key).time; }

 private:
  struct KeyWatermark {
    Timestamp time;
    std::uint64_t batch = 0;
  };

  bool retract_owed(StoredKey& key, WindowState& state);

  KeyWindows& windows_;
  const Mode mode_;
  PoolPart<std::int64_t> early_panes_;
  PoolPart<Timestamp> hold_;
  PoolPart<OwedPanes> owed_;
  PoolPart<KeyWatermark> key_watermark_;
  std::multiset<std::pair<const StoredKey*, Timestamp>> holds_by_key_;
  std::uint64_t batch_ = 0;
};

}  // namespace tidemark::detail
