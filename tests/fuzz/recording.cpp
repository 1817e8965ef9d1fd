#include "tidemark/sources/recording.hpp"

#include "fuzz/target.hpp"
#include "recording/entries.hpp"
#include "recording/segment.hpp"
#include "tidemark/pipeline.hpp"

namespace tidemark::fuzz {
namespace {

using namespace sources::recording;
using namespace std::chrono_literals;
using Kind = SourceEvent::Kind;

/// No mutation would pass a segment's checksums, so entries are given sound ones. The first byte is the size
/// of the first block.
void write_entries(const std::string& path, std::string_view input) {
  std::filesystem::remove(path);
  SegmentWriter writer(path);
  const std::string_view start = input.substr(1, static_cast<std::uint8_t>(input.front()));
  writer.write_block(start);
  writer.write_block(input.substr(1 + start.size()), true);
}

/// A segment, or the entries for one.
bool run_recording(std::string_view input) {
  const std::string path = scratch_file("00000001.tmrec", input);
  if (!input.empty() && !input.starts_with('\x89')) write_entries(path, input);
  return accepts([&] {
    Pipeline pipeline;
    pipeline.read(row_recording(path, {{"user"}})).for_each([](const Row&) {});
    pipeline.run({.threads = 1, .batch_size = 16});
  });
}

std::string entries_of(const RecordedSource& source, const RecordOriginView& origin,
                       const RecordView& record) {
  EntryWriter writer;
  writer.add(Start{.id = 1, .segment = 1, .oldest_kept = 1, .source = source});
  const auto start_size = static_cast<char>(writer.bytes().size());
  writer.add(sources::recording::SegmentMark::restated);
  for (const std::uint32_t split : {0, 1}) writer.add({Kind::opened, split});
  for (const Kind kind : {Kind::peeked, Kind::items, Kind::items}) writer.add({kind, 0}, origin, record);
  for (const Kind kind : {Kind::idle, Kind::active}) writer.add({kind, 1});
  for (const Kind kind : {Kind::clock, Kind::gain, Kind::resumed}) writer.add({kind, 0, 20});
  for (const std::uint32_t split : {0, 1}) writer.add({Kind::ended, split});
  writer.add(sources::recording::SegmentMark::finished);
  return start_size + std::string(writer.bytes());
}

Inputs recording_seeds() {
  const RecordedSource topic{.kind = RecordedSource::Kind::messages,
                             .traits = {.event_times = true, .endless = true, .watermark_delay = 1s}};
  Inputs seeds = project_files("tests/recording/version-1-files.rec", ".tmrec");
  seeds.push_back(
      entries_of({.format = {.separator = ';'}}, {"in.csv", "user;b\n"}, {.number = 2, .payload = "1;2"}));
  seeds.push_back(entries_of(topic, {"topic"}, {7, "key", R"({"user":1})", Timestamp{5ms}, Timestamp{6ms}}));
  return seeds;
}

}  // namespace

constexpr Harness harness::recording{run_recording, recording_seeds};

}  // namespace tidemark::fuzz
