// Plays a recording as a source, so that a job sees the same records and the same timing again.
//
// A recording holds raw records and, between them, the events that depended on timing: a split opened or went
// idle, the clock ticked. The replay has a single split, which carries all of them in the recorded order. It
// gives each event to `Records::replay`, from which the engine repeats the original merge. The records are
// decoded by the same code as in a live run, so another job can read other fields from them.
//
// A position counts entries. To resume, the split reads the recording from its start and passes over that
// many.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "files/progress_meter.hpp"
#include "recording/recording_reader.hpp"
#include "tidemark/io/detail/saved.hpp"
#include "tidemark/io/detail/unnester.hpp"
#include "tidemark/sources/recording.hpp"

namespace tidemark {
namespace sources::recording {

using detail::BlockSource;
using detail::BlockSplit;
using detail::BlockSplits;
using detail::ReplayBlock;
using io::detail::FileDecoder;
using io::detail::FileDecoders;
using io::detail::FileRecord;
using io::detail::InputFormat;
using io::detail::Items;
using io::detail::to_saved;
using io::detail::Unnester;

namespace {

using Kind = SourceEvent::Kind;

FormatOptions format_to_use(const FormatOptions& recorded, const FormatOptions& given) {
  const bool names_a_format =
      given.format || given.separator || !given.pattern.empty() || !given.avro_schema.empty();
  FormatOptions chosen = names_a_format ? given : recorded;
  chosen.encoding = given.encoding.empty() ? recorded.encoding : given.encoding;
  // The recorded bytes keep the lines above a header.
  chosen.header_line = given.header_line ? given.header_line : recorded.header_line;
  chosen.columns = given.columns.empty() ? recorded.columns : given.columns;
  chosen.quote = given.quote ? given.quote : recorded.quote;
  chosen.comment = given.comment ? given.comment : recorded.comment;
  chosen.unnest = given.unnest.empty() ? recorded.unnest : given.unnest;
  chosen.zone = given.zone;
  const FormatOptions& commas =
      given.decimal_comma.empty() && given.thousands_comma.empty() ? recorded : given;
  chosen.decimal_comma = commas.decimal_comma;
  chosen.thousands_comma = commas.thousands_comma;
  return chosen;
}

/// An origin as this job reads it.
struct OpenOrigin {
  std::shared_ptr<const RecordOrigin> origin;
  FileDecoders decoders;  ///< For a file, as is `unit`.
  std::string unit;
};

/// An event, or else a record.
struct Item {
  SourceEvent event;
  const OpenOrigin* from = nullptr;
  RecordView record;
  Position after;  ///< Its offset counts records, and its count all entries.
};

/// Items, and what keeps them valid.
struct ItemBatch {
  std::shared_ptr<const std::string> bytes;
  std::map<const OpenOrigin*, std::shared_ptr<const OpenOrigin>> origins;
  std::vector<Item> items;
  ProgressMeter::FileMeter* file_meter = nullptr;
};

class ItemBlock : public ReplayBlock {
 public:
  explicit ItemBlock(ItemBatch batch) : batch_(std::move(batch)) {}

  void decode(Records<Row>& records) override {
    Items items;
    decode_items(records, items);
  }

  std::string bytes(std::size_t item) const override {
    return std::string(at(item).record.payload.value_or(""));
  }
  Position position_after(std::size_t item) const override { return at(item).after; }
  void processed(std::size_t count) override {
    batch_.file_meter->process_to(at(count - 1).after.offset, false);
  }
  Message message(std::size_t item) const override { return message_of(at(item)); }

 protected:
  [[nodiscard]] const Item& at(std::size_t item) const { return batch_.items.at(item); }
  [[nodiscard]] const std::vector<Item>& all() const { return batch_.items; }

  static Message message_of(const Item& item) {
    const RecordOrigin& origin = *item.from->origin;
    const auto& [offset, key, payload, time, arrival, headers] = item.record;
    return {origin.name, origin.partition, offset, key, payload, time, arrival, MessageHeaders(headers)};
  }

 private:
  ItemBatch batch_;
};

class FileBlock final : public ItemBlock {
 public:
  FileBlock(ItemBatch batch, const Unnester* unnester) : ItemBlock(std::move(batch)), unnester_(unnester) {}

  void decode_items(Records<Row>& records, Items& items) override {
    if (unnester_ == nullptr) return decode_records(records);
    unnester_->expand([this](Records<Row>& envelopes, Items&) { decode_records(envelopes); }, records, items);
  }

  Place place(std::size_t item) const override {
    return {at(item).from->origin->name, at(item).from->unit, at(item).record.number};
  }
  std::optional<FileRecord> file_record(std::size_t item) const override { return record_of(at(item)); }

 private:
  static FileRecord record_of(const Item& item) {
    const RecordOrigin& origin = *item.from->origin;
    return {origin.name, origin.preamble, item.record.number, item.record.payload.value_or("")};
  }

  void decode_records(Records<Row>& records) const {
    std::map<const OpenOrigin*, std::unique_ptr<FileDecoder>> decoders;
    for (const Item& item : all()) {
      if (item.from == nullptr) {
        records.replay(item.event);
        continue;
      }
      std::unique_ptr<FileDecoder>& decoder = decoders[item.from];
      if (!decoder) decoder = item.from->decoders();
      records.build([&](Row& row) { decoder->decode(record_of(item), row); },
                    item.record.time.value_or(min_time), item.record.arrival);
    }
  }

  const Unnester* unnester_;
};

class MessageBlock final : public ItemBlock {
 public:
  MessageBlock(ItemBatch batch, const MessageReader& reader) : ItemBlock(std::move(batch)), reader_(reader) {}

  void decode_items(Records<Row>& records, Items& items) override {
    auto decoder = reader_.decoder();
    tidemark::detail::Entries& entries = records.entries();
    std::vector<Message> messages;
    const auto add_messages = [&] {
      if (messages.empty()) return;
      const std::size_t first = entries.size();
      decoder.add_all(messages, records, items);
      messages.clear();
      for (std::size_t item = first; records.replays_strays() && item < entries.size(); ++item)
        entries.strays.set(item, entries[item].is_record() ? 1 : 0);
    };
    for (const Item& item : all()) {
      if (item.from != nullptr) {
        messages.push_back(message_of(item));
      } else {
        add_messages();
        records.replay(item.event);
      }
    }
    add_messages();
  }

  Place place(std::size_t item) const override { return place_of(message(item)); }

 private:
  const MessageReader& reader_;
};

/// Decodes what was recorded as the recorded source did.
class Decoding {
 public:
  Decoding(const RecordedSource& source, const std::vector<Field>& fields, const ReplayOptions& options) {
    const FormatOptions format = format_to_use(source.format, options.format);
    if (source.kind == RecordedSource::Kind::files) {
      if (!format.unnest.empty())
        unnester_ = std::make_unique<Unnester>(fields, format.unnest, Unnester::file_fields);
      files_ = std::make_unique<InputFormat>(unnester_ ? unnester_->envelope_fields() : fields, format);
    } else {
      messages_ = std::make_unique<MessageReader>(fields, format, options.payload_format);
    }
  }

  /// Throws `InvalidPipeline` if a CSV header lacks a field.
  [[nodiscard]] OpenOrigin open(const std::shared_ptr<const RecordOrigin>& origin) const;

  [[nodiscard]] std::unique_ptr<Block> block(ItemBatch batch) const {
    if (files_) return std::make_unique<FileBlock>(std::move(batch), unnester_.get());
    return std::make_unique<MessageBlock>(std::move(batch), *messages_);
  }

  void finish() const {
    if (unnester_) unnester_->finish();
    files_ ? files_->finish() : messages_->finish();
  }

  [[nodiscard]] std::string save() const {
    if (unnester_) return unnester_->save();
    return files_ ? files_->save() : "";
  }

  /// Returns whether `finish` will now know of the records before the checkpoint.
  bool restore(std::string_view saved) {
    if (unnester_) unnester_->restore(saved);
    if (files_) files_->restore(saved);
    return files_ != nullptr;
  }

 private:
  std::unique_ptr<Unnester> unnester_;  // Only for files.
  std::unique_ptr<InputFormat> files_;  // One of the two is null.
  std::unique_ptr<MessageReader> messages_;
};

OpenOrigin Decoding::open(const std::shared_ptr<const RecordOrigin>& origin) const {
  if (!files_) return {origin};
  const auto framer = files_->reopen(origin->name, origin->preamble);
  return {origin, framer->decoders(), framer->unit()};
}

/// The one split of a replay, which carries all that were recorded.
class ReplaySplit final : public BlockSplit {
 public:
  /// `complete` is set at the end, if the recorded source had ended too.
  ReplaySplit(const RecordingInfo& info, const Decoding& decoding, Notify notify, bool& complete,
              ProgressMeter& progress_meter)
      : info_(info),
        decoding_(decoding),
        notify_(std::move(notify)),
        complete_(complete),
        file_meter_(progress_meter, size_of(info)) {}

  std::string name() const override { return info_.path; }

  PolledBlock poll(const PollRequest& request) override {
    ItemBatch batch{.file_meter = &file_meter_};
    while (!play_->ended && batch.items.empty()) {
      play_->reader.load() ? fill(batch, std::max<std::size_t>(request.max_records, 1)) : end(batch);
    }
    file_meter_.fetch_to(static_cast<std::int64_t>(play_->reader.bytes_read()));
    if (batch.items.empty()) return {.ended = true};
    PolledBlock polled{.block = decoding_.block(std::move(batch)), .after = play_->at};
    file_meter_.note_poll(polled);
    polled.block->bookmark_with(bookmark());
    return polled;
  }

  bool seek(Position position) override {
    if (position != Position{}) return false;
    play_ = std::make_unique<Play>(info_);
    return true;
  }

  void resume(Position position, std::string_view saved) override {
    if (saved != bookmark()) refuse_to_resume("has been replaced, or has lost its first segments,");
    while (play_->at.count < position.count) {
      if (!play_->reader.load()) refuse_to_resume("has been shortened");
      if (const std::optional<SegmentEntry> entry = play_->reader.next()) pass(*entry);
    }
  }

 private:
  struct Play {
    explicit Play(const RecordingInfo& info) : reader(info) {}

    RecordingReader reader;
    std::map<std::uint32_t, std::shared_ptr<const OpenOrigin>> origins;  // By split.
    std::size_t open_splits = 0;
    Position at;
    bool was_interrupted = false;
    bool ended = false;
  };

  [[nodiscard]] std::string bookmark() const {
    return to_saved({"recording position"}, std::pair{info_.first.id, info_.first.segment});
  }

  [[noreturn]] void refuse_to_resume(std::string_view why) const {
    throw Error(
        fmt::format("{} {} since the last checkpoint, so the job cannot go on from there; put it back as "
                    "it was, or use new state to play it afresh",
                    info_.path, why));
  }

  void pass(const SegmentEntry& entry) {
    ++play_->at.count;
    if (const auto* record = std::get_if<RecordEntry>(&entry)) {
      if (record->kind == Kind::items) ++play_->at.offset;
      return;
    }
    const auto& event = std::get<SourceEvent>(entry);
    if (event.kind == Kind::interrupted) play_->was_interrupted = true;
    if (event.kind == Kind::opened) ++play_->open_splits;
    if (event.kind == Kind::ended) {
      --play_->open_splits;
      play_->origins.erase(event.split);
    }
  }

  void fill(ItemBatch& batch, std::size_t max_entries) {
    batch.bytes = play_->reader.bytes();
    constexpr std::int64_t none = -1;
    std::int64_t reading = none;
    bool strays = false;
    for (std::size_t count = 0; count < max_entries; ++count) {
      const std::optional<SegmentEntry> entry = play_->reader.next();
      if (!entry) return;
      if (const auto* record = std::get_if<RecordEntry>(&*entry)) {
        const bool is_read = record->kind == Kind::items;
        if (!is_read || std::cmp_not_equal(reading, record->split) || strays != record->stray)
          add_event(batch, {.kind = record->kind, .split = record->split, .strays = record->stray});
        strays = record->stray;
        pass(*entry);
        add_record(batch, *record);
        reading = is_read ? record->split : none;
      } else {
        pass(*entry);
        // An interruption is told at the end, which even a replay that goes on from a checkpoint comes to.
        if (const auto& event = std::get<SourceEvent>(*entry); event.kind != Kind::interrupted)
          add_event(batch, event);
        reading = none;
      }
    }
  }

  void add_event(ItemBatch& batch, const SourceEvent& event) {
    batch.items.push_back({.event = event, .after = play_->at});
  }

  void add_record(ItemBatch& batch, const RecordEntry& entry) {
    std::shared_ptr<const OpenOrigin>& from = play_->origins[entry.split];
    if (!from || from->origin != entry.origin)
      from = std::make_shared<OpenOrigin>(decoding_.open(entry.origin));
    batch.origins.try_emplace(from.get(), from);
    batch.items.push_back({.from = from.get(), .record = entry.record, .after = play_->at});
  }

  void end(ItemBatch& batch) {
    play_->ended = true;
    complete_ = play_->open_splits == 0;
    const bool breaks_off = play_->was_interrupted ||
                            (!complete_ && info_.first.notes_interruption && !play_->reader.has_finished());
    // The run ended with this source still open, so its watermark must outlast all other sources' steps.
    if (!complete_ || breaks_off) add_event(batch, {Kind::resumed, 0, max_duration.count()});
    if (breaks_off) add_event(batch, {Kind::interrupted});
    if (const auto& segment = play_->reader.cut_short_in(); segment && notify_) {
      notify_(
          fmt::format("{} is cut short, since its run crashed, failed or is still going; it plays up to its "
                      "last whole block, after record {}",
                      *segment, play_->at.offset));
    }
  }

  const RecordingInfo& info_;
  const Decoding& decoding_;
  Notify notify_;
  bool& complete_;
  ProgressMeter::FileMeter file_meter_;
  std::unique_ptr<Play> play_ = std::make_unique<Play>(info_);
};

class ReplaySource final : public BlockSource {
 public:
  ReplaySource(const std::string& path, const std::vector<Field>& fields, const ReplayOptions& options)
      : info_(read_recording_info(path)), decoding_(info_.first.source, fields, options) {}

  SourceTraits traits() const override {
    SourceTraits traits = info_.first.source.traits;
    traits.endless = false;
    traits.replays = true;
    return traits;
  }

  BlockSplits open(const Notify& notify) override {
    notify_ = notify;
    if (info_.begins_midway() && notify) {
      notify(fmt::format("{} begins in the middle of its {}, at {}, so the first windows may lack records",
                         info_.path, info_.first.segment > 1 ? "run" : "job", to_string(info_.first.began)));
    }
    BlockSplits splits;
    splits.push_back(std::make_unique<ReplaySplit>(info_, decoding_, notify, complete_, progress_meter_));
    return splits;
  }

  std::optional<ReadProgress> progress() const override { return progress_meter_.progress(); }

  std::string save() const override { return decoding_.save(); }
  void restore(std::string_view saved) override { has_seen_all_ = decoding_.restore(saved); }

  /// A run that was stopped never learnt that no record had a field, so its replay must not fail for that.
  void finish() override {
    try {
      decoding_.finish();
    } catch (const InvalidPipeline& error) {
      if (complete_ && has_seen_all_ && !info_.begins_midway()) throw;
      if (notify_) notify_(error.what());
    }
  }

 private:
  RecordingInfo info_;
  Decoding decoding_;
  Notify notify_;
  ProgressMeter progress_meter_;
  bool complete_ = false;
  bool has_seen_all_ = true;
};

}  // namespace
}  // namespace sources::recording

std::unique_ptr<sources::detail::BlockSource> sources::detail::replay_blocks(const std::string& path,
                                                                             const std::vector<Field>& fields,
                                                                             const ReplayOptions& options) {
  return std::make_unique<sources::recording::ReplaySource>(path, fields, options);
}

std::unique_ptr<Source<Row>> row_recording(const std::string& path, const std::vector<Field>& fields,
                                           const ReplayOptions& options) {
  return sources::detail::replay_source<Row>(sources::detail::replay_blocks(path, fields, options),
                                             sources::detail::FillRow{});
}

}  // namespace tidemark
