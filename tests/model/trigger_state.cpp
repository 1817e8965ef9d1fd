#include "model/trigger_state.hpp"

#include <algorithm>

namespace tidemark::model {
namespace {

bool any_finished(const std::vector<TriggerState>& states) {
  return std::ranges::any_of(states, &TriggerState::finished);
}

bool all_finished(const std::vector<TriggerState>& states) {
  return std::ranges::all_of(states, &TriggerState::finished);
}

}  // namespace

TriggerState::TriggerState(const Trigger& trigger) : trigger_(&trigger) {
  for (const Trigger& child : trigger.children()) children_.emplace_back(child);
}

void TriggerState::on_element(const TriggerContext& context) {
  switch (trigger_->kind()) {
    case Kind::default_trigger:
    case Kind::watermark:
    case Kind::early_late:
      if (!context.past) context.wake_at_window_end();
      break;
    case Kind::count: ++count_; break;
    case Kind::delay:
      if (!deadline_) deadline_ = trigger_->deadline(context.clock);
      context.wake_at_clock(*deadline_);
      break;
    default: break;
  }
  feed_children(context);
}

void TriggerState::feed_children(const TriggerContext& context) {
  const Kind kind = trigger_->kind();
  // A merge can send a window back to an earlier child, so then every child keeps count.
  const bool one_at_a_time = (kind == Kind::each || kind == Kind::early_late) && !context.merging;
  const std::size_t current = first_unfinished_child();
  for (std::size_t i = 0; i < children_.size(); ++i) {
    if (one_at_a_time && i != current) continue;
    if (kind == Kind::all && children_[i].finished_) continue;
    children_[i].on_element(context);
  }
}

bool TriggerState::ready(const TriggerContext& context) const {
  const auto satisfied = [&](const TriggerState& child) { return child.finished_ || child.ready(context); };
  switch (trigger_->kind()) {
    case Kind::default_trigger:
    case Kind::watermark: return context.past;
    case Kind::early_late: return early_late_ready(context);
    case Kind::count: return count_ >= trigger_->count();
    case Kind::delay: return deadline_ && context.clock > *deadline_;
    case Kind::repeat: return children_[0].ready(context);
    case Kind::any: return std::ranges::any_of(children_, satisfied);
    case Kind::all: return std::ranges::all_of(children_, satisfied);
    case Kind::each: return children_.at(first_unfinished_child()).ready(context);
    case Kind::until: return children_[0].ready(context) || children_[1].ready(context);
    case Kind::never: break;
  }
  return false;
}

bool TriggerState::early_late_ready(const TriggerContext& context) const {
  if (!in_late_phase()) return context.past || children_[0].ready(context);
  return has_late_trigger() && children_[1].ready(context);
}

void TriggerState::on_fire(const TriggerContext& context) {
  switch (trigger_->kind()) {
    case Kind::default_trigger:
    case Kind::never: break;
    case Kind::watermark:
    case Kind::count:
    case Kind::delay:
      clear();
      finished_ = true;
      break;
    case Kind::early_late: fire_early_late(context); break;
    case Kind::repeat:
      children_[0].on_fire(context);
      if (children_[0].finished_) children_[0].reset();
      break;
    case Kind::any:
      for (TriggerState& child : children_) child.ready(context) ? child.on_fire(context) : child.clear();
      finished_ = true;
      break;
    case Kind::all:
      for (TriggerState& child : children_) child.on_fire(context);
      finished_ = true;
      break;
    case Kind::each: fire_each(context); break;
    case Kind::until:
      if (children_[1].ready(context)) {
        children_[1].on_fire(context);
        children_[0].clear();
      } else {
        children_[0].on_fire(context);
      }
      finished_ = any_finished(children_);
      break;
  }
}

void TriggerState::fire_early_late(const TriggerContext& context) {
  if (in_late_phase()) {
    children_[1].reset();
    return;
  }
  children_[0].reset();
  if (!context.past) return;
  children_[0].finished_ = true;
  if (has_late_trigger()) {
    children_[1].reset();
  } else {
    finished_ = true;
  }
}

void TriggerState::fire_each(const TriggerContext& context) {
  children_.at(first_unfinished_child()).on_fire(context);
  if (context.merging) clear();
  finished_ = all_finished(children_);
}

void TriggerState::on_merge(const std::vector<TriggerState>& sources, const TriggerContext& context) {
  const auto merge_children = [&] {
    for (std::size_t i = 0; i < children_.size(); ++i) merge_child(i, sources, context);
  };
  switch (trigger_->kind()) {
    case Kind::default_trigger:
      if (!context.past) context.wake_at_window_end();
      break;
    case Kind::watermark: finished_ = context.past && all_finished(sources); break;
    case Kind::early_late: merge_early_late(sources, context); break;
    case Kind::count: merge_count(sources); break;
    case Kind::delay: merge_delay(sources, context); break;
    case Kind::repeat: merge_children(); break;
    case Kind::any:
    case Kind::until:
      merge_children();
      finished_ = any_finished(children_);
      break;
    case Kind::all:
      merge_children();
      finished_ = all_finished(children_);
      break;
    case Kind::each: merge_each(sources, context); break;
    case Kind::never: break;
  }
}

void TriggerState::merge_count(const std::vector<TriggerState>& sources) {
  count_ = 0;
  if (any_finished(sources)) {
    finished_ = true;
    return;
  }
  for (const TriggerState& source : sources) count_ += source.count_;
}

void TriggerState::merge_delay(const std::vector<TriggerState>& sources, const TriggerContext& context) {
  deadline_.reset();
  if (finished_) return;
  for (const TriggerState& source : sources) {
    if (source.deadline_) deadline_ = std::min(*source.deadline_, deadline_.value_or(max_time));
  }
  if (deadline_) context.wake_at_clock(*deadline_);
}

void TriggerState::merge_early_late(const std::vector<TriggerState>& sources, const TriggerContext& context) {
  if (context.past && std::ranges::all_of(sources, &TriggerState::in_late_phase)) {
    children_[0].finished_ = true;
    if (has_late_trigger()) merge_child(1, sources, context);
    return;
  }
  merge_child(0, sources, context);
  children_[0].finished_ = false;
  if (has_late_trigger()) {
    merge_child(1, sources, context);
    children_[1].reset();
  }
}

void TriggerState::merge_each(const std::vector<TriggerState>& sources, const TriggerContext& context) {
  bool reached = true;
  for (std::size_t i = 0; i < children_.size(); ++i) {
    reached ? merge_child(i, sources, context) : children_[i].clear();
    reached = reached && children_[i].finished_;
  }
  finished_ = all_finished(children_);
}

void TriggerState::merge_child(std::size_t index, const std::vector<TriggerState>& sources,
                               const TriggerContext& context) {
  std::vector<TriggerState> counterparts;
  counterparts.reserve(sources.size());
  for (const TriggerState& source : sources) counterparts.push_back(source.children_[index]);
  children_[index].on_merge(counterparts, context);
}

void TriggerState::clear() {
  count_ = 0;
  deadline_.reset();
  for (TriggerState& child : children_) child.clear();
}

void TriggerState::reset() { *this = TriggerState(*trigger_); }

std::size_t TriggerState::first_unfinished_child() const {
  return std::ranges::find(children_, false, &TriggerState::finished_) - children_.begin();
}

}  // namespace tidemark::model
