#include <algorithm>
#include <optional>

#include "base/serialization.hpp"
#include "grouping/gap_filler.hpp"
#include "grouping/session_merger.hpp"
#include "grouping/slices.hpp"
#include "grouping/window_codec.hpp"
#include "time/arithmetic.hpp"

// The window operator is a grouping for one shard, and does what Beam's `ReduceFnRunner` does. It takes
// elements and timers to their windows.
//
// For a bundle of elements, it assigns each to its windows and refuses it if all have expired. It merges the
// windows if they are sessions, adds the elements to the accumulators, and asks each window's trigger whether
// to fire. For a timer, it asks the trigger again, or else expires the window.
//
// Take the window [0, 10), the default trigger and an allowed lateness of 5.
//
//   what happens              result
//   an element at 3           The window opens, and is armed: it wants a visit at its end.
//   the watermark gets to 10  The window fires its on-time pane.
//   an element at 7           The window is past, so it fires a late pane at once.
//   the watermark gets to 15  The window expires, and is freed.
//   an element at 8           It is refused as late.
//
// Most elements are on time and fall into their key's latest window, and `take_fast_path` adds those without
// any of this. The neighbouring files keep the windows (window_store), merge them (session_merger), share
// their work (slices), run their triggers (trigger_runner), emit their panes (pane_emitter) and store them
// (window_codec).

namespace tidemark::detail {
namespace {

/// Returns the grouping's sliding windows if slices give the same panes as windows would, and otherwise null.
const SlidingWindows* windows_to_slice(const Grouping& grouping) {
  const WindowingStrategy& strategy = grouping.strategy;
  const auto* sliding = dynamic_cast<const SlidingWindows*>(strategy.windows.get());
  const bool fires_only_when_past =
      strategy.trigger.kind() == Trigger::Kind::default_trigger && strategy.timestamp == PaneTime::end;
  return sliding != nullptr && sliding->overlap() && grouping.assigns_windows && fires_only_when_past &&
                 grouping.aggregator->traits().commutative && grouping.gaps == Gaps::left
             ? sliding
             : nullptr;
}

class WindowOperator final : public KeyedOperator {
 public:
  WindowOperator(const Grouping& grouping, ShardContext& shard)
      : shard_(shard),
        strategy_(grouping.strategy),
        assigns_windows_(grouping.assigns_windows),
        merges_(strategy_.merges()),
        windows_(grouping, shard),
        reach_(assigns_windows_ && !panes_.keeps_holds() ? reach_of(*strategy_.windows) : std::nullopt) {
    if (const SlidingWindows* sliding = windows_to_slice(grouping))
      slices_ = std::make_unique<Slices>(*sliding, windows_, trigger_);
    const auto* any_sliding = dynamic_cast<const SlidingWindows*>(strategy_.windows.get());
    if (!slices_ && any_sliding != nullptr && any_sliding->overlap() && windows_.revision() > 0)
      earlier_slices_ = std::make_unique<Slices>(*any_sliding, windows_, trigger_);
    if (grouping.gaps == Gaps::filled) gaps_ = std::make_unique<GapFiller>(windows_, trigger_, panes_);
  }

  void prefetch_elements(std::span<StoredKey* const> keys) const override {
    const PoolPart<WindowList> lists = slices_ ? slices_->lists() : windows_.lists();
    for (StoredKey* const key : keys) {
      if (key != nullptr) prefetch_line(lists.of(*key).last);
    }
  }

  /// The fast path takes an element that is on time, and inside its key's latest window or slice. Such an
  /// element needs no assignment and no merge, and none of its key's timers can concern it.
  std::size_t take_fast_path(std::span<const Route> routes, std::span<StoredKey*> keys) override {
    const Timestamp* const times = shard_.input->times.data();
    if (slices_) {
      return take_while(routes, keys, slices_->lists(),
                        [this, times](WindowState& slice, std::uint32_t element, Timestamp watermark) {
                          return joins_slice(slice, times[element], watermark);
                        });
    }
    const bool is_default = trigger_.machine().slot_count() == 0;
    if (!assigns_windows_ && !merges_ && !panes_.keeps_holds() && is_default) {
      return take_while(
          routes, keys, windows_.lists(),
          [&own = shard_.input->windows](WindowState& state, std::uint32_t element, Timestamp watermark) {
            return state.window == own[element] && state.window.end > watermark && state.armed &&
                   state.has_new_data;
          });
    }
    if (!reach_) return 0;
    const auto joins = [reach = *reach_, merges = merges_](const WindowState& state, Timestamp time,
                                                           Timestamp watermark) {
      // A session's element may be late by its own window, though the session is open.
      const Timestamp end = merges ? earlier(time + reach, state.window.end) : state.window.end;
      return time >= state.window.start && time < state.window.end && end > watermark && state.armed &&
             state.has_new_data;
    };
    if (is_default) {
      return take_while(
          routes, keys, windows_.lists(),
          [joins, times, reach = *reach_](WindowState& state, std::uint32_t element, Timestamp watermark) {
            if (!joins(state, times[element], watermark)) return false;
            state.window.end = later(state.window.end, times[element] + reach);
            return true;
          });
    }
    return take_while(routes, keys, windows_.lists(),
                      [this, joins, times, reach = *reach_](WindowState& state, std::uint32_t element,
                                                            Timestamp watermark) {
                        const Timestamp time = times[element];
                        const Timestamp clock = shard_.timeline.clock(shard_.input->moments[element]);
                        if (!joins(state, time, watermark) ||
                            !trigger_.machine().takes_quietly(trigger_.slots(state), clock))
                          return false;
                        if (time + reach > state.window.end) panes_.set_history(state, {});
                        state.window.end = later(state.window.end, time + reach);
                        return true;
                      });
  }

  void take_bundle(std::span<const Route> bundle, std::span<StoredKey*> keys) override {
    panes_.begin_batch();
    assignments_.clear();
    for (std::size_t i = 0; i < bundle.size(); ++i) {
      shard_.set_current_element(bundle[i]);
      slices_ ? place_in_slice(bundle[i], keys[i]) : place(bundle[i], keys[i]);
    }
    if (merges_) merger_.merge(assignments_);

    for (WindowAssignment& assignment : assignments_) {
      if (!merges_)
        assignment.state = &windows_.store.find_or_open(windows_.of(*assignment.key), assignment.window);
      if (assignment.state != nullptr) add(*assignment.key, *assignment.state, *assignment.route);
    }
    for (std::size_t i = 0; gaps_ && i < assignments_.size(); ++i)
      gaps_->cover(*assignments_[i].key, assignments_[i].window);
    for (const WindowAssignment& assignment : assignments_) {
      if (assignment.state == nullptr || !assignment.state->touched) continue;
      assignment.state->touched = false;
      // A trigger that could finish before its window expires is refused when the graph is built.
      if (trigger_.fires(*assignment.state)) panes_.fire(*assignment.key, *assignment.state, false);
    }
  }

  void finish_elements() override { windows_.finish_adding(); }

  void fire_timers(StoredKey& key) override {
    if (slices_) slices_->fill_past(key);
    for (WindowState* state : take_due(key)) visit(key, *state);
    settle(key);
  }

  void prefetch_timers(StoredKey& far, StoredKey& near) const override {
    const std::size_t size = windows_.store.pool().stride();
    prefetch_line(windows_.of(far).first);
    prefetch_object(windows_.of(far).first_armed, size);
    if (slices_) slices_->prefetch(far, near);
    // A window that expires is unlinked from the next, or else may take its key with it.
    const WindowState* const first = windows_.of(near).first;
    if (first == nullptr || strategy_.expiry(first->window) > near.timer.at) return;
    prefetch_line(first->next);
    if (first->next == nullptr && !(slices_ && slices_->outlast(near, first->window)))
      shard_.keys.prefetch_slot(near);
  }

  void settle(StoredKey& key) override {
    if (windows_.of(key).first != nullptr)
      return shard_.key_timers.set(key, trigger_.first_timers(key), shard_.now());
    if (gaps_ && gaps_->remembers(key)) return shard_.key_timers.set(key, {}, shard_.now());
    if (slices_) slices_->drop_before(key, Timestamp::max());
    shard_.erase(key);
  }

  [[nodiscard]] std::size_t windows_per_timer() const override {
    const auto* sliding = dynamic_cast<const SlidingWindows*>(strategy_.windows.get());
    return sliding != nullptr ? sliding->most_per_element() : 1;
  }

  void list_due(StoredKey& key, ClosingQueue& queue) override {
    const bool is_end = shard_.watermark == max_time;
    if (is_end && only_armed_have_panes()) {
      for (WindowState* state = windows_.of(key).first_armed; state != nullptr; state = state->next) {
        if (state->armed) queue.add(state->window, key, state);
      }
      return;
    }
    const std::span<WindowState* const> due = take_due(key);
    if (due.empty() && !is_end) settle(key);
    for (WindowState* state : due) {
      if (!is_end || panes_.pane_of(key, *state, true)) queue.add(state->window, key, state);
    }
  }

  void close(const Closing& closing, ClosingQueue& queue) override {
    StoredKey& key = *closing.key;
    auto& state = *static_cast<WindowState*>(closing.state);
    WindowState* const next = slices_ ? slices_->fill(key, state) : nullptr;
    if (next != nullptr && windows_.next_timer(*next) < shard_.watermark) queue.add(next->window, key, next);
    visit(key, state);
  }

  void take_out_due(StoredKey& key, const TakeWindow& take) override {
    if (slices_) slices_->fill_past(key);
    const std::span<WindowState* const> due = take_due(key);
    codec_.set_current_key(key);
    for (WindowState* state : due) {
      if (shard_.watermark != max_time || panes_.pane_of(key, *state, true)) {
        body_.clear();
        if (panes_.keeps_holds()) encode(panes_.key_watermark(key), body_);
        codec_.save(*state, body_);
        take(state->window, body_.bytes());
      }
      panes_.discard(key, *state);
    }
  }

  void* put_back(StoredKey& key, Decoder& in) override {
    if (panes_.keeps_holds()) panes_.key_watermark(key) = get_time(in);
    return &codec_.load(key, in, windows_.revision());
  }

  void save(StoredKey& key, Encoder& body) override {
    codec_.save_all(key, body);
    if (slices_) slices_->save(key, body);
    if (gaps_) gaps_->save(key, body);
  }

  void load(StoredKey& key, Decoder& body) override {
    const Revision from = codec_.load_all(key, body);
    // Slices and gaps rule each other out, so without gaps whatever follows is slices.
    if (gaps_) {
      gaps_->load(key, body);
    } else if (slices_) {
      body.at_end() ? slices_->take_over(key) : slices_->load(key, body, from);
    } else if (earlier_slices_ && !body.at_end()) {
      earlier_slices_->load(key, body, from);
      earlier_slices_->dissolve(key);
    }
  }

  void drop(StoredKey& key) override {
    while (WindowState* state = windows_.of(key).last) panes_.discard(key, *state);
    if (gaps_) gaps_->forget(key);
  }

  [[nodiscard]] std::size_t key_overhead() const override {
    constexpr std::size_t slots_and_timers = 64;
    return slots_and_timers + shard_.keys.pool().stride();
  }

 private:
  /// The loop of the fast path. `joins` says whether an element fits the last window in its key's `lists`,
  /// and lengthens that window if it does.
  template <class Joins>
  [[gnu::flatten]] std::size_t take_while(std::span<const Route> routes, std::span<StoredKey*> keys,
                                          const PoolPart<WindowList> lists, const Joins joins) {
    // The loop works on copies, because the compiler must assume that any store changes the members.
    const Moment* const moments = shard_.input->moments.data();
    const Timestamp* const watermarks = shard_.timeline.watermarks.data();
    const Selection rows = shard_.input->selection();
    const Routes all = shard_.routes;
    const PoolPart<std::byte> accumulators = windows_.store.accumulators();

    for (std::size_t i = 0; i < routes.size();) {
      const std::span<Additions::Addition> room = windows_.room();
      const std::size_t first = i;
      const std::size_t end = std::min(routes.size(), i + room.size());
      for (; i < end; ++i) {
        const Route& route = routes[i];
        StoredKey* key = keys[i];
        if (key == nullptr || !all.is_for(route, *key)) {
          key = keys[i] = shard_.keys.find(all, route);
          if (key == nullptr) break;
        }
        shard_.log.note_change(*key);
        const std::uint32_t element = route.element;
        WindowState* const state = lists.of(*key).last;
        if (state == nullptr || !joins(*state, element, watermarks[moments[element].step()])) break;
        room[i - first] = {&accumulators.of(*state), element, static_cast<std::uint32_t>(rows[element])};
      }
      windows_.note_added(i - first);
      if (i < end) return i;
    }
    return routes.size();
  }

  /// None of an element's sliding windows is past if it is not behind the watermark.
  bool joins_slice(const WindowState& slice, Timestamp time, Timestamp watermark) {
    if (time < watermark) return false;
    if (time < recent_slice_.start || time >= recent_slice_.end)
      recent_slice_ = slices_->sliding().slice_of(time);
    return slice.window.start == recent_slice_.start;
  }

  void place(const Route& route, StoredKey*& key) {
    if (assigns_windows_) {
      assign_checked(*strategy_.windows, shard_.input->times[route.element], assigned_);
    } else {
      assigned_.assign(1, shard_.input->windows[route.element]);
    }
    std::size_t expired = 0;
    for (const Window& window : assigned_)
      windows_.is_expired(window) ? void(++expired) : place_in(route, key, window);

    if (assigned_.empty()) {
      shard_.refuse(route.element, Refusal::filtered);
    } else if (expired > 0) {
      shard_.refuse(route.element,
                    expired == assigned_.size() ? Refusal::late : Refusal::late_in_some_windows);
    }
  }

  /// The windows that are not yet past share the element through its slice. Those that are take it one by
  /// one.
  void place_in_slice(const Route& route, StoredKey*& key) {
    const SlidingWindows& sliding = slices_->sliding();
    const Timestamp time = shard_.input->times[route.element];
    Window window = sliding.first_ending_after(time);
    if (windows_.is_expired(window)) {
      window = sliding.first_ending_after(shard_.horizon(strategy_.lateness));
      const bool in_none = window.start > time || windows_.is_expired(window);
      shard_.refuse(route.element, in_none ? Refusal::late : Refusal::late_in_some_windows);
      if (in_none) return;
    }
    for (; window.start <= time && windows_.is_past(window); window = sliding.next(window))
      place_in(route, key, window);
    if (window.start <= time) slices_->add(shard_.key_for(route, key), window, route.element, time);
  }

  void place_in(const Route& route, StoredKey*& key, const Window& window) {
    assignments_.emplace_back(&shard_.key_for(route, key), window, &route);
    if (panes_.keeps_holds()) panes_.read_watermark(*key);
  }

  void add(StoredKey& key, WindowState& state, const Route& route) {
    const Batch& input = *shard_.input;
    shard_.set_current_element(route);
    if (panes_.keeps_holds()) panes_.hold_for_element(key, state, input.times[route.element]);
    if (input.retractions[route.element] != 0) {
      windows_.finish_adding();
      windows_.aggregator.retract(windows_.store.accumulator(state), input.values(), input.row(route.element),
                                  input.times[route.element]);
    } else {
      windows_.add(windows_.store.accumulator(state), route.element);
    }
    state.has_new_data = state.touched = true;
    trigger_.on_element(key, state);
  }

  std::span<WindowState* const> take_due(StoredKey& key) {
    due_.clear();
    trigger_.take_due(key, due_);
    panes_.begin_batch();
    for (std::size_t i = 0; panes_.keeps_holds() && i < due_.size(); ++i) panes_.hold_by_timer(key, *due_[i]);
    return due_;
  }

  /// Fires or expires a window that has a timer due.
  void visit(StoredKey& key, WindowState& state) {
    state.touched = false;
    if (windows_.is_expired(state.window)) {
      panes_.fire(key, state, true);
      panes_.discard(key, state);
      return;
    }
    if (trigger_.fires(state)) panes_.fire(key, state, false);
    state.armed = state.armed && !windows_.is_past(state.window);
  }

  /// The default trigger fires at once for a window that is past, so such a window has nothing left to say.
  [[nodiscard]] bool only_armed_have_panes() const {
    return trigger_.machine().slot_count() == 0 && !panes_.keeps_holds() &&
           strategy_.empty_closing == EmptyPane::skip;
  }

  ShardContext& shard_;
  const WindowingStrategy& strategy_;
  const bool assigns_windows_;
  const bool merges_;

  KeyWindows windows_;
  TriggerRunner trigger_{windows_};
  PaneEmitter panes_{windows_};
  SessionMerger merger_{windows_, trigger_, panes_};
  WindowCodec codec_{windows_, trigger_, panes_};
  std::unique_ptr<Slices> slices_;
  /// These serve only to load the slices of an earlier revision.
  std::unique_ptr<Slices> earlier_slices_;
  std::unique_ptr<GapFiller> gaps_;
  /// This is set if an element can join its key's latest window as it is.
  const std::optional<Duration> reach_;
  Window recent_slice_{min_time, min_time};

  // These are scratch space, kept for their capacity.
  std::vector<Window> assigned_;
  std::vector<WindowAssignment> assignments_;
  std::vector<WindowState*> due_;
  Encoder body_;
};

}  // namespace

bool is_sliced(const Grouping& grouping) { return windows_to_slice(grouping) != nullptr; }

std::unique_ptr<KeyedOperator> make_window_operator(const Grouping& grouping, ShardContext& shard) {
  return std::make_unique<WindowOperator>(grouping, shard);
}

}  // namespace tidemark::detail
