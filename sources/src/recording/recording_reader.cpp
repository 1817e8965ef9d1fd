#include "recording/recording_reader.hpp"

#include <filesystem>

namespace tidemark::sources::recording {

using io::detail::file_record_padding;

namespace {

/// A slow stream has a block for each record, so several are taken at once.
constexpr std::size_t load_size = std::size_t{256} << 10U;

}  // namespace

RecordingReader::RecordingReader(const RecordingInfo& info)
    : info_(info),
      number_(info.first.segment),
      segment_(std::make_unique<Segment>(segment_path(info.directory, number_))) {}

bool RecordingReader::load() {
  while (segment_->entries.at_end()) {
    if (!load_from_segment() && !move_to_next_segment()) return false;
  }
  return true;
}

std::optional<SegmentEntry> RecordingReader::next() {
  while (!segment_->entries.at_end()) {
    const bool restating = !segment_->last_mark;
    if (!restating) refuse_if_cut();
    const SegmentEntry entry = segment_->entries.next();
    if (const SegmentMark* mark = std::get_if<SegmentMark>(&entry)) {
      segment_->last_mark = *mark;
    } else if (!restating || number_ == info_.first.segment) {
      return entry;
    }
  }
  return std::nullopt;
}

bool RecordingReader::load_from_segment() {
  bytes_ = std::make_shared<std::string>();
  bytes_->reserve(2 * load_size);
  for (bool more = true; more && bytes_->size() < load_size;) more = segment_->blocks.read_block(*bytes_);
  const std::size_t size = bytes_->size();
  if (size == 0) return false;
  bytes_->append(file_record_padding, '\0');
  segment_->entries.set_bytes({bytes_->data(), size});
  // The segment's first entry is passed over, since the `RecordingInfo` has read it.
  if (!std::exchange(segment_->started, true)) static_cast<void>(segment_->entries.start());
  return true;
}

bool RecordingReader::move_to_next_segment() {
  const std::optional<SegmentMark> mark = segment_->last_mark;
  const std::string next = segment_path(info_.directory, number_ + 1);
  std::error_code ignored;
  const bool has_next =
      !info_.one_segment && mark != SegmentMark::finished && std::filesystem::exists(next, ignored);
  if (has_next) refuse_if_cut();
  if (mark != SegmentMark::continued && mark != SegmentMark::finished && !cut_short_in_)
    cut_short_in_ = segment_->blocks.path();
  if (!has_next) {
    if (mark == SegmentMark::continued && !info_.one_segment) refuse_missing(info_.directory, number_ + 1);
    return false;
  }
  earlier_bytes_ = bytes_read();
  segment_ = std::make_unique<Segment>(next);
  ++number_;
  return true;
}

/// A segment is begun before the last is closed, so a crash can leave one more. But that holds nothing new.
void RecordingReader::refuse_if_cut() const {
  if (cut_short_in_) refuse_damaged(*cut_short_in_, "it is cut short, though the recording goes on after it");
}

}  // namespace tidemark::sources::recording
