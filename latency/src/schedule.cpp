#include "schedule.hpp"

#include <utility>

namespace tidemark::latency {
namespace {

using detail::Entry;

void extend(Schedule& schedule, const detail::Entries& entries, const ChunkBase& chunk) {
  Timestamp clock = schedule.clocks.empty() ? min_time : schedule.clocks.back();
  auto event = entries.events.begin();
  bool peeking = false;
  for (std::size_t item = 0; item < entries.size(); ++item) {
    const Entry entry = entries[item];
    const bool is_event = entry.kind == Entry::Kind::event;
    // A record that is only peeked at moves no clock, and comes again when it is read.
    if (!std::exchange(peeking, is_event && event++->kind == SourceEvent::Kind::peeked)) {
      if (!entry.stray) clock = std::max(clock, entry.arrival == max_time ? entry.time : entry.arrival);
      schedule.records += is_event ? 0 : 1;
    }
    schedule.clocks.resize(chunk.position_after(item).count, clock);
  }
  schedule.cuts.push_back(schedule.clocks.size());
}

}  // namespace

Schedule schedule_of(Source<Row>& source, const ReadOptions<Row>& options) {
  constexpr std::size_t chunk_size = 65'536;
  Schedule schedule;
  const std::unique_ptr<Split<Row>> split = std::move(source.open([](std::string_view) {}).at(0));
  detail::ColumnOf<Row> rows;
  while (const auto chunk = split->poll({.max_records = chunk_size}).chunk) {
    detail::Entries entries;
    detail::decode_chunk(*chunk, options, rows, entries);
    extend(schedule, entries, *chunk);
    rows.clear();
  }
  return schedule;
}

}  // namespace tidemark::latency
