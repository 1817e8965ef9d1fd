#pragma once

#include <boost/describe/class.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/serialization.hpp"
#include "graph/node.hpp"
#include "storage/store.hpp"
#include "tidemark/codec.hpp"
#include "tidemark/detail/revisable.hpp"
#include "tidemark/source.hpp"
#include "tidemark/summary.hpp"
#include "time/clock_history.hpp"
#include "time/stage_progress.hpp"

// The stored form of a checkpoint, all but its keys. These structs are that format: a change to a member
// needs a new format version and a migration.

namespace tidemark::detail {

struct SavedSplit {
  bool has_position = false;
  std::int64_t offset = 0;
  std::int64_t count = 0;
  std::string bookmark;
  Timestamp watermark = min_time;
  Timestamp rank = min_time;  ///< The split's rank in the merge.
  bool idle = false;          ///< Only a replay restores this.
  bool ended = false;
  /// This is stored after the rest of the source's record, where 0.1.0 has nothing.
  ClockHistory clocks;
};
BOOST_DESCRIBE_STRUCT(SavedSplit, (), (has_position, offset, count, bookmark, watermark, rank, idle, ended))

/// Where a replay stands among the splits that it plays.
struct SavedReplay {
  std::vector<SavedSplit> splits;
  std::uint32_t current = 0;
};
BOOST_DESCRIBE_STRUCT(SavedReplay, (), (splits, current))

/// The record of a source.
struct SavedSource {
  bool finished = false;
  Timestamp watermark = min_time;
  std::string own;
  std::map<std::string, SavedSplit> splits;
  std::optional<SavedReplay> replay;
};
BOOST_DESCRIBE_STRUCT(SavedSource, (), (finished, watermark, own, splits, replay))

struct SavedStep {
  Role role = Role::stateless;
  Definition definition;
  std::vector<std::uint64_t> counts;
  bool has_record = false;  ///< Records are stored apart, so that one that stays the same is written once.
  std::uint64_t keys = 0;
  std::uint64_t bytes = 0;
  std::string
      /// The revisions of a `Revisable` are stored after the rest of the manifest, where 0.1.0 has nothing.
      revisions;
};
BOOST_DESCRIBE_STRUCT(SavedStep, (), (role, definition, counts, has_record, keys, bytes))

struct SavedLeap {
  std::string split;
  std::string unit;
  std::int64_t number = 0;
  Timestamp from;
  Timestamp to;
};
BOOST_DESCRIBE_STRUCT(SavedLeap, (), (split, unit, number, from, to))

struct Manifest {
  std::string job_id;
  std::uint64_t number = 0;
  Timestamp taken_at;
  bool committed = true;  ///< All sinks are known to have committed this checkpoint.
  bool finished = false;
  Timestamp clock = min_time;
  std::uint64_t steps_taken = 0;
  std::vector<std::uint64_t> counts;
  std::optional<SavedLeap> leap;
  std::vector<std::string> order;  ///< The names of the steps, in order.
  std::map<std::string, SavedStep> steps;
  std::map<std::string, std::string> remembered;
};
BOOST_DESCRIBE_STRUCT(Manifest, (),
                      (job_id, number, taken_at, committed, finished, clock, steps_taken, counts, leap, order,
                       steps, remembered))

/// What a job must remember even of state that is gone. It is stored apart, as 0.1.0 had none.
struct History {
  /// The progress of the stages that have not been flushed.
  std::map<std::string, StageProgress> stages;
  std::map<std::string, std::uint64_t> resets;  ///< The requests that have acted, and at which checkpoint.
};
BOOST_DESCRIBE_STRUCT(History, (), (stages, resets))

/// The store's keys: the manifest's, the history's, that of a step's record, and the start of those of its
/// segments.
inline constexpr const char* manifest_key = "m";
inline constexpr const char* history_key = "h";
[[nodiscard]] std::string record_key(const std::string& step);
[[nodiscard]] std::string segments_prefix(const std::string& step);

// These two append what release 0.1.0 did not store, and read it only if it is there.
template <>
[[nodiscard]] std::string to_bytes(const SavedSource& value);
template <>
[[nodiscard]] SavedSource from_bytes(std::string_view bytes);
template <>
[[nodiscard]] std::string to_bytes(const Manifest& value);
template <>
[[nodiscard]] Manifest from_bytes(std::string_view bytes);

[[nodiscard]] std::optional<Manifest> read_manifest(const Store& store);
[[nodiscard]] History read_history(const Store& store);

/// Reads the record of a step that `has_record`.
[[nodiscard]] std::string read_record(const Store& store, const std::string& step);
[[nodiscard]] SavedSource read_source(const Store& store, const std::string& step);

/// Puts a summary's counts into the manifest, which must already have its steps.
void store_summary(const RunSummary& summary, Manifest& manifest);
[[nodiscard]] RunSummary summary_in(const Manifest& manifest);

}  // namespace tidemark::detail
