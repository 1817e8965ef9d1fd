#include "windowing/trigger_machine.hpp"

#include <algorithm>

namespace tidemark::detail {
namespace {

bool finished_in_all(TriggerMachine::Sources sources, std::size_t node) {
  return std::ranges::all_of(sources, [&](const TriggerSlot* source) { return source[node].finished; });
}

void merge_count(std::size_t node, TriggerSlot* slots, TriggerMachine::Sources sources) {
  std::int64_t count = 0;
  for (const TriggerSlot* source : sources) {
    count += source[node].value;
    slots[node].finished = slots[node].finished || source[node].finished;
  }
  slots[node].value = slots[node].finished ? 0 : count;
}

void merge_delay(std::size_t node, TriggerSlot* slots, TriggerMachine::Sources sources,
                 TriggerContext& context) {
  TriggerSlot& slot = slots[node];
  slot.value = 0;
  if (slot.finished) return;
  for (const TriggerSlot* source : sources) {
    const std::int64_t other = source[node].value;
    if (other != 0 && (slot.value == 0 || other < slot.value)) slot.value = other;
  }
  if (slot.value != 0) context.deadlines.push_back(deadline_in(slot));
}

}  // namespace

TriggerMachine::TriggerMachine(const Trigger& trigger, bool merging)
    : merging_(merging), stateless_(trigger.kind() == Kind::default_trigger) {
  add_node(trigger);
  fast_path_ = classify();
}

TriggerMachine::FastPath TriggerMachine::classify() const {
  if (stateless_ || nodes_[0].kind == Kind::watermark) return FastPath::always;
  if (nodes_[0].kind != Kind::early_late || (nodes_.size() > 2 && nodes_[2].kind != Kind::count))
    return FastPath::never;
  if (nodes_[1].kind == Kind::delay) return FastPath::while_delayed;
  return nodes_[1].kind == Kind::never ? FastPath::while_early : FastPath::never;
}

TriggerMachine::Index TriggerMachine::add_node(const Trigger& trigger) {
  const auto index = static_cast<Index>(nodes_.size());
  const Kind kind = trigger.kind();
  nodes_.push_back({.kind = kind, .leaf = trigger.children().empty() ? trigger : Trigger{}});
  for (const Trigger& child : trigger.children()) {
    const Index added = add_node(child);
    nodes_[index].children.push_back(added);
  }
  nodes_[index].end = static_cast<Index>(nodes_.size());

  has_delays_ = has_delays_ || kind == Kind::delay;
  const bool reads_watermark =
      kind == Kind::default_trigger || kind == Kind::watermark || kind == Kind::early_late;
  if ((reads_watermark && index != 0) || kind == Kind::each || kind == Kind::all || kind == Kind::until) {
    ignores_spare_visits_ = false;
  }
  return index;
}

// In `early_late`, the early child's finished bit means "in the late phase".

void TriggerMachine::element(Index node, TriggerSlot* slots, TriggerContext& context) const {
  const Node& self = nodes_[node];
  switch (self.kind) {
    case Kind::count: ++slots[node].value; return;
    case Kind::delay:
      if (slots[node].value == 0) {
        context.deadlines.push_back(self.leaf.deadline(context.now));
        slots[node].value = (context.deadlines.back() - before_time).count();
      }
      return;
    case Kind::default_trigger:
    case Kind::watermark:
    case Kind::early_late: context.arm = true; break;
    default: break;
  }
  const bool one_at_a_time = !merging_ && (self.kind == Kind::each || self.kind == Kind::early_late);
  const bool skips_finished = one_at_a_time || self.kind == Kind::all;
  for (const Index child : self.children) {
    if (skips_finished && slots[child].finished) continue;
    element(child, slots, context);
    if (one_at_a_time) return;
  }
}

bool TriggerMachine::ready(Index node, const TriggerSlot* slots, const TriggerContext& context) const {
  const Node& self = nodes_[node];
  const auto is_ready = [&](Index child) { return ready(child, slots, context); };
  const auto is_met = [&](Index child) { return slots[child].finished || is_ready(child); };
  switch (self.kind) {
    case Kind::default_trigger:
    case Kind::watermark: return context.past;
    case Kind::early_late:
      if (!slots[node + 1].finished) return context.past || is_ready(node + 1);
      return self.children.size() == 2 && is_ready(self.children[1]);
    case Kind::count: return slots[node].value >= self.leaf.count();
    case Kind::delay: return slots[node].value != 0 && context.now > deadline_in(slots[node]);
    case Kind::repeat:
    case Kind::until: return std::ranges::any_of(self.children, is_ready);
    case Kind::any: return std::ranges::any_of(self.children, is_met);
    case Kind::all: return std::ranges::all_of(self.children, is_met);
    case Kind::each: {
      const Index child = current_child(node, slots);
      return child != self.end && is_ready(child);
    }
    case Kind::never: break;
  }
  return false;
}

void TriggerMachine::fire(Index node, TriggerSlot* slots, const TriggerContext& context) const {
  const Node& self = nodes_[node];
  switch (self.kind) {
    case Kind::default_trigger:
    case Kind::never: return;
    case Kind::early_late: return fire_early_late(node, slots, context);
    case Kind::each: return fire_each(node, slots, context);
    case Kind::repeat:
      fire(node + 1, slots, context);
      if (slots[node + 1].finished) reset(node + 1, slots);
      return;
    case Kind::until: {
      const bool finally = ready(self.children[1], slots, context);
      fire(self.children[finally ? 1 : 0], slots, context);
      if (finally) clear(self.children[0], slots);
      slots[node].finished = finished_children(node, slots) > 0;
      return;
    }
    case Kind::any:
      for (const Index child : self.children) {
        ready(child, slots, context) ? fire(child, slots, context) : clear(child, slots);
      }
      break;
    case Kind::all:
      for (const Index child : self.children) fire(child, slots, context);
      break;
    case Kind::watermark:
    case Kind::count:
    case Kind::delay: break;
  }
  slots[node] = {.value = 0, .finished = true};
}

void TriggerMachine::fire_early_late(Index node, TriggerSlot* slots, const TriggerContext& context) const {
  // Each firing starts its child afresh. Beam leaves the child's own children finished, and so ready for
  // ever.
  const std::vector<Index>& children = nodes_[node].children;
  const Index early = children[0];
  if (!slots[early].finished) {
    reset(early, slots);
    if (!context.past) return;
    slots[early].finished = true;
  }
  if (children.size() == 2) {
    reset(children[1], slots);
  } else {
    slots[node].finished = true;
  }
}

void TriggerMachine::fire_each(Index node, TriggerSlot* slots, const TriggerContext& context) const {
  const Index child = current_child(node, slots);
  if (child != nodes_[node].end) fire(child, slots, context);
  if (merging_) clear(node, slots);
  slots[node].finished = current_child(node, slots) == nodes_[node].end;
}

void TriggerMachine::merge(Index node, TriggerSlot* slots, Sources sources, TriggerContext& context) const {
  const Node& self = nodes_[node];
  switch (self.kind) {
    case Kind::default_trigger: context.arm = true; return;
    case Kind::watermark: slots[node].finished = context.past && finished_in_all(sources, node); return;
    case Kind::early_late: return merge_early_late(node, slots, sources, context);
    case Kind::count: return merge_count(node, slots, sources);
    case Kind::delay: return merge_delay(node, slots, sources, context);
    case Kind::each: return merge_each(node, slots, sources, context);
    case Kind::repeat: return merge(node + 1, slots, sources, context);
    case Kind::never: return;
    case Kind::any:
    case Kind::all:
    case Kind::until: break;
  }
  for (const Index child : self.children) merge(child, slots, sources, context);
  slots[node].finished =
      finished_children(node, slots) >= (self.kind == Kind::all ? self.children.size() : 1);
}

void TriggerMachine::merge_early_late(Index node, TriggerSlot* slots, Sources sources,
                                      TriggerContext& context) const {
  const std::vector<Index>& children = nodes_[node].children;
  const Index early = children[0];
  const bool late_phase = context.past && finished_in_all(sources, early);
  if (!late_phase) merge(early, slots, sources, context);
  slots[early].finished = late_phase;
  if (children.size() == 1) return;
  merge(children[1], slots, sources, context);
  if (!late_phase) reset(children[1], slots);
}

void TriggerMachine::merge_each(Index node, TriggerSlot* slots, Sources sources,
                                TriggerContext& context) const {
  bool reached = true;
  for (const Index child : nodes_[node].children) {
    reached ? merge(child, slots, sources, context) : clear(child, slots);
    reached = reached && slots[child].finished;
  }
  slots[node].finished = reached;
}

void TriggerMachine::clear(Index node, TriggerSlot* slots) const {
  for (Index i = node; i < nodes_[node].end; ++i) slots[i].value = 0;
}

void TriggerMachine::reset(Index node, TriggerSlot* slots) const {
  std::fill(slots + node, slots + nodes_[node].end, TriggerSlot{});
}

TriggerMachine::Index TriggerMachine::current_child(Index node, const TriggerSlot* slots) const {
  Index child = node + 1;
  while (child != nodes_[node].end && slots[child].finished) child = nodes_[child].end;
  return child;
}

std::size_t TriggerMachine::finished_children(Index node, const TriggerSlot* slots) const {
  return std::ranges::count_if(nodes_[node].children, [&](Index child) { return slots[child].finished; });
}

}  // namespace tidemark::detail
