#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tidemark/source_event.hpp"
#include "tidemark/sources/recording.hpp"

// What a segment's blocks hold: see docs/recordings.md.

namespace tidemark::sources::recording {

/// A segment's first entry, and all of its first block.
struct Start {
  std::uint64_t id = 0;  ///< Random, and the same in all segments of a recording.
  std::uint64_t segment = 0;
  std::uint64_t oldest_kept = 0;
  Timestamp began;
  RecordedSource source;
  bool from_checkpoint = false;     ///< The run began with state that the recording lacks.
  bool notes_interruption = false;  ///< Its writer tells an interruption from a drain, as 0.1.0 did not.
};

enum class SegmentMark : std::uint8_t {
  restated,   ///< The entries up to here only repeat what earlier segments left in force.
  continued,  ///< The last entry of a segment that has a successor.
  finished    ///< The last entry of a run that succeeded.
};

/// A file and its preamble, or a topic and one of its partitions.
template <class Text>
struct BasicRecordOrigin {
  Text name;
  Text preamble;
  std::int32_t partition = 0;
};

using RecordOrigin = BasicRecordOrigin<std::string>;
using RecordOriginView = BasicRecordOrigin<std::string_view>;

/// A message, or a file's record, which has only a line number and a payload.
template <class Text>
struct BasicRecord {
  std::int64_t number = 0;
  std::optional<Text> key;
  std::optional<Text> payload;
  std::optional<Timestamp> time;
  std::optional<Timestamp> arrival;
  Text headers;  ///< As `MessageHeaders::bytes` gives them.
};

using Record = BasicRecord<std::string>;
using RecordView = BasicRecord<std::string_view>;

/// A split's numbers and times are stored as differences from these, its last in the segment.
struct DeltaBase {
  std::int64_t number = 0;
  std::int64_t time = 0;
};

/// Encodes the entries of one segment.
class EntryWriter {
 public:
  void add(const Start& start);
  void add(SegmentMark mark);

  /// An event without items.
  void add(const SourceEvent& event);

  /// Adds one item of a `peeked` or an `items` event.
  void add(const SourceEvent& event, const RecordOriginView& origin, const RecordView& record);

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  void clear_bytes() { bytes_.clear(); }

 private:
  struct Split {
    std::optional<RecordOrigin> origin;
    DeltaBase delta_base;
  };

  void put_byte(std::uint8_t byte) { bytes_ += static_cast<char>(byte); }
  void put_unsigned(std::uint64_t number);
  void put_signed(std::int64_t number, std::int64_t base = 0);
  void put_text(std::string_view text);

  std::string bytes_;
  std::vector<Split> splits_;
};

/// A record with the event that it is an item of. Its origin lasts as long as someone shares it.
struct RecordEntry {
  SourceEvent::Kind kind;
  std::uint32_t split;
  const std::shared_ptr<const RecordOrigin>& origin;
  RecordView record;
  bool stray = false;
};

using SegmentEntry = std::variant<RecordEntry, SourceEvent, SegmentMark>;

/// Decodes the entries of one segment. Throws `Error` for bytes that no `EntryWriter` gives.
class EntryReader {
 public:
  explicit EntryReader(std::string segment) : segment_(std::move(segment)) {}

  /// Gives it whole blocks, which must outlive the entries that it reads from them.
  void set_bytes(std::string_view bytes) { rest_ = bytes; }
  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  [[nodiscard]] Start start();

  /// Valid until the next call.
  [[nodiscard]] SegmentEntry next();

 private:
  struct Split {
    std::shared_ptr<const RecordOrigin> origin;
    DeltaBase delta_base;
  };

  void read_origin();
  [[nodiscard]] RecordEntry read_record(SourceEvent::Kind kind);
  [[nodiscard]] SourceEvent read_event(SourceEvent::Kind kind);

  std::string_view get_bytes(std::uint64_t count);
  std::uint8_t get_byte() { return get_bytes(1).front(); }
  std::uint64_t get_unsigned();
  std::int64_t get_signed(std::int64_t base = 0);
  std::string_view get_text() { return get_bytes(get_unsigned()); }
  std::uint32_t get_split();
  void require(bool condition, std::string_view fault) const;

  std::string segment_;
  std::string_view rest_;
  std::vector<Split> splits_;
};

}  // namespace tidemark::sources::recording
