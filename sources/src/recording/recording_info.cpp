#include "recording/recording_info.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "recording/runs.hpp"
#include "recording/segment.hpp"
#include "tidemark/io/detail/advice.hpp"

namespace tidemark {
namespace sources::recording {

using io::detail::advice;

namespace {

namespace fs = std::filesystem;

/// The numbers of the segments in a directory, or of the one that the path names.
std::set<std::uint64_t> segment_numbers(const std::string& path, std::error_code& error) {
  std::set<std::uint64_t> numbers;
  const auto consider = [&](const fs::path& file) {
    if (const auto number = segment_number(file)) numbers.insert(*number);
  };
  if (fs::is_regular_file(path, error)) {
    consider(path);
  } else {
    for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) consider(entry.path());
  }
  return numbers;
}

/// A segment's first entry, or nothing if the segment was cut short within it.
std::optional<Start> read_start(const std::string& segment) {
  std::string block;
  if (!SegmentReader(segment).read_block(block)) return std::nullopt;
  EntryReader entries(segment);
  entries.set_bytes(block);
  return entries.start();
}

/// Runs are not played in turn, since one that follows a crash repeats records of the one before.
std::optional<std::string> only_run_in(const std::string& directory) {
  const std::vector<Run> runs = runs_in(directory);
  if (runs.size() > 1) {
    throw InvalidPipeline(fmt::format("{} holds the recordings of {} runs; give one, such as the last, {}",
                                      directory, runs.size(), runs.back().path));
  }
  return runs.empty() ? std::nullopt : std::optional{runs.front().path};
}

}  // namespace

std::int64_t size_of(const RecordingInfo& info) {
  std::int64_t total = 0;
  for (std::uint64_t segment = info.first.segment; total == 0 || !info.one_segment; ++segment) {
    std::error_code missing;
    const std::uintmax_t size = std::filesystem::file_size(segment_path(info.directory, segment), missing);
    if (missing) break;
    total += static_cast<std::int64_t>(size);
  }
  return total;
}

void refuse_missing(const std::string& directory, std::uint64_t segment) {
  throw Error(
      fmt::format("{} is missing from its recording; restore it, or replay the other segments one at a time",
                  segment_path(directory, segment)));
}

RecordingInfo read_recording_info(const std::string& given) {
  const std::string path = only_run_in(given).value_or(given);
  std::error_code error;
  const std::set<std::uint64_t> numbers = segment_numbers(path, error);
  if (numbers.empty()) {
    throw InvalidPipeline(advice("there is no recording at {}{}; give the directory that --record wrote",
                                 path, error ? " (" + error.message() + ")" : ""));
  }
  RecordingInfo info{.path = given, .one_segment = fs::is_regular_file(path, error)};
  info.directory = info.one_segment ? fs::path(path).parent_path().native() : path;

  const std::uint64_t first = *numbers.begin();
  const std::uint64_t last = *numbers.rbegin();
  std::uint64_t oldest_kept = first;
  for (std::uint64_t number = first; number <= last; ++number) {
    if (!numbers.contains(number)) refuse_missing(info.directory, number);
    const std::string segment = segment_path(info.directory, number);
    const std::optional<Start> start = read_start(segment);
    if (!start && number == last && number > first) break;
    if (!start) refuse_damaged(segment, "it is cut short before its first whole block");
    if (number == first) info.first = *start;
    if (start->segment != number)
      refuse_damaged(segment, fmt::format("it was written as segment {}", start->segment));
    if (start->id != info.first.id) {
      throw Error(fmt::format("{} and {} are from two recordings; give each recording its own directory",
                              segment_path(info.directory, first), segment));
    }
    oldest_kept = start->oldest_kept;
  }
  if (oldest_kept < first && !info.one_segment) refuse_missing(info.directory, oldest_kept);
  return info;
}

}  // namespace sources::recording

bool is_recording(const std::string& path) {
  std::error_code ignored;
  return !sources::recording::segment_numbers(path, ignored).empty() ||
         !sources::recording::runs_in(path).empty();
}

RecordedSource recorded_source(const std::string& path) {
  return sources::recording::read_recording_info(path).first.source;
}

}  // namespace tidemark
