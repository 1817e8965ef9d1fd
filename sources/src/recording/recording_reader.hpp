#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "recording/entries.hpp"
#include "recording/recording_info.hpp"
#include "recording/segment.hpp"

namespace tidemark::sources::recording {

/// Goes through a recording's records and events in order, from segment to segment. Throws `Error` where
/// one is damaged or missing.
class RecordingReader {
 public:
  /// The `RecordingInfo` must outlive it.
  explicit RecordingReader(const RecordingInfo& info);

  /// Reads on if the entries in hand are used up. Returns false at the end of the recording.
  bool load();

  /// The next entry in hand that is no mark, if there is one. Valid until the next call.
  [[nodiscard]] std::optional<SegmentEntry> next();

  /// What the records in hand are views of, with `file_record_padding` more.
  [[nodiscard]] std::shared_ptr<const std::string> bytes() const { return bytes_; }

  /// About how many of the segments' bytes have been read.
  [[nodiscard]] std::size_t bytes_read() const { return earlier_bytes_ + segment_->blocks.offset(); }

  /// At the end: the segment in which the recording breaks off, unless it is whole.
  [[nodiscard]] const std::optional<std::string>& cut_short_in() const { return cut_short_in_; }

  /// At the end: whether it is that of a run that succeeded.
  [[nodiscard]] bool has_finished() const { return segment_->last_mark == SegmentMark::finished; }

 private:
  /// What is known of the segment in hand.
  struct Segment {
    explicit Segment(const std::string& path) : blocks(path), entries(path) {}

    SegmentReader blocks;
    EntryReader entries;
    bool started = false;
    std::optional<SegmentMark> last_mark;
  };

  bool load_from_segment();
  bool move_to_next_segment();
  void refuse_if_cut() const;

  const RecordingInfo& info_;
  std::uint64_t number_;
  std::size_t earlier_bytes_ = 0;
  std::unique_ptr<Segment> segment_;
  std::shared_ptr<std::string> bytes_;
  std::optional<std::string> cut_short_in_;
};

}  // namespace tidemark::sources::recording
