#include "time/split_merge.hpp"

#include "tidemark/error.hpp"

namespace tidemark::detail {
namespace {

void require(bool condition) {
  if (!condition) throw Error("the replay has an event that no run can have had; its recording is damaged");
}

}  // namespace

void SplitMerge::add_source(const TimeRules& rules) {
  sources_.push_back({rules});
  if (rules.own_clock) clock_ = Timestamp{};
}

std::size_t SplitMerge::add_fetcher(std::size_t source) {
  fetchers_.push_back({source, static_cast<std::uint32_t>(watermark(source).all_splits())});
  bring_back(fetchers_.size() - 1);
  return fetchers_.size() - 1;
}

bool SplitMerge::apply(std::size_t fetcher, const SourceEvent& event) {
  using Kind = SourceEvent::Kind;
  SourceWatermark& source = sources_[source_of(fetcher)].watermark;
  const bool names_a_split = event.kind >= Kind::peeked && event.kind <= Kind::ended;
  const Duration amount{event.amount};
  require((!names_a_split || event.split < source.all_splits()) && amount >= -max_duration &&
          amount <= max_duration);
  switch (event.kind) {
    case Kind::opened: source.add_split(); return false;
    case Kind::peeked:
    case Kind::items: fetchers_[fetcher].split = event.split; return false;
    case Kind::idle:
    case Kind::active: source.set_idle(event.split, event.kind == Kind::idle); return true;
    case Kind::ended: source.end_split(event.split); return source.open_splits() > 0;
    case Kind::clock: clock_ = std::max(clock_, Timestamp{amount}); return true;
    case Kind::gain: source.gain(amount); return true;
    case Kind::interrupted: return false;
    case Kind::resumed: break;
  }
  fetchers_[fetcher].rank = Timestamp{amount};
  bring_back(fetcher);
  return false;
}

void SplitMerge::place_at(std::size_t fetcher, const Entry& first) {
  Cursor cursor = open_cursor(fetcher);
  cursor.take(first);
  store(cursor, first);
  sources_[source_of(fetcher)].watermark.advance();
}

std::optional<std::size_t> SplitMerge::choose() const {
  const auto [rank, fetcher] = ranks_.least();
  return rank == Timestamp::max() ? std::nullopt : std::optional{fetcher};
}

SplitMerge::Cursor SplitMerge::open_cursor(std::size_t fetcher) const {
  const auto& [source, split, rank] = fetchers_[fetcher];
  const SourceWatermark& watermarks = watermark(source);
  require(split < watermarks.all_splits() && watermarks.is_active(split));
  Cursor cursor;
  cursor.fetcher_ = fetcher;
  cursor.rules_ = rules(source);
  cursor.next_best_ = ranks_.least_without(fetcher);
  cursor.recorded_rank_ = rank;
  cursor.own_ = watermarks.of(split);
  cursor.siblings_ = watermarks.least_but(split);
  cursor.reached_ = watermarks.get();
  cursor.clock_ = clock_;
  return cursor;
}

void SplitMerge::close_cursor(const Cursor& cursor, const std::optional<Entry>& next) {
  store(cursor, next);
  if (cursor.has_taken_) sources_[source_of(cursor.fetcher_)].watermark.advance();
  clock_ = cursor.clock();
}

bool SplitMerge::can_merge_in_bulk(std::size_t fetcher) const {
  const auto& [source, split, rank] = fetchers_[fetcher];
  return !rules(source).replays && !rules(source).ordered_by_arrival && watermark(source).is_active(split) &&
         rank == watermark(source).of(split);
}

void SplitMerge::begin_bulk(BulkMerge& bulk, std::size_t source, Timestamp highest) const {
  bulk.begin(rules(source), watermark(source).get(), clock_, highest);
}

void SplitMerge::enter(BulkMerge& bulk, std::size_t fetcher, const BulkMerge::Records& records) {
  SourceWatermark& source = sources_[source_of(fetcher)].watermark;
  set_aside(fetcher);
  source.leave_out(split_of(fetcher));
  bulk.enter({fetcher, records, fetchers_[fetcher].rank}, ranks_.least(), source.least());
}

void SplitMerge::end_bulk(const BulkMerge& bulk) {
  SourceWatermark& source = sources_[source_of(bulk.inputs().front().fetcher)].watermark;
  for (const BulkMerge::MergeInput& input : bulk.inputs()) {
    source.set(split_of(input.fetcher), input.watermark);
    resume_rank(input.fetcher, input.watermark);
  }
  source.advance();
  clock_ = bulk.clocks().back();
}

void SplitMerge::store(const Cursor& cursor, const std::optional<Entry>& next) {
  FetcherPlace& fetcher = fetchers_[cursor.fetcher_];
  sources_[fetcher.source].watermark.set(fetcher.split, cursor.own_);
  fetcher.rank = cursor.rank(next);
  bring_back(cursor.fetcher_);
}

}  // namespace tidemark::detail
