#pragma once

#include <boost/describe/class.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "parts/destination.hpp"
#include "parts/part_file.hpp"

namespace tidemark::sinks {

/// The part that a folder's next rows go to.
struct OpenPart {
  ChunkChain rows;
  std::uint64_t size = 0;  ///< Before compression.
  std::string unlogged;    ///< Its last rows. None at a checkpoint.
};
BOOST_DESCRIBE_STRUCT(OpenPart, (), (rows, size))

/// How far an output in parts has come, as a checkpoint keeps it.
struct SavedParts {
  std::string path;  ///< As it was given, so that a job's directory can move.
  std::string absolute_path;
  Destination::Kind kind = Destination::Kind::folder;
  std::string partitions;
  PartFormat format;

  bool has_begun = false;  ///< Something has been committed.
  std::uint64_t last_number = 0;
  std::uint64_t staging_files = 0;  ///< So far. No number is used twice, as a checkpoint may still name it.

  std::map<std::string, OpenPart> open;     ///< By folder.
  Timestamp period_end = Timestamp::max();  ///< When those are sealed, by the system's clock.

  std::map<std::string, Timestamp> unmarked;  ///< Folders, and the watermark at which each is complete.
  Timestamp watermark = min_time;

  /// What the checkpoint's commit publishes, in this order: parts, the markers of folders, and the root's.
  std::vector<std::vector<StagedFile>> staged;
};
BOOST_DESCRIBE_STRUCT(SavedParts, (),
                      (path, absolute_path, kind, partitions, format, has_begun, last_number, staging_files,
                       open, period_end, unmarked, watermark, staged))

/// A part that has all its rows, and is still to be made a file.
struct SealedPart {
  StagedFile file;
  ChunkChain rows;
  std::shared_ptr<const PartFormat> format;  ///< Null for that of the checkpoint.
};

/// The part of a row log that a checkpoint is concerned with.
struct LogSpan {
  std::uint64_t needed_from;  ///< By the parts that stay open.
  std::uint64_t synced_to;
  std::uint64_t end;
};

/// What a checkpoint adds to an output.
struct NewParts {
  std::vector<SealedPart> sealed;
  std::vector<std::string> unmarks;              ///< The folders whose markers must go before those appear.
  std::function<void(const fs::path&)> inspect;  ///< If set, it is shown the staging file of the last.
};

/// What the last checkpoint has of an output in parts. Nothing if the sink is new, or was of another kind.
[[nodiscard]] std::optional<SavedParts> saved_parts_in(const Recovery& recovery);

/// Throws `StateMismatch`, for a job that has changed so that it would never write these rows.
[[noreturn]] void refuse_to_leave_parts(const Recovery& recovery, const SavedParts& saved);

/// Makes files of the `parts`, and empty ones for the rest of `saved.staged`, and commits them. The
/// destination and the log must outlive it.
[[nodiscard]] std::unique_ptr<Transaction> parts_transaction(const Destination& destination,
                                                             const RowLog& log, LogSpan span,
                                                             SavedParts saved, NewParts parts);

}  // namespace tidemark::sinks
