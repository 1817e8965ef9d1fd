#include "recording/recorder.hpp"

#include <fmt/core.h>

#include <deque>
#include <filesystem>
#include <random>
#include <utility>

#include "recording/entries.hpp"
#include "recording/runs.hpp"
#include "recording/segment.hpp"
#include "recording/source_snapshot.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/deadline.hpp"

namespace tidemark {
namespace sources::recording {

using io::detail::advice;
using io::detail::FileChunk;
using io::detail::in_users_terms;
using io::detail::Itemized;

namespace {

namespace fs = std::filesystem;

constexpr std::size_t block_size = std::size_t{256} << 10U;

/// Only whole segments are dropped, so each covers a small part of what is kept.
constexpr int segments_in_keep = 8;
constexpr Duration shortest_segment = std::chrono::seconds{1};

void require_unused(const std::string& path) {
  if (path.empty() || path == "-")
    throw InvalidPipeline(in_users_terms("a recording is a directory; give --record its path"));
  std::error_code error;
  if (!fs::exists(path, error) || (fs::is_directory(path, error) && fs::is_empty(path, error))) return;
  throw InvalidPipeline(
      fmt::format("{} already {}, and is never overwritten; record to another path, or remove it", path,
                  is_recording(path) ? "holds a recording" : "exists"));
}

/// A run with state can add itself to those of the directory.
void require_unused_or_runs(const std::string& path) {
  if (runs_in(path).empty()) require_unused(path);
}

void check(const RecordedSource& source, const RecordOptions& options) {
  if (options.keep && *options.keep <= Duration{}) {
    throw InvalidPipeline(
        advice("a recording cannot keep {}; give --record-keep more than 0s", to_string(*options.keep)));
  }
  if (source.traits.watermarks || source.traits.clock)
    throw InvalidPipeline("a source that moves the watermark or the clock itself cannot be recorded");
}

std::uint64_t random_id() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>{}(device);
}

class Recorder final : public Journal {
 public:
  Recorder(std::string path, RecordedSource source, const RecordOptions& options,
           std::function<Timestamp()> now)
      : given_path_(std::move(path)),
        path_(given_path_),
        options_(options),
        now_(std::move(now)),
        start_{.id = random_id(), .oldest_kept = 1, .source = std::move(source), .notes_interruption = true} {
  }

  /// A run that failed before its first record leaves nothing in the way of the next try.
  ~Recorder() override {
    if (worth_keeping_) return;
    std::error_code ignored;
    for (std::uint64_t number = start_.oldest_kept; segment_ && number <= start_.segment; ++number)
      fs::remove(segment_path(path_, number), ignored);
    for (const std::string& directory : made_directories_) fs::remove(directory, ignored);
  }

  void recover(const Recovery& recovery) override {
    require_unused_or_runs(given_path_);
    make_directory(given_path_);
    run_ = next_run(given_path_, recovery.job_id);
    path_ = run_->path;
    start_.from_checkpoint = recovery.checkpoint > 0;
  }

  void open(const StreamTraits& /*traits*/) override {
    require_unused(path_);
    make_directory(path_);
    begin_segment(now_());
    drop_old_runs();
  }

  void write(std::span<const SourceEvent> events) override {
    const Timestamp now = now_();
    if (last_write_ && is_segment_full(now)) change_segment(*last_write_, now);
    last_write_ = now;
    for (const SourceEvent& event : events) {
      if (event.chunk) {
        add_items(event);
      } else {
        entries_.add(event);
        snapshot_.note(event);
      }
    }
    write_block();
  }

  void prepare() override {
    close_segment(*segment_, SegmentMark::finished);
    worth_keeping_ = true;
  }

 private:
  void make_directory(const std::string& path) {
    std::error_code error;
    if (fs::create_directory(path, error)) made_directories_.push_front(path);
    if (!error) return;
    throw Error(advice("cannot create the recording {}: {}; give --record a path in a writable directory",
                       path, error.message()));
  }

  void drop_old_runs() const {
    if (run_ && options_.keep) drop_earlier_runs(given_path_, *run_, start_.began - *options_.keep);
  }

  void add_items(const SourceEvent& event) {
    const bool of_messages = start_.source.kind == RecordedSource::Kind::messages;
    const auto* messages = of_messages ? dynamic_cast<const MessageChunk*>(event.chunk) : nullptr;
    const auto* file = of_messages ? nullptr : dynamic_cast<const FileChunk*>(event.chunk);
    const auto* itemized = dynamic_cast<const Itemized*>(event.chunk);
    const auto continues = [&](std::size_t item) {
      return itemized != nullptr && itemized->items().continues(item);
    };
    std::size_t first = event.first;
    while (event.kind == SourceEvent::Kind::peeked && continues(first)) --first;
    std::size_t end = event.first + event.count;
    while (end > first && continues(end - 1)) --end;
    // A record is kept whole, and once, however many items it held.
    for (std::size_t item = first; item < end; ++item) {
      if (continues(item)) continue;
      if (messages) {
        const Message message = messages->message(item);
        add_item(event, item + 1 == end, {.name = message.topic, .partition = message.partition},
                 {message.offset, message.key, message.payload, message.time, message.arrival,
                  message.headers.bytes()});
      } else if (const auto record = file ? file->file_record(item) : std::nullopt) {
        add_item(event, item + 1 == end, {record->file, record->preamble},
                 {.number = record->line, .payload = record->bytes});
      } else {
        throw InvalidPipeline(
            fmt::format("{} cannot be recorded as {}; give the recorder the kind of its source",
                        event.chunk->place(item).split, of_messages ? "messages" : "files"));
      }
    }
    worth_keeping_ |= event.kind == SourceEvent::Kind::items;
  }

  void add_item(const SourceEvent& event, bool is_last, const RecordOriginView& origin,
                const RecordView& record) {
    entries_.add(event, origin, record);
    if (is_last && !event.strays) snapshot_.note(event.split, origin, record);
    if (entries_.bytes().size() >= block_size) write_block();
  }

  void write_block() {
    if (!entries_.bytes().empty()) segment_->write_block(entries_.bytes());
    entries_.clear_bytes();
  }

  [[nodiscard]] bool is_segment_full(Timestamp now) const {
    return segment_->size() >= options_.segment_size ||
           (options_.keep &&
            now - start_.began >= std::max(*options_.keep / segments_in_keep, shortest_segment));
  }

  /// In this order, a crash at any point leaves segments that show themselves to be complete.
  void change_segment(Timestamp last_write, Timestamp now) {
    const std::uint64_t oldest = start_.oldest_kept;
    if (options_.keep) {
      closed_at_.push_back(last_write);
      for (; !closed_at_.empty() && now - closed_at_.front() > *options_.keep; ++start_.oldest_kept)
        closed_at_.pop_front();
    }

    segment_->sync();
    const std::unique_ptr<SegmentWriter> previous = begin_segment(now);
    segment_->sync();
    close_segment(*previous, SegmentMark::continued);
    for (std::uint64_t number = oldest; number < start_.oldest_kept; ++number) drop_segment(number);
    drop_old_runs();
  }

  /// Returns the segment before it.
  std::unique_ptr<SegmentWriter> begin_segment(Timestamp now) {
    auto previous =
        std::exchange(segment_, std::make_unique<SegmentWriter>(segment_path(path_, start_.segment + 1)));
    ++start_.segment;
    start_.began = now;
    entries_ = {};
    entries_.add(start_);
    write_block();
    snapshot_.restate(entries_);
    entries_.add(SegmentMark::restated);
    write_block();
    return previous;
  }

  static void close_segment(SegmentWriter& segment, SegmentMark mark) {
    EntryWriter last;
    last.add(mark);
    segment.write_block(last.bytes(), true);
    segment.sync();
  }

  void drop_segment(std::uint64_t number) const {
    const std::string path = segment_path(path_, number);
    std::error_code error;
    fs::remove(path, error);
    if (error) throw Error(fmt::format("cannot delete the old segment {}: {}", path, error.message()));
  }

  std::string given_path_;
  std::optional<Run> run_;  // Only with state.
  std::string path_;        // Of the segments.
  RecordOptions options_;
  std::function<Timestamp()> now_;
  Start start_;  // Of the segment in hand.
  std::unique_ptr<SegmentWriter> segment_;
  EntryWriter entries_;
  SourceSnapshot snapshot_;
  std::optional<Timestamp> last_write_;
  std::deque<Timestamp> closed_at_;           // The last write to each earlier segment that is kept.
  std::deque<std::string> made_directories_;  // The innermost first.
  bool worth_keeping_ = false;
};

}  // namespace

std::unique_ptr<Journal> make_recorder(std::string path, RecordedSource source, const RecordOptions& options,
                                       std::function<Timestamp()> now) {
  check(source, options);
  require_unused_or_runs(path);
  return std::make_unique<Recorder>(std::move(path), std::move(source), options, std::move(now));
}

}  // namespace sources::recording

std::unique_ptr<Journal> recorder(std::string path, RecordedSource source, const RecordOptions& options) {
  return sources::recording::make_recorder(std::move(path), std::move(source), options,
                                           [] { return io::detail::real_clock().system_time(); });
}

}  // namespace tidemark
