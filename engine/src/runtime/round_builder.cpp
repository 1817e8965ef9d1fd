#include "runtime/round_builder.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tidemark::detail {

void RoundBuilder::begin(Round& round) {
  round_ = &round;
  round.first_step = steps_so_far_;
  round.flushing = nullptr;
  round.clocks.assign(1, merge_.clock());
  for (std::size_t source = 0; source < sources_.size(); ++source) {
    round.lines[sources_[source]->outputs.front().line].assign(1, merge_.watermark(source));
  }
}

/// A source's line is filled in only when it is needed again.
std::vector<Timestamp>& RoundBuilder::line_up_to_date(std::size_t source) {
  std::vector<Timestamp>& line = round_->lines[sources_[source]->outputs.front().line];
  line.resize(round_->clocks.size(), Timestamp{line.back()});
  return line;
}

void RoundBuilder::take(std::size_t split, const std::shared_ptr<DecodedChunk>& chunk) {
  Round& round = *round_;
  const SourceNode& source = *sources_[merge_.source_of(split)];
  std::vector<Timestamp>& line = line_up_to_date(merge_.source_of(split));
  Batch& batch = round.batches[source.outputs.front().batch];
  StepSummary& counts = round.counts[source.index];
  const std::size_t first_item = chunk->next_item;
  const std::size_t earlier_elements = batch.size();
  const bool stops_at_bad = source.stops_at_bad();

  SplitMerge::Turn turn = merge_.begin_turn(split);
  Envelope envelope;
  std::uint32_t item = round.ledger.size();
  std::uint32_t steps = round.steps();
  const Entry* const entries = chunk->entries.list.data();
  const Entry* const end = entries + chunk->entries.list.size();
  const Entry* entry = entries + first_item;
  const Entry* leaper = nullptr;
  Window leap;
  bool stopped = false;
  for (; entry != end && (entry->bundled || (steps < max_steps_ && turn.admits(*entry))); ++entry, ++item) {
    stopped = entry->kind == Entry::Kind::bad && stops_at_bad;
    if (stopped) break;
    const Timestamp before = turn.split_watermark();
    turn.take(*entry);
    if (entry->bundled) {
      round.clocks.back() = turn.clock();
      line.back() = turn.source_watermark();
    } else {
      envelope.moment = {steps, Phase::record};
      envelope.bundle = steps++;
      round.clocks.push_back(turn.clock());
      line.push_back(turn.source_watermark());
    }

    if (entry->kind == Entry::Kind::record) {
      Envelope& added = batch.envelopes.emplace_back(envelope);
      added.time = entry->time;
      added.item = item & Envelope::no_item;
    } else if (entry->kind == Entry::Kind::filtered) {
      ++counts.filtered;
    } else {
      chunk->next_item = entry - entries;
      if (entry->kind == Entry::Kind::bad) take_bad(source, *chunk, envelope);
      continue;
    }
    if (turn.split_watermark() - before > largest_leap_ && before != min_time) {
      leap = {before, turn.split_watermark()};
      largest_leap_ = leap.end - leap.start;
      leaper = entry;
    }
  }
  chunk->next_item = entry - entries;
  merge_.end_turn(turn, chunk->next());

  const std::size_t elements = batch.size() - earlier_elements;
  batch.values->move_from(*chunk->values, chunk->next_value, elements);
  chunk->next_value += elements;
  counts.accepted += elements;
  round.ledger.add(*chunk->chunk, first_item, chunk->next_item - first_item);
  if (std::ranges::find(round.chunks, chunk) == round.chunks.end()) round.chunks.push_back(chunk);
  if (leaper != nullptr) round.leap = {chunk->chunk->place(leaper - entries), leap.start, leap.end};
  if (stopped) {
    throw BadInput(fmt::format("{}: {}", to_string(chunk->chunk->place(chunk->next_item)),
                               chunk->entries.reasons[chunk->next_reason]));
  }
}

void RoundBuilder::take_bad(const SourceNode& source, DecodedChunk& chunk, Envelope envelope) {
  std::string& reason = chunk.entries.reasons[chunk.next_reason++];
  ++round_->counts[source.index].bad;
  if (!source.keeps_bad) return;
  Batch& bad = round_->batches[source.outputs[1].batch];
  values_of<BadRecord>(*bad.values)
      .push_back(
          {chunk.chunk->place(chunk.next_item), chunk.chunk->bytes(chunk.next_item), std::move(reason)});
  bad.envelopes.push_back(envelope);
}

void RoundBuilder::add_step(std::size_t source) {
  line_up_to_date(source).push_back(merge_.watermark(source));
  round_->clocks.push_back(merge_.clock());
}

void RoundBuilder::add_flush(const Node& stage) {
  round_->flushing = &stage;
  round_->clocks.push_back(merge_.clock());
}

void RoundBuilder::finish() {
  for (std::size_t source = 0; source < sources_.size(); ++source) {
    line_up_to_date(source);
    StepSummary& counts = round_->counts[sources_[source]->index];
    counts.in = counts.accepted + counts.filtered + counts.bad;
    round_->read += counts.in;
    round_->bad += counts.bad;
  }
  // A flush is part of the step that ends its sources.
  if (round_->flushing == nullptr) steps_so_far_ += round_->steps();
  round_ = nullptr;
}

}  // namespace tidemark::detail
