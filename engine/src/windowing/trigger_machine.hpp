#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tidemark/trigger.hpp"

// A trigger is a tree, such as `repeat(any(count(3), delay(1m)))`, and each open window has its own progress
// through it. The machine is the tree, which all windows share and none changes. A window has only a slot for
// each node: a count or a deadline, and whether the node has finished.
//
// Nodes are numbered depth first, so a subtree is a range of slots. The tree above has `repeat` as 0, `any`
// as 1, `count` as 2 and `delay` as 3. For a window's elements at 12:00:00, 12:00:10 and 12:00:20 on the
// clock:
//
//   call         slot 2  slot 3    should_fire
//   on_element   1       12:01:00  no            It asks for a visit at 12:01:00.
//   on_element   2       12:01:00  no
//   on_element   3       12:01:00  yes
//   on_fire      0       none                    `any` finishes, so `repeat` resets slots 1 to 3.
//
// The hooks and their meaning are those of Beam's trigger state machines. The machine knows nothing of keys,
// panes or timers: it asks for visits through a `TriggerContext`, and `TriggerRunner` sets the timers.

namespace tidemark::detail {

/// One trigger node's memory of one window. All zeros is a node that has seen nothing. Every open window
/// has these, so they are packed.
struct [[gnu::packed]] TriggerSlot {
  std::int64_t value;  ///< A count, or a deadline as its distance from before the beginning of time.
  bool finished;
};

inline constexpr Timestamp before_time = min_time - tick;

inline Timestamp deadline_in(TriggerSlot slot) { return before_time + Duration{slot.value}; }

/// What a trigger may know of its window, and what it may ask for.
struct TriggerContext {
  bool past = false;  ///< The watermark has passed the window's end.
  Timestamp now;      ///< The processing clock.

  bool arm = false;  ///< The trigger asks for a visit when the watermark passes the window's end.
  /// The trigger asks for a visit when the clock passes each of these.
  std::vector<Timestamp> deadlines;
};

/// Runs a trigger on the slots of any window.
class TriggerMachine {
 public:
  using Sources = std::span<const TriggerSlot* const>;

  /// `merging` tells whether the windows are of a kind that can merge.
  TriggerMachine(const Trigger& trigger, bool merging);

  [[nodiscard]] std::size_t slot_count() const { return stateless_ ? 0 : nodes_.size(); }

  /// Whether the trigger can ask for a visit by the clock.
  [[nodiscard]] bool has_delays() const { return has_delays_; }

  /// Whether a window that is not past keeps its slots as they are when it merges with no other live one.
  [[nodiscard]] bool survives_growth(const TriggerSlot* slots) const {
    // In the early phase a merge forgets what the late trigger has seen, but so does leaving that phase.
    return stateless_ ||
           (ignores_spare_visits_ && (nodes_[0].kind != Kind::early_late || !slots[1].finished));
  }

  /// The fast path for a window that is armed and not past. If an element would neither make the trigger
  /// ready nor have it ask for another visit, even by lengthening the window, this takes the element and
  /// returns true.
  [[nodiscard]] bool takes_quietly(TriggerSlot* slots, Timestamp now) const {
    if (fast_path_ == FastPath::never) return false;
    if (fast_path_ == FastPath::always) return true;
    const bool waits =
        fast_path_ == FastPath::while_early || (slots[1].value != 0 && now <= deadline_in(slots[1]));
    if (!waits || slots[1].finished) return false;
    if (merging_ && nodes_.size() > 2) ++slots[2].value;
    return true;
  }

  void on_element(TriggerSlot* slots, TriggerContext& context) const {
    stateless_ ? void(context.arm = true) : element(0, slots, context);
  }

  [[nodiscard]] bool should_fire(const TriggerSlot* slots, const TriggerContext& context) const {
    return stateless_ ? context.past : ready(0, slots, context);
  }

  void on_fire(TriggerSlot* slots, const TriggerContext& context) const {
    if (!stateless_) fire(0, slots, context);
  }

  /// Merges the sources' states into `slots`, which must be zeroed, or be a copy of the source whose bounds
  /// the merged window keeps.
  void on_merge(TriggerSlot* slots, Sources sources, TriggerContext& context) const {
    merge(0, slots, sources, context);
  }

 private:
  using Index = std::uint32_t;
  using Kind = Trigger::Kind;

  struct Node {
    Kind kind;
    Index end;  ///< The index after the last node of the subtree.
    std::vector<Index> children;
    Trigger leaf;
  };

  /// When `takes_quietly` applies: `always` to the default and to `watermark()`, `while_early` to
  /// `watermark(late=count(…))`, and `while_delayed` to a watermark trigger with `early=delay(…)`.
  enum class FastPath : std::uint8_t { never, always, while_early, while_delayed };

  [[nodiscard]] FastPath classify() const;
  Index add_node(const Trigger& trigger);

  void element(Index node, TriggerSlot* slots, TriggerContext& context) const;
  [[nodiscard]] bool ready(Index node, const TriggerSlot* slots, const TriggerContext& context) const;
  void fire(Index node, TriggerSlot* slots, const TriggerContext& context) const;
  void merge(Index node, TriggerSlot* slots, Sources sources, TriggerContext& context) const;

  void fire_early_late(Index node, TriggerSlot* slots, const TriggerContext& context) const;
  void fire_each(Index node, TriggerSlot* slots, const TriggerContext& context) const;
  void merge_early_late(Index node, TriggerSlot* slots, Sources sources, TriggerContext& context) const;
  void merge_each(Index node, TriggerSlot* slots, Sources sources, TriggerContext& context) const;

  /// Forgets the counts and deadlines of a subtree.
  void clear(Index node, TriggerSlot* slots) const;

  /// Clears a subtree, and also forgets which of its nodes had finished.
  void reset(Index node, TriggerSlot* slots) const;

  /// The first unfinished child of an `each`, or the node's `end` if there is none.
  [[nodiscard]] Index current_child(Index node, const TriggerSlot* slots) const;
  [[nodiscard]] std::size_t finished_children(Index node, const TriggerSlot* slots) const;

  std::vector<Node> nodes_;
  bool merging_;
  bool stateless_;
  bool has_delays_ = false;
  /// The trigger can only be ready at a moment when it has asked for a visit.
  bool ignores_spare_visits_ = true;
  FastPath fast_path_ = FastPath::never;
};

}  // namespace tidemark::detail
