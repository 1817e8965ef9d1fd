#include "grouping/window_codec.hpp"

#include <algorithm>

#include "base/serialization.hpp"

namespace tidemark::detail {
namespace {

enum WindowFlag : std::uint8_t {
  is_window = 1,
  is_armed = 2,
  has_new_data = 4,
  awaits_slices = 8,
  has_hold = 16,
  has_deadlines = 32,
  has_owed = 64,
  is_revision = 128,
};

unsigned flag_if(bool set, WindowFlag flag) { return set ? unsigned{flag} : 0U; }

/// A trigger that follows its input is the default, or a `repeat` of one other. Both are stored with the
/// slots of the latter, so that each can go on from the other's state.
std::size_t spare_slots(const WindowingStrategy& strategy, const TriggerMachine& machine) {
  return strategy.trigger_follows_input && machine.slot_count() == 0 ? 2 : 0;
}

}  // namespace

void WindowCodec::save_all(StoredKey& key, Encoder& out) {
  set_current_key(key);
  if (windows_.revision() > 0) {
    out.put_byte(is_revision);
    out.put_count(windows_.revision());
  }
  for (WindowState* state = windows_.of(key).first; state != nullptr; state = state->next) save(*state, out);
  out.put_byte(0);
}

Revision WindowCodec::load_all(StoredKey& key, Decoder& in) {
  Revision from = 0;
  if (Decoder{in}.get_byte() == is_revision) {
    in.get_byte();
    from = in.get_count();
  }
  if (from > windows_.revision()) throw Error("a key was stored by a revision that its step has not had");
  while (Decoder{in}.get_byte() != 0) load(key, in, from);
  in.get_byte();
  return from;
}

void WindowCodec::save(WindowState& state, Encoder& out) {
  own_deadlines_.clear();
  for (const auto& deadline :
       std::ranges::equal_range(deadlines_, &state, {}, &TriggerRunner::Deadline::owner))
    own_deadlines_.push_back(deadline.time);
  const Timestamp hold = panes_.hold(state);
  const PaneEmitter::OwedPanes* const owed = panes_.owed(state);
  const bool owes = owed != nullptr && !owed->empty();

  out.put_byte(static_cast<std::uint8_t>(
      is_window | flag_if(state.armed, is_armed) | flag_if(state.has_new_data, has_new_data) |
      flag_if(state.awaits_slices, awaits_slices) | flag_if(hold != no_hold, has_hold) |
      flag_if(!own_deadlines_.empty(), has_deadlines) | flag_if(owes, has_owed)));
  put_window(state.window, out);
  const PaneHistory history = panes_.history(state);
  out.put_count(history.all);
  out.put_count(history.non_speculative);
  for (const TriggerSlot slot : std::span{trigger_.slots(state), trigger_.machine().slot_count()})
    out.put_count(static_cast<std::uint64_t>(slot.value) << 1U | (slot.finished ? 1U : 0U));
  for (std::size_t left = spare_slots(windows_.strategy, trigger_.machine()); left > 0; --left)
    out.put_count(0);
  windows_.aggregator.save(windows_.store.accumulator(state), out);
  if (hold != no_hold) encode(hold, out);
  if (!own_deadlines_.empty()) encode(own_deadlines_, out);
  if (!owes) return;
  out.put_count(std::ranges::distance(*owed));
  for (const OwedPane& pane : *owed) {
    put_stamp(pane.stamp, out);
    windows_.aggregator.save_kept(pane.result, out);
  }
}

WindowState& WindowCodec::load(StoredKey& key, Decoder& in, Revision from) {
  const unsigned flags = in.get_byte();
  const auto is_set = [flags](WindowFlag flag) { return (flags & flag) != 0; };
  const auto get_number = [&in] { return static_cast<std::int64_t>(in.get_count()); };

  WindowState& state = windows_.store.find_or_open(windows_.of(key), get_window(in));
  PaneEmitter::OwedPanes* const owed = panes_.owed(state);
  const bool may_differ = windows_.strategy.trigger_follows_input;
  if ((is_set(has_hold) && !panes_.keeps_holds() && !may_differ) || (is_set(has_owed) && owed == nullptr))
    throw Error("a stored window has parts that its step does not keep");
  state.armed = is_set(is_armed);
  state.has_new_data = is_set(has_new_data);
  state.awaits_slices = is_set(awaits_slices);
  panes_.set_history(state, {get_number(), get_number()});
  for (TriggerSlot& slot : std::span{trigger_.slots(state), trigger_.machine().slot_count()}) {
    const std::int64_t both = get_number();
    slot = {both / 2, both % 2 != 0};
  }
  for (std::size_t left = spare_slots(windows_.strategy, trigger_.machine()); left > 0; --left)
    in.get_count();
  windows_.load(from, windows_.store.accumulator(state), in);
  if (is_set(has_hold)) {
    const Timestamp hold = get_time(in);
    if (panes_.keeps_holds()) panes_.set_hold(key, state, hold);
  }
  if (is_set(has_deadlines)) {
    for (const Timestamp deadline : decode<std::vector<Timestamp>>(in)) {
      if (trigger_.machine().has_delays() || !may_differ) trigger_.add_deadline(key, state, deadline);
    }
  }
  if (is_set(has_owed)) {
    for (std::int64_t left = get_number(); left > 0; --left) {
      owed->push_front({get_stamp(in), windows_.load_kept(from, in)});
      windows_.shard.add_hold(panes_.hold_for(owed->front()));
    }
    owed->reverse();
  }
  trigger_.schedule(key, state);
  return state;
}

}  // namespace tidemark::detail
