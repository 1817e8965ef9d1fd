#pragma once

#include <boost/describe/class.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tidemark/detail/entries.hpp"
#include "tidemark/error.hpp"
#include "tidemark/read_options.hpp"

// To write a source: a `Source` lists its `Split`s, a split cuts its input into `Chunk`s, one after another,
// and chunks decode into `Records` in parallel.

namespace tidemark {

/// Where a record stands in its input, in words for people.
struct Place {
  std::string split;  ///< The name of the split, such as a file's path.
  std::string unit;   ///< What `number` counts, such as `line`.
  std::int64_t number = 0;

  friend bool operator==(const Place&, const Place&) = default;
};
BOOST_DESCRIBE_STRUCT(Place, (), (split, unit, number))

/// Returns a text such as `clicks.jsonl, line 7`.
[[nodiscard]] std::string to_string(const Place& place);

/// A record that could not be used, whole.
struct BadRecord {
  Place place;
  std::string bytes;
  std::string reason;
  /// A message's headers, for `MessageHeaders` to read. They are not among its columns.
  std::string headers;
};
BOOST_DESCRIBE_STRUCT(BadRecord, (), (place, bytes, reason))

/// Where a split can resume. The default is its beginning.
struct Position {
  std::int64_t offset = 0;  ///< The offset is in the split's own unit, such as bytes.
  std::int64_t count = 0;   ///< How much the split has numbered so far, such as lines.

  friend bool operator==(const Position&, const Position&) = default;
};

/// Receives a chunk's items in order. Every call but `bundle_with_previous` adds one item.
template <class T>
class Records {
 public:
  /// Only the engine makes this.
  Records(detail::ColumnOf<T>& values, detail::Entries& entries) : values_(values), entries_(entries) {}

  /// Adds a record. The times given here serve where the `ReadOptions` name none.
  void add(T value, Timestamp time = min_time, std::optional<Timestamp> arrival = std::nullopt) {
    values_.push_back(std::move(value));
    note_record(time, arrival);
  }

  /// Adds a record that `fill(T&)` builds in place. If that throws `BadInput`, the record is bad.
  template <std::invocable<T&> Fill>
  void build(Fill&& fill, Timestamp time = min_time, std::optional<Timestamp> arrival = std::nullopt) {
    try {
      values_.build(std::forward<Fill>(fill));
      note_record(time, arrival);
    } catch (const BadInput& error) {
      reject(error.what());
    }
  }

  /// Adds a bad record. The reason gives the cause and the remedy; the engine adds the place.
  void reject(std::string reason) {
    entries_.add_without_value({.kind = Kind::bad});
    entries_.reject(entries_.size() - 1, std::move(reason));
  }

  /// Adds a step that moves the split's watermark, for a source that knows better than a fixed delay.
  void advance_watermark(Timestamp to) { entries_.add_without_value({.time = to, .kind = Kind::watermark}); }

  /// Adds a step that moves the processing clock.
  void advance_clock(Timestamp to) { entries_.add_without_value({.arrival = to, .kind = Kind::clock}); }

  /// For a source with the trait `replays`: adds an event that a `Journal` took down, without its chunk. The
  /// records added after `items` or `peeked` are that event's. A `peeked` and its record share a chunk.
  void replay(const SourceEvent& event) {
    const bool ticks = event.kind == SourceEvent::Kind::clock;
    entries_.add_without_value(
        {.arrival = ticks ? Timestamp{Duration{event.amount}} : max_time, .kind = Kind::event});
    entries_.events.push_back({event.kind, event.split, event.amount});
    replays_strays_ = event.strays;
  }

  /// Puts the record just added in one bundle with the record before it in this chunk.
  void bundle_with_previous() {
    if (entries_.size() > 1) entries_.bundled.set(entries_.size() - 1, 1);
  }

  // These are for the library's own sources, which fill whole columns.
  [[nodiscard]] detail::ColumnOf<T>& values() { return values_; }
  [[nodiscard]] detail::Entries& entries() { return entries_; }
  [[nodiscard]] bool replays_strays() const { return replays_strays_; }

 private:
  using Kind = detail::Entry::Kind;

  void note_record(Timestamp time, std::optional<Timestamp> arrival) {
    if (replays_strays_) entries_.strays.set(entries_.size(), 1);
    entries_.add_record(values_.size() - 1, time, arrival.value_or(max_time));
  }

  detail::ColumnOf<T>& values_;
  detail::Entries& entries_;
  bool replays_strays_ = false;
};

/// What a chunk can tell of the items that it decoded, by their index. Called rarely, on any thread.
class ChunkBase {
 public:
  virtual ~ChunkBase() = default;

  [[nodiscard]] virtual Place place(std::size_t item) const = 0;
  [[nodiscard]] virtual std::string bytes(std::size_t /*item*/) const { return {}; }
  [[nodiscard]] virtual std::string headers(std::size_t /*item*/) const { return {}; }

  /// Where to `seek` so that the next item read is the one after this.
  [[nodiscard]] virtual Position position_after(std::size_t item) const = 0;

  /// A few bytes by which `SplitBase::resume` can tell that what lies before that position is the same input,
  /// such as a checksum. In a run with state it is asked for about once a chunk.
  [[nodiscard]] virtual std::string bookmark(std::size_t /*item*/) const { return {}; }

  /// Tells that its first `count` items have been through the graph, and their output handed to the sinks.
  /// Calls come in the run's order, one at a time. It must neither block nor throw.
  virtual void processed(std::size_t /*count*/) {}
};

/// Whole records, not yet decoded. A chunk may outlive its split's next poll, but not its source.
template <class T>
class Chunk : public ChunkBase {
 public:
  /// Called once, on any thread, while other chunks decode. But until a source has given its first good
  /// record its chunks decode one at a time, in order, so that it can infer what it must from that record.
  virtual void decode(Records<T>& records) = 0;
};

namespace detail {

/// Decodes a chunk into empty columns, and applies the options.
template <class T>
void decode_chunk(Chunk<T>& chunk, const ReadOptions<T>& options, ColumnOf<T>& values, Entries& entries) {
  Records<T> records{values, entries};
  chunk.decode(records);
  options.admit(values, entries);
}

}  // namespace detail

struct PollRequest {
  std::size_t max_records = 0;  ///< A chunk should hold about this many at most.
  /// This is safe to keep, and to call from any thread, while the split exists.
  std::function<void()> wake;
};

/// Why a split that has not ended has no chunk for now.
enum class Backlog : std::uint8_t {
  unread,  ///< More is known to be coming, so the run waits for it. Only an endless source says otherwise.
  none,    ///< All is read, and that keeps being confirmed. The run goes on, and in time the split is idle.
  unknown  ///< All that is known of is read, but cannot be confirmed. The run goes on; the split is not idle.
};

/// A chunk; or none because the split has ended; or none for now, and the split will call `wake` when it has
/// a chunk, has ended, or has another `backlog`.
template <class T>
struct Polled {
  std::unique_ptr<Chunk<T>> chunk;
  bool ended = false;
  Backlog backlog = Backlog::unread;
};

class SplitBase {
 public:
  virtual ~SplitBase() = default;

  /// The split's name, such as a path. People see it, and a checkpoint knows the split by it. By default the
  /// split's number serves.
  [[nodiscard]] virtual std::string name() const { return {}; }

  /// Whether its records come at a writer's pace, as a pipe's do, though its source is not endless. To tell a
  /// wrong clock a run looks at the records that follow, and it waits only briefly for those of such a split.
  [[nodiscard]] virtual bool has_writer() const { return false; }

  /// Lets go of descriptors and buffers, and makes the next poll start at `position`. Returns false, having
  /// changed nothing, if the split can be read only once.
  virtual bool seek(Position /*position*/) { return false; }

  /// Goes on from a checkpoint, before the first poll. Throws `Error` if it cannot, or if the `bookmark`
  /// shows that the input has been replaced. By default it seeks. A split that had ended is asked too, and
  /// not read.
  virtual void resume(Position position, std::string_view bookmark);

  /// Whether a split that had ended, while its source had not, is to be read on. It is asked after `resume`.
  [[nodiscard]] virtual bool has_grown() const { return false; }
};

/// One ordered part of a source, with a watermark of its own: a file, a partition.
template <class T>
class Split : public SplitBase {
 public:
  /// Called on any thread, one call at a time. It must not wait for input that has yet to be written.
  virtual Polled<T> poll(const PollRequest& request) = 0;
};

/// A line that the user should see. It views its text, which lasts only for the call that it is passed to.
class Notice : public std::string_view {
 public:
  enum class Level : std::uint8_t { info, warning };

  /// Most notices tell of trouble, so plain text converts to a warning.
  template <std::convertible_to<std::string_view> Text>
  Notice(const Text& text, Level level = Level::warning) : std::string_view(text), level_(level) {}

  /// One that calls for no action, such as what was inferred.
  [[nodiscard]] static Notice info(std::string_view text) { return {text, Level::info}; }

  [[nodiscard]] Level level() const { return level_; }

 private:
  Level level_;
};

/// Receives notices, and may take them as `std::string_view`. Safe to call from any thread.
using Notify = std::function<void(Notice)>;

/// What a source does by itself, beyond decoding.
struct SourceTraits {
  bool event_times = false;  ///< The source passes event times to `Records::add`.
  bool watermarks = false;   ///< The source calls `Records::advance_watermark`, so it is no batch.
  /// The source calls `Records::advance_clock`, so event times do not move the clock.
  bool clock = false;
  /// The source is live, and may never end. The clock ticks while it has nothing to read.
  bool endless = false;
  /// The source's one split stands for those of a recorded run: see `Records::replay`.
  bool replays = false;

  /// These defaults serve where the `ReadOptions` say nothing. The delay applies only if there are event
  /// times.
  std::optional<Duration> watermark_delay;
  OnBad on_bad = OnBad::stop;

  /// Even if `endless`, the source ends at a set point, and a run is not done before that.
  bool has_stop = false;

  /// The source starts where an earlier run stopped reading, even without a checkpoint. A step that keeps
  /// state would then lack what it had, so such a step needs `RunOptions::state`.
  bool continues = false;
};

/// How much of its input a source has read, and how much it knows of.
struct ReadProgress {
  std::int64_t read = 0;
  std::int64_t total = 0;
  std::string unit;  ///< What the two numbers count, such as `byte`.
};

class SourceBase {
 public:
  virtual ~SourceBase() = default;

  [[nodiscard]] virtual SourceTraits traits() const { return {}; }

  /// What a checkpoint should keep beside the splits' positions, such as where `latest` was. Called while the
  /// splits are being read on other threads.
  [[nodiscard]] virtual std::string save() const { return {}; }

  /// How far the source has read, for the live status. It is called a few times a second after `open`, while
  /// the splits are being read on other threads. It must not block.
  [[nodiscard]] virtual std::optional<ReadProgress> progress() const { return std::nullopt; }

  /// Called before `open`, with what `save` gave, if not empty. That may have been another kind of source.
  virtual void restore(std::string_view /*saved*/) {}

  /// Called before `open` in a run that is `ReadOptions::incremental`: what is there now is not all.
  virtual void expect_more() {}

  /// Called when all its splits have been read to the end, before the last windows close. May throw.
  virtual void finish() {}

  /// Called however the run ends, when its splits and chunks are gone.
  virtual void close() noexcept {}

  /// Called after `close`, if the sinks have committed all that came of what it gave.
  virtual void acknowledge() {}
};

/// Where a stream begins. The pipeline owns it. An exception from a source, split or chunk ends the run.
template <class T>
class Source : public SourceBase {
 public:
  using value_type = T;

  /// Lists the splits in the order that breaks ties between them. It should open none.
  virtual std::vector<std::unique_ptr<Split<T>>> open(const Notify& notify) = 0;

  /// For an endless source: the splits that have appeared since it was last asked. It is asked often, and
  /// must not block. `wake` makes the run ask soon; it is safe to keep, and to call from any thread.
  virtual std::vector<std::unique_ptr<Split<T>>> discover(const std::function<void()>& /*wake*/) {
    return {};
  }
};

}  // namespace tidemark
