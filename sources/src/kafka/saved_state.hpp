#pragma once

#include <boost/describe/class.hpp>

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kafka/client/cluster.hpp"
#include "tidemark/time.hpp"

// What a checkpoint keeps of a Kafka source beside its splits' positions. These are stored formats.

namespace tidemark::sources {

inline constexpr std::int64_t no_stop = std::numeric_limits<std::int64_t>::max();

/// Offsets that are known to have no message to read, only such things as transactions' markers.
struct Gap {
  std::int64_t begin = no_offset;
  std::int64_t end = no_offset;

  /// Where the next message can be, for a reader at `offset`.
  [[nodiscard]] std::int64_t skip(std::int64_t offset) const { return offset == begin ? end : offset; }
};
BOOST_DESCRIBE_STRUCT(Gap, (), (begin, end))

/// What a partition's start and stop came to when it was first read.
struct PartitionRange {
  std::int64_t start = 0;
  Timestamp start_time = min_time;  ///< Messages are passed over until one is not before this.
  std::int64_t stop = no_stop;
};
BOOST_DESCRIBE_STRUCT(PartitionRange, (), (start, start_time, stop))

struct SavedPartition {
  PartitionRange range;
  Gap gap;                       ///< So that retention may delete it without alarm.
  std::int64_t committable = 0;  ///< So that the group's offset does not go back to the start.
};
BOOST_DESCRIBE_STRUCT(SavedPartition, (), (range, gap, committable))

struct SavedRange {
  std::map<std::string, std::vector<SavedPartition>> topics;
  std::optional<Timestamp> stop_time;  ///< Only a fixed range has one: `max_time` if it stops at `latest`.
};
BOOST_DESCRIBE_STRUCT(SavedRange, (), (topics, stop_time))

/// A message that has been fetched. While a log has it, what came before it there is as it was.
struct Anchor {
  std::int64_t offset = no_offset;
  std::string bookmark;

  friend bool operator==(const Anchor&, const Anchor&) = default;
};
BOOST_DESCRIBE_STRUCT(Anchor, (), (offset, bookmark))

struct TopicAnchor {
  std::int32_t partition = 0;
  Anchor anchor;

  friend bool operator==(const TopicAnchor&, const TopicAnchor&) = default;
};
BOOST_DESCRIBE_STRUCT(TopicAnchor, (), (partition, anchor))

/// Follows the range from version 2 on. A split that has a position has its own anchor, as its bookmark.
struct SavedAnchors {
  std::map<std::string, TopicAnchor> of_topics;  ///< See `TopicVerifier`.
  std::map<std::string, Anchor> before_starts;   ///< By the partition's name.
};
BOOST_DESCRIBE_STRUCT(SavedAnchors, (), (of_topics, before_starts))

/// Follows the anchors from version 3 on, which only a source that has had patterns writes.
struct SavedMatching {
  std::vector<std::string> patterns;  ///< A topic that matches one, and is not in the range, is new.

  /// How often a topic of each name has been deleted. The splits of the next one have other names, so that
  /// they do not resume where those of the last one were.
  std::map<std::string, std::uint32_t> deletions;
};
BOOST_DESCRIBE_STRUCT(SavedMatching, (), (patterns, deletions))

struct SavedTopics {
  SavedRange range;
  SavedAnchors anchors;
  SavedMatching matching;
};
BOOST_DESCRIBE_STRUCT(SavedTopics, (), (range, anchors, matching))

}  // namespace tidemark::sources
