#pragma once

#include <cstdint>
#include <string>

#include "recording/entries.hpp"

namespace tidemark::sources::recording {

/// A recording whose segments are all there, and start soundly.
struct RecordingInfo {
  std::string path;  ///< As the user gave it.
  std::string directory;
  bool one_segment = false;  ///< `path` names a segment, which plays alone.
  Start first;

  /// Whether the job had read anything before the first record that is here.
  [[nodiscard]] bool begins_midway() const { return first.segment > 1 || first.from_checkpoint; }
};

/// Throws as `recorded_source` does.
[[nodiscard]] RecordingInfo read_recording_info(const std::string& given);

/// The bytes of the segments that it plays.
[[nodiscard]] std::int64_t size_of(const RecordingInfo& info);

[[noreturn]] void refuse_missing(const std::string& directory, std::uint64_t segment);

}  // namespace tidemark::sources::recording
