#include "runtime/round_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

namespace tidemark::detail {
namespace {

using Kind = Entry::Kind;

/// The first ten of a kind get a notice, and then each power of ten.
bool is_worth_a_notice(std::uint64_t count) {
  if (count <= 10) return true;
  while (count % 10 == 0) count /= 10;
  return count == 1;
}

}  // namespace

void RoundBuilder::resume(const Manifest& checkpoint) {
  steps_so_far_ = checkpoint.steps_taken;
  if (checkpoint.leap) largest_leap_ = checkpoint.leap->to - checkpoint.leap->from;
  merge_.resume_clock(checkpoint.clock);
}

void RoundBuilder::begin(Round& round) {
  round_ = &round;
  has_events_ = false;
  round.first_step = steps_so_far_;
  round.flushing = round.closing = nullptr;
  round.defers_timers = round.repeats_step = round.copies_state = false;
  round.clocks.assign(1, merge_.clock());
  round.idle_changes.clear();
  for (std::size_t source = 0; source < sources_.size(); ++source) {
    round.watermarks[sources_[source]->outputs.front().watermark].assign(1, merge_.watermark(source).get());
    note_idleness(source, false);
  }
}

void RoundBuilder::limit_watermark(std::size_t source, Timestamp highest) {
  highest_[source] = std::max(highest, merge_.watermark(source).get());
}

bool RoundBuilder::ends_in_storm() const {
  for (std::size_t source = 0; round_->steps() > 0 && source < sources_.size(); ++source) {
    if (merge_.watermark(source).get() > highest_[source]) return true;
  }
  return false;
}

TimerStorm RoundBuilder::defer_timers() {
  note_storm(Phase::watermark, round_->steps() - 1);
  round_->defers_timers = true;
  return round_->storm = storm_.storm;
}

TimerStorm RoundBuilder::hold_round() {
  note_storm(Phase::clock, 0);
  round_ = nullptr;
  return storm_.storm;
}

/// Remembers a storm's step. Only the time that moves in that phase differs between before and after.
void RoundBuilder::note_storm(Phase phase, std::uint32_t step) {
  const bool is_clock = phase == Phase::clock;
  storm_ = {{storm_.storm.number + 1, phase},
            round_->first_step + step,
            {round_->clocks[is_clock ? step : step + 1], round_->clocks[step + 1]}};
  for (std::size_t source = 0; source < sources_.size(); ++source) {
    const std::vector<Timestamp>& watermarks = watermarks_up_to_date(source);
    storm_.watermarks.push_back({watermarks[step], watermarks[is_clock ? step : step + 1]});
  }
}

void RoundBuilder::repeat_step(const Node* closing) {
  round_->repeats_step = true;
  round_->defers_timers = closing != nullptr;
  round_->closing = closing;
  round_->storm = storm_.storm;
  round_->first_step = storm_.number;
  round_->clocks.assign(storm_.clocks.begin(), storm_.clocks.end());
  for (std::size_t source = 0; source < sources_.size(); ++source)
    watermarks_up_to_date(source).assign(storm_.watermarks[source].begin(), storm_.watermarks[source].end());
}

Round& RoundBuilder::finish() {
  for (std::size_t source = 0; source < sources_.size(); ++source) {
    watermarks_up_to_date(source);
    StepSummary& counts = round_->counts[sources_[source]->index];
    counts.in = counts.accepted + counts.filtered + counts.bad;
    round_->read += counts.in;
    round_->bad += counts.bad;
  }
  round_->tracker.finish_adding();
  // A flush is part of the step that ends its sources.
  if (round_->flushing == nullptr && !round_->repeats_step) steps_so_far_ += round_->steps();
  return *std::exchange(round_, nullptr);
}

void RoundBuilder::take(std::size_t fetcher, const std::shared_ptr<DecodedChunk>& chunk, bool one_step) {
  if (chunk->entries.kinds[chunk->next_item] == Kind::event) return replay_event(fetcher, chunk);

  Round& round = *round_;
  const SourceNode& source = *sources_[merge_.source_of(fetcher)];
  const std::size_t first = chunk->next_item;
  const std::uint32_t first_step = round.steps();
  const Taken taken =
      take_items(fetcher, *chunk, one_step ? first_step + 1 : static_cast<std::uint32_t>(max_steps_));

  round.counts[source.index].accepted += taken.elements;
  round.counts[source.index].filtered += taken.filtered;
  records_read_ += taken.elements + taken.filtered;
  if (const std::size_t count = chunk->next_item - first; count > 0) {
    note_items(fetcher, *chunk, first, count, first_step);
    keep(chunk).items_taken = chunk->next_item;
  }
  if (taken.leaper) round.leap = {chunk->chunk->place(*taken.leaper), taken.leap.start, taken.leap.end};

  const std::optional<Entry> next = chunk->next();
  // A bad record stops the run once it is next. No other fetcher may go first in the middle of a bundle,
  // since a checkpoint has no position there.
  if (next && next->kind == Kind::bad && source.stops_at_bad() &&
      (next->bundled || merge_.choose() == fetcher)) {
    throw BadInput(fmt::format("{}: {}", to_string(chunk->chunk->place(chunk->next_item)),
                               chunk->entries.reasons.at(chunk->next_item)));
  }
}

RoundBuilder::Taken RoundBuilder::take_items(std::size_t fetcher, DecodedChunk& chunk,
                                             std::uint32_t step_limit) {
  const SourceNode& source = *sources_[merge_.source_of(fetcher)];
  std::vector<Timestamp>& watermarks = watermarks_up_to_date(merge_.source_of(fetcher));
  std::vector<Timestamp>& clocks = round_->clocks;
  const Entries& entries = chunk.entries;
  const TimeRules& rules = merge_.rules(merge_.source_of(fetcher));
  const Timestamp highest = highest_[merge_.source_of(fetcher)];

  SplitMerge::Cursor cursor = merge_.open_cursor(fetcher);
  Taken taken;
  std::uint32_t steps = round_->steps();
  std::size_t at = chunk.next_item;
  for (; at < entries.size(); ++at) {
    const Entry entry = entries[at];
    if (entry.kind == Kind::event || (entry.kind == Kind::bad && source.stops_at_bad())) break;
    if (entry.bundled) {
      clocks.pop_back();
      watermarks.pop_back();
    } else if (steps < step_limit && cursor.admits(entry) &&
               (at == chunk.next_item ||
                (watermarks.back() <= highest && rules.clock_of(entry) <= highest_clock_))) {
      ++steps;
    } else {
      break;
    }
    const Timestamp before = cursor.split_watermark();
    cursor.take(entry);
    if (entry.stray && source.time_rules().ignores(entry)) report_stray(chunk, at);
    clocks.push_back(cursor.clock());
    watermarks.push_back(cursor.source_watermark());

    if (entry.kind == Kind::record) {
      ++taken.elements;
    } else if (entry.kind <= Kind::empty) {
      ++taken.filtered;
    } else {
      if (entry.kind == Kind::bad) take_bad(source, chunk, at, steps - 1, taken.elements + taken.filtered);
      continue;
    }
    if (cursor.split_watermark() - before > largest_leap_ && before != min_time) {
      largest_leap_ = cursor.split_watermark() - before;
      taken.leaper = at;
      taken.leap = {before, cursor.split_watermark()};
    }
  }
  chunk.next_item = at;
  merge_.close_cursor(cursor, chunk.next());
  return taken;
}

void RoundBuilder::take_many(std::size_t fetcher, const InHand& in_hand) {
  BulkMerge::Records records = records_for_bulk(fetcher, in_hand(fetcher).get());
  if (records.times.empty()) return take(fetcher, in_hand(fetcher), false);

  const std::size_t source = merge_.source_of(fetcher);
  merge_.begin_bulk(bulk_, source, std::max(highest_[source], merge_.watermark(source).get()));
  bulk_chunks_.clear();
  const std::size_t most = max_steps_ - round_->steps();
  std::vector<Timestamp>& watermarks = watermarks_up_to_date(source);
  // The merge prefetches this room, so it must not move.
  watermarks.reserve(watermarks.size() + most);
  while (!records.times.empty()) {
    bulk_chunks_.push_back(in_hand(fetcher).get());
    merge_.enter(bulk_, fetcher, records);
    if (!bulk_.run(most, largest_leap_, std::to_address(watermarks.end()))) break;
    fetcher = merge_.choose().value_or(fetcher);
    if (merge_.source_of(fetcher) != source) break;
    records = records_for_bulk(fetcher, in_hand(fetcher).get());
  }
  merge_.end_bulk(bulk_);

  add_bulk_steps(source);
  for (const BulkMerge::MergeInput& input : bulk_.inputs()) {
    const std::shared_ptr<DecodedChunk>& chunk = in_hand(input.fetcher);
    keep(chunk).items_taken = chunk->next_item;
  }
}

BulkMerge::Records RoundBuilder::records_for_bulk(std::size_t fetcher, DecodedChunk* chunk) const {
  if (chunk == nullptr || !merge_.can_merge_in_bulk(fetcher)) return {};
  const auto [times, arrivals] = chunk->plain_records();
  const TimeRules& rules = merge_.rules(merge_.source_of(fetcher));
  std::size_t count = highest_clock_ == Timestamp::max() ? times.size() : 0;
  while (count < times.size() &&
         rules.clock_of({times[count], arrivals == nullptr ? max_time : arrivals[count]}) <= highest_clock_) {
    ++count;
  }
  return {times.first(count), arrivals};
}

void RoundBuilder::add_bulk_steps(std::size_t source) {
  const std::uint32_t first_step = round_->steps();
  std::vector<Timestamp>& watermarks = watermarks_up_to_date(source);
  watermarks.insert(watermarks.end(), bulk_.watermarks().begin(), bulk_.watermarks().end());
  round_->clocks.insert(round_->clocks.end(), bulk_.clocks().begin(), bulk_.clocks().end());

  if (const std::optional<BulkMerge::Leap>& leap = bulk_.leap()) {
    const DecodedChunk& chunk = *bulk_chunks_[leap->input];
    round_->leap = {chunk.chunk->place(chunk.next_item + leap->record), leap->from, leap->to};
    largest_leap_ = leap->to - leap->from;
  }

  StepSummary& counts = round_->counts[sources_[source]->index];
  for (std::size_t input = 0; input < bulk_chunks_.size(); ++input) {
    const DecodedChunk& chunk = *bulk_chunks_[input];
    const std::size_t taken = bulk_.inputs()[input].taken;
    const auto kinds =
        chunk.entries.kinds.stored() | std::views::drop(chunk.next_item) | std::views::take(taken);
    const std::size_t filtered = std::ranges::count(kinds, Kind::filtered);
    counts.filtered += filtered;
    counts.accepted += taken - filtered;
    records_read_ += taken;
  }

  const std::span<const std::uint32_t> steps = bulk_.steps();
  for (std::size_t first = 0; first < steps.size();) {
    const std::uint32_t input = steps[first];
    std::size_t end = bulk_chunks_.size() == 1 ? steps.size() : first + 1;
    while (end < steps.size() && steps[end] == input) ++end;
    DecodedChunk& chunk = *bulk_chunks_[input];
    note_items(bulk_.inputs()[input].fetcher, chunk, chunk.next_item, end - first,
               first_step + static_cast<std::uint32_t>(first));
    chunk.next_item += end - first;
    first = end;
  }
}

inline void RoundBuilder::note_items(std::size_t fetcher, const DecodedChunk& chunk, std::size_t first,
                                     std::size_t count, std::uint32_t step) {
  const std::size_t source = merge_.source_of(fetcher);
  round_->tracker.add(&chunk, sources_[source]->index, first, step, count);
  if (source == last_source_ && !sources_[source]->has_journal) return;
  journal_items(fetcher, chunk, first, count, step);
}

/// Strays get events of their own, which never part a bundle.
void RoundBuilder::journal_items(std::size_t fetcher, const DecodedChunk& chunk, std::size_t first,
                                 std::size_t count, std::uint32_t step) {
  const Entries& entries = chunk.entries;
  const auto has_strays = [&](std::size_t item) {
    while (!entries[item].stray && entries.bundled[item + 1] != 0) ++item;
    return entries[item].stray;
  };
  for (const std::size_t end = first + count; first < end;) {
    const bool strays = has_strays(first);
    std::size_t alike = 0;
    while (first + alike < end && has_strays(first + alike) == strays)
      alike = std::min(entries.end_of_bundle(first + alike), end) - first;
    journal(merge_.source_of(fetcher),
            {SourceEvent::Kind::items, merge_.split_of(fetcher), 0, chunk.chunk.get(), first, alike, strays},
            step);
    first += alike;
  }
}

void RoundBuilder::report_stray(const DecodedChunk& chunk, std::size_t item) {
  const Entries& entries = chunk.entries;
  const Entry entry = entries[item];
  // Of a bundle's strays, only the furthest ahead is named. The search ends at the nearest that outdoes this
  // one.
  for (std::size_t other = item; entries.bundled[other] != 0; --other) {
    if (entries[other - 1].stray && entries[other - 1].time >= entry.time) return;
  }
  for (std::size_t other = item + 1; entries.bundled[other] != 0; ++other) {
    if (entries[other].stray && entries[other].time > entry.time) return;
  }
  if (!is_worth_a_notice(++strays_)) return;
  const bool names_arrival = entry.arrival != max_time && entry.arrival != entry.time;
  notify_(
      fmt::format("suspected wrong clock number {}: {}: {}{} is far ahead of the rest, so the record is kept "
                  "but does not move the watermark",
                  strays_, to_string(chunk.chunk->place(item)), to_string(entry.time),
                  names_arrival ? fmt::format(", or its arrival at {},", to_string(entry.arrival)) : ""));
}

void RoundBuilder::take_bad(const SourceNode& source, DecodedChunk& chunk, std::size_t item,
                            std::uint32_t step, std::size_t uncounted) {
  std::string& reason = chunk.entries.reasons.at(item);
  StepSummary& counts = round_->counts[source.index];
  round_->reports[source.index].dropped_at.push_back(counts.accepted + counts.filtered + counts.bad +
                                                     uncounted);
  ++counts.bad;
  ++records_read_;
  round_->reports[source.index].drops.add({{chunk.chunk.get(), item}, reason});
  if (source.keeps_bad) {
    Batch& bad = round_->batches[source.outputs[1].batch];
    values_of<BadRecord>(*bad.own).push_back(
        {chunk.chunk->place(item), chunk.chunk->bytes(item), std::move(reason), chunk.chunk->headers(item)});
    const Moment moment{step, Phase::record};
    bad.push_back({}, moment, no_item, bad.size() > 0 && bad.moments.back() == moment);
  } else if (is_worth_a_notice(++records_skipped_)) {
    notify_(fmt::format("skipped bad record number {}: {}: {}", records_skipped_,
                        to_string(chunk.chunk->place(item)), reason));
  }
}

void RoundBuilder::replay_event(std::size_t fetcher, const std::shared_ptr<DecodedChunk>& chunk) {
  const SourceEvent& event = chunk->entries.events[chunk->next_event++];
  ++chunk->next_item;
  if (event.kind == SourceEvent::Kind::interrupted) interrupted_.insert(merge_.source_of(fetcher));
  // A journal of the replay gets its own versions of these events.
  const bool noted_anew = event.kind == SourceEvent::Kind::items || event.kind == SourceEvent::Kind::peeked ||
                          event.kind == SourceEvent::Kind::resumed;
  if (!noted_anew) return apply(fetcher, event);
  merge_.apply(fetcher, event);

  const std::optional<Entry> first = chunk->next();
  if (event.kind != SourceEvent::Kind::peeked || !first || first->kind == Kind::event) return;
  const Entries& entries = chunk->entries;
  std::size_t item = chunk->next_item;
  while (!entries[item].is_record() && entries.bundled[item + 1] != 0) ++item;
  chunk->next_item = entries.end_of_bundle(item);
  place(fetcher, chunk, item);
}

void RoundBuilder::place(std::size_t fetcher, const std::shared_ptr<DecodedChunk>& chunk, std::size_t item) {
  merge_.place_at(fetcher, chunk->entries[item]);
  const std::size_t source = merge_.source_of(fetcher);
  // A source that starts late must not hold back, until then, the stages that it shares with others.
  watermarks_up_to_date(source).back() = merge_.watermark(source).get();
  if (sources_[source]->has_journal) keep(chunk);
  journal(source, {SourceEvent::Kind::peeked, merge_.split_of(fetcher), 0, chunk->chunk.get(), item, 1},
          round_->steps());
}

void RoundBuilder::apply(std::size_t fetcher, const SourceEvent& event) {
  const std::size_t source = merge_.source_of(fetcher);
  // All sources share the clock, so each recording needs every tick.
  for (std::size_t other = 0; other < sources_.size(); ++other) {
    if (other == source || event.kind == SourceEvent::Kind::clock) journal(other, event, round_->steps());
  }
  const bool was_idle = is_idle(source);
  const bool is_step = merge_.apply(fetcher, event);
  note_idleness(source, was_idle);
  // An incremental run takes a step as its table pauses, and no event stands for that in its recording.
  const bool replays_pause = event.kind == SourceEvent::Kind::ended && sources_[source]->traits.replays &&
                             sources_[source]->pauses();
  if (is_step || replays_pause) add_step(source);
}

void RoundBuilder::restore_event(std::size_t fetcher, const SourceEvent& event) {
  const std::size_t source = merge_.source_of(fetcher);
  journal(source, event, round_->steps());
  const bool was_idle = is_idle(source);
  merge_.apply(fetcher, event);
  note_idleness(source, was_idle);
}

/// Whether all a source's splits are idle. An incremental source counts as idle once its splits have ended.
bool RoundBuilder::is_idle(std::size_t source) const {
  const SourceWatermark& splits = merge_.watermark(source);
  return splits.open_splits() == 0 ? sources_[source]->pauses() : !splits.holder();
}

/// A change counts from the step that is added next.
void RoundBuilder::note_idleness(std::size_t source, bool was_idle) {
  if (is_idle(source) != was_idle)
    round_->idle_changes.push_back({sources_[source]->index, round_->steps(), !was_idle});
}

void RoundBuilder::end_source(std::size_t source) {
  merge_.end_source(source);
  add_step(source);
}

void RoundBuilder::add_flush(const Node& stage, FlushCause cause) {
  round_->flushing = &stage;
  round_->flush_cause = cause;
  round_->clocks.push_back(merge_.clock());
}

void RoundBuilder::interrupt(std::size_t source) {
  journal(source, {SourceEvent::Kind::interrupted}, round_->steps());
}

void RoundBuilder::add_step(std::size_t source) {
  watermarks_up_to_date(source).push_back(merge_.watermark(source).get());
  round_->clocks.push_back(merge_.clock());
}

void RoundBuilder::journal(std::size_t source, const SourceEvent& event, std::uint32_t step) {
  const bool resumes = std::exchange(last_source_, source) != source;
  if (!sources_[source]->has_journal) return;
  std::vector<SourceEvent>& events = round_->events[sources_[source]->index];
  if (resumes)
    events.push_back({SourceEvent::Kind::resumed, 0, static_cast<std::int64_t>(steps_so_far_ + step)});
  events.push_back(event);
  has_events_ = true;
}

ChunkInRound& RoundBuilder::keep(const std::shared_ptr<DecodedChunk>& chunk) {
  std::vector<ChunkInRound>& kept = round_->chunks;
  if (chunk->index_in_round >= kept.size() || kept[chunk->index_in_round].chunk.get() != chunk->chunk.get()) {
    chunk->index_in_round = kept.size();
    kept.push_back({{chunk, chunk->chunk.get()}});
  }
  return kept[chunk->index_in_round];
}

/// Returns a source's watermarks in the round, after filling in the steps that other sources have taken
/// since.
std::vector<Timestamp>& RoundBuilder::watermarks_up_to_date(std::size_t source) {
  std::vector<Timestamp>& watermarks = round_->watermarks[sources_[source]->outputs.front().watermark];
  watermarks.resize(round_->clocks.size(), Timestamp{watermarks.back()});
  return watermarks;
}

}  // namespace tidemark::detail
