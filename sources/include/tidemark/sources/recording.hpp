#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/io/format.hpp"
#include "tidemark/io/mapping.hpp"
#include "tidemark/io/message.hpp"
#include "tidemark/journal.hpp"
#include "tidemark/source.hpp"
#include "tidemark/sources/detail/replay_source.hpp"

namespace tidemark {

/// What a recording tells of the source that it was taken from.
struct RecordedSource {
  enum class Kind : std::uint8_t {
    files,    ///< Files or standard input, followed or not.
    messages  ///< Kafka, or any source whose chunks are `MessageChunk`s.
  };

  Kind kind = Kind::files;
  SourceTraits traits;   ///< The source's own `traits()`.
  FormatOptions format;  ///< As the source was given them; `Format::avro` for any messages with schemas.

  /// It was read with `ReadOptions::incremental`, which a replay needs too for the same results.
  bool incremental = false;
};

struct RecordOptions {
  /// Segments are deleted once all that they hold was written this long ago. By default all are kept.
  std::optional<Duration> keep;

  /// A segment that has reached this many bytes is followed by a new one.
  std::size_t segment_size = std::size_t{64} << 20U;
};

/// For `Input::record`: writes a source's raw records, arrival times, ticks and idleness to the directory
/// `path`, which the run creates. If the run fails, what it had read stays there.
///
///     auto source = follow<Click>("clicks.jsonl");
///     auto journal = recorder("clicks.rec", {.traits = source->traits()}, {.keep = 24h});
///     pipeline.read(std::move(source), event_time(&Click::timestamp)).record(std::move(journal));
///
/// Throws `InvalidPipeline` if anything but an empty directory is at `path`, or the options are wrong.
[[nodiscard]] std::unique_ptr<Journal> recorder(std::string path, RecordedSource source,
                                                const RecordOptions& options = {});

/// Whether `path` is a recording's directory or one of its segments, sound or not. It reads no file.
[[nodiscard]] bool is_recording(const std::string& path);

/// Throws `InvalidPipeline` if there is no recording at `path`, and `Error` if a segment is missing, starts
/// with damage, or is of a newer version.
[[nodiscard]] RecordedSource recorded_source(const std::string& path);

struct ReplayOptions {
  /// The recorded format, separator, pattern and schema serve unless one of them is given here; so does the
  /// recorded encoding.
  FormatOptions format;

  /// For messages, in place of `format`. A recording does not store it.
  PayloadFormat payload_format;
};

/// Reads `fields` from a recording, a row a record, with the times, places and defaults that the recorded
/// source gave. The job that was recorded gets the same panes again; any other job gets the same records in
/// the same order. `RunOptions::speed` paces it.
///
/// Throws as `recorded_source` does. The run throws `Error` if it comes to damage. A recording that was cut
/// short plays up to its last whole block, with a notice.
[[nodiscard]] std::unique_ptr<Source<Row>> row_recording(const std::string& path,
                                                         const std::vector<Field>& fields,
                                                         const ReplayOptions& options = {});

namespace sources::detail {

[[nodiscard]] std::unique_ptr<BlockSource> replay_blocks(const std::string& path,
                                                         const std::vector<Field>& fields,
                                                         const ReplayOptions& options);

}  // namespace sources::detail

/// As `row_recording`, but each record becomes a described struct, whose members name the fields.
template <detail::Described T>
[[nodiscard]] std::unique_ptr<Source<T>> recording(const std::string& path, const ReplayOptions& options = {},
                                                   const Mapping& mapping = {}) {
  StructReader<T> reader(mapping);
  auto blocks = sources::detail::replay_blocks(path, reader.fields(), options);
  return sources::detail::replay_source<T>(std::move(blocks),
                                           sources::detail::FillStruct<T>{std::move(reader)});
}

}  // namespace tidemark
