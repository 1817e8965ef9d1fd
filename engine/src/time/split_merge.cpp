#include "time/split_merge.hpp"

namespace tidemark::detail {

void SplitMerge::add_source(const TimeRules& rules) {
  sources_.push_back({rules});
  if (rules.own_clock) clock_ = Timestamp{};
}

void SplitMerge::add_split(std::size_t source) {
  SourceTime& owner = sources_[source];
  ++owner.open_splits;
  owner.split_watermarks.set(owner.all_splits, min_time);
  ranks_.set(splits_.size(), {min_time, splits_.size()});
  splits_.push_back({source, owner.all_splits++});
}

void SplitMerge::place_at(std::size_t split, const Entry& first) {
  Turn turn = begin_turn(split);
  turn.take(first);
  store(turn, &first);
}

std::optional<std::size_t> SplitMerge::choose() const {
  const auto [rank, split] = ranks_.least();
  return rank == Timestamp::max() ? std::nullopt : std::optional{split};
}

SplitMerge::Turn SplitMerge::begin_turn(std::size_t split) const {
  const SplitTime& own = splits_[split];
  const SourceTime& source = sources_[own.source];
  Turn turn;
  turn.split_ = split;
  turn.rules_ = source.rules;
  turn.rival_ = ranks_.least_without(split);
  turn.own_ = own.watermark;
  turn.siblings_ = source.split_watermarks.least_without(own.index_in_source);
  turn.reached_ = source.watermark;
  turn.clock_ = clock_;
  return turn;
}

void SplitMerge::end_turn(const Turn& turn, const Entry* next) {
  store(turn, next);
  sources_[source_of(turn.split_)].watermark = turn.source_watermark();
  clock_ = turn.clock();
}

void SplitMerge::store(const Turn& turn, const Entry* next) {
  SplitTime& split = splits_[turn.split_];
  split.watermark = turn.own_;
  sources_[split.source].split_watermarks.set(split.index_in_source, turn.own_);
  ranks_.set(turn.split_, turn.rank(next));
}

void SplitMerge::end_split(std::size_t split) {
  SourceTime& source = sources_[source_of(split)];
  ranks_.remove(split);
  source.split_watermarks.remove(splits_[split].index_in_source);
  if (--source.open_splits > 0)
    source.watermark = std::max(source.watermark, source.split_watermarks.least());
}

}  // namespace tidemark::detail
