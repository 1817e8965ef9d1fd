#include "monitoring/tracer.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "windowing/window_kinds.hpp"

namespace tidemark::detail {
namespace {

using Cause = TraceEvent::Cause;
using Kind = TraceEvent::Kind;

/// How often the watermark is told as it crosses a window, and again as it crosses the lateness.
constexpr int marks_per_window = 16;

bool is_mid_storm(const Round& round) { return round.closing != nullptr; }

Cause cause_of(const Occurrence& when, const Stamp& emitted, const Trigger& trigger) {
  if (when.cause != caused_by_timer) return Cause::element;
  if (when.moment.phase() != Phase::watermark) return Cause::clock;
  using Root = Trigger::Kind;
  const Root root = trigger.kind();
  const bool fires_on_time =
      root == Root::default_trigger || root == Root::watermark || root == Root::early_late;
  if (fires_on_time && emitted.pane.timing == Timing::on_time) return Cause::watermark;
  return emitted.pane.last ? Cause::expiry : Cause::watermark;
}

std::string part_that_fired(const Trigger& trigger, Timing timing) {
  if (trigger.kind() != Trigger::Kind::early_late) return to_string(trigger);
  if (timing == Timing::on_time) return to_string(after_watermark());
  return to_string(timing == Timing::early ? trigger.children().front() : trigger.children().back());
}

}  // namespace

Tracer::Tracer(const Trace& trace, const Stage& stage, std::size_t slots)
    : trace_(trace),
      stage_(stage),
      strategy_(stage.strategy),
      hash_(XXH3_64bits(trace.key.data(), trace.key.size())),
      events_(slots) {}

void Tracer::follow(const Round& round, const Routes& routes, std::span<const Refused> refusals,
                    std::span<const Emitted> output) {
  const Batch& input = round.batches[stage_.inputs.front().batch];
  marked_until_ = round.timers_begin();
  if (!is_mid_storm(round)) events(round) = std::exchange(in_storm_, {});
  auto next = output.begin();
  for (const Route& route : routes.list) {
    if (route.tag != tag_of(hash_) || routes.key_of(route).identity() != trace_.key) continue;
    const Occurrence own{input.moments[route.element], input.bundle(route.element)};
    for (; next != output.end() && next->emission->when.ordinal() < own.ordinal(); ++next)
      tell_emission(round, *next);
    tell_element(round, route.element, refusals);
  }
  for (; next != output.end(); ++next) tell_emission(round, *next);
  tell_watermarks_before(round, round.timers_end());
}

void Tracer::tell_element(const Round& round, std::uint32_t element, std::span<const Refused> refusals) {
  const Batch& input = round.batches[stage_.inputs.front().batch];
  const Moment moment = input.moments[element];
  tell_watermarks_before(round, moment);
  TraceEvent& event = tell(round, moment, Kind::accepted, timeline(round).watermark_for_inputs(moment));
  const ItemOrigin origin = round.tracker.origin(input.items[element]);
  event.stamp = input.stamp(element);
  event.place = origin.place();
  event.value = origin.bytes();
  if (event.value.empty()) event.value = text_of(input.values(), input.row(element), event.kind);

  const auto refused = std::ranges::find(refusals, element, &Refused::element);
  if (refused != refusals.end() && refused->why != Refusal::late_in_some_windows)
    event.kind = refused->why == Refusal::late ? Kind::late : Kind::filtered;

  std::vector<Window> assigned{event.stamp.window};
  if (stage_.assigns_windows) assign_checked(*strategy_.windows, event.stamp.time, assigned);
  for (Window window : assigned) {
    if (event.watermark > strategy_.expiry(window)) {
      event.expired.push_back(window);
    } else if (event.kind == Kind::accepted) {
      if (strategy_.merges()) join_session(window, event);
      event.windows.push_back(window);
      latest_ = std::max(window, latest_.value_or(window));
    }
  }
  plan_next_mark(event.watermark);
}

void Tracer::join_session(Window& window, TraceEvent& event) {
  const Window own = window;
  std::erase_if(sessions_, [&](const Window& session) {
    if (event.watermark > strategy_.expiry(session)) return true;
    if (session.end <= own.start || session.start >= own.end) return false;
    window = {std::min(window.start, session.start), std::max(window.end, session.end)};
    event.merged.push_back(session);
    return true;
  });
  std::erase(event.merged, window);
  sessions_.insert(std::ranges::upper_bound(sessions_, window), window);
}

void Tracer::tell_emission(const Round& round, const Emitted& emitted) {
  const Emission& emission = *emitted.emission;
  const Occurrence when = emission.when;
  const bool was_passed_on = emission.item != no_item;
  if (was_passed_on || !is_traced(emitted.key())) return;
  const bool flushing = round.flushing == &stage_;
  tell_watermarks_before(round, when.moment);
  const Timeline times = timeline(round);
  const Timestamp watermark = when.cause == caused_by_timer ? times.watermark_for_timers(when.moment)
                                                            : times.watermark_for_inputs(when.moment);

  TraceEvent& event =
      tell(round, when.moment, stage_.groups ? Kind::pane : Kind::output, flushing ? max_time : watermark);
  event.stamp = emission.stamp;
  event.value = text_of(*emitted.output->values, emitted.row(), event.kind);
  event.cause = flushing ? Cause::end_of_input : cause_of(when, emission.stamp, strategy_.trigger);
  if (!stage_.groups && event.cause == Cause::expiry) event.cause = Cause::watermark;
  if (stage_.groups && !emission.stamp.retraction && event.cause < Cause::expiry)
    event.trigger = part_that_fired(strategy_.trigger, emission.stamp.pane.timing);
}

void Tracer::tell_watermarks_before(const Round& round, Moment limit) {
  const Timeline times = timeline(round);
  while (round.flushing == nullptr && marked_until_ < limit) {
    const Moment due = times.watermark_passes(next_mark_, marked_until_, limit);
    if (due >= limit) return;
    const Timestamp watermark = times.watermark_for_timers(due);
    if (watermark != max_time) tell(round, due, Kind::watermark, watermark);
    plan_next_mark(watermark);
    marked_until_ = {due.step() + 1, Phase::clock};
  }
}

void Tracer::plan_next_mark(Timestamp watermark) {
  next_mark_ = Timestamp::max();
  if (!latest_ || latest_->is_global() || watermark > strategy_.expiry(*latest_)) return;
  const Duration span = watermark < latest_->end ? latest_->end - latest_->start : strategy_.lateness;
  next_mark_ = watermark + span / marks_per_window;
}

TraceEvent& Tracer::tell(const Round& round, Moment moment, Kind kind, Timestamp watermark) {
  return (is_mid_storm(round) ? in_storm_ : events(round))
      .emplace_back(moment, TraceEvent{.kind = kind,
                                       .step = stage_.name,
                                       .sequence = round.first_step + moment.step(),
                                       .clock = timeline(round).clock(moment),
                                       .watermark = watermark,
                                       .allowed_lateness = strategy_.lateness})
      .second;
}

/// An emission's key goes on with its spelling. Within one stage, no identity is the start of another.
bool Tracer::is_traced(std::string_view key) const {
  return key == trace_.key || (latest_ && key.starts_with(trace_.key));
}

std::string Tracer::text_of(const Column& values, std::size_t row, Kind kind) const {
  std::string text;
  for (const auto& show : trace_.shown) text += show(values, row, kind);
  return text;
}

}  // namespace tidemark::detail
