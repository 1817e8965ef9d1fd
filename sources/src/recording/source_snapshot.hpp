#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "recording/entries.hpp"

namespace tidemark::sources::recording {

/// What the events so far leave in force. Each segment restates it, so that a replay can begin there.
class SourceSnapshot {
 public:
  void note(const SourceEvent& event) {
    using enum SourceEvent::Kind;
    if (event.kind == opened) latest_.emplace_back();
    if (event.kind == clock) tick_ = event;
    if (event.kind == resumed) turn_ = event;
    if (event.kind == ended) latest_.at(event.split).reset();
    if (event.kind == active || event.kind == ended)
      std::erase_if(idle_, [&](const SourceEvent& earlier) { return earlier.split == event.split; });
    if (event.kind == idle) idle_.push_back(event);
    if (event.kind == ended) ended_.push_back(event);
  }

  void note(std::uint32_t split, const RecordOriginView& origin, const RecordView& record) {
    std::optional<Latest>& latest = latest_.at(split);
    copy(origin, record, latest ? *latest : latest.emplace());
  }

  /// Watermarks depend on the job, so each split is placed at its latest record instead.
  void restate(EntryWriter& entries) const {
    if (turn_) entries.add(*turn_);
    for (std::uint32_t split = 0; split < latest_.size(); ++split)
      entries.add({SourceEvent::Kind::opened, split});
    for (const SourceEvent& event : ended_) entries.add(event);
    for (std::uint32_t split = 0; const std::optional<Latest>& latest : latest_) {
      const SourceEvent peek{SourceEvent::Kind::peeked, split++};
      if (!latest) continue;
      const auto& [origin, record] = *latest;
      entries.add(peek, {origin.name, origin.preamble, origin.partition},
                  {record.number, record.key, record.payload, record.time, record.arrival, record.headers});
    }
    for (const SourceEvent& event : idle_) entries.add(event);
    if (tick_) entries.add(*tick_);
  }

 private:
  struct Latest {
    RecordOrigin origin;
    Record record;
  };

  /// Member by member, which uses the strings' memory again.
  static void copy(const RecordOriginView& origin, const RecordView& record, Latest& to) {
    to.origin.name = origin.name;
    to.origin.preamble = origin.preamble;
    to.origin.partition = origin.partition;
    to.record.number = record.number;
    to.record.key = record.key;
    to.record.payload = record.payload;
    to.record.time = record.time;
    to.record.arrival = record.arrival;
    to.record.headers = record.headers;
  }

  std::vector<std::optional<Latest>> latest_;  // For each split.
  std::vector<SourceEvent> ended_;
  std::vector<SourceEvent>
      idle_;  // In the order that they went idle: another could lift the watermark too far.
  std::optional<SourceEvent> tick_;
  std::optional<SourceEvent> turn_;
};

}  // namespace tidemark::sources::recording
