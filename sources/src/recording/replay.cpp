#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "odometer.hpp"
#include "recording/playhead.hpp"
#include "tidemark/io/detail/saved.hpp"
#include "tidemark/io/detail/unnester.hpp"
#include "tidemark/sources/recording.hpp"

namespace tidemark {
namespace recordings {
namespace {

using io::detail::FileDecoder;
using io::detail::FileRecord;
using io::detail::InputFormat;
using io::detail::Items;
using io::detail::Odometer;
using io::detail::PolledBlock;
using io::detail::Unnester;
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
  std::shared_ptr<const Origin> origin;
  io::detail::FileDecoders decoders;  ///< For a file, as is `unit`.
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
struct Stretch {
  std::shared_ptr<const std::string> bytes;
  std::map<const OpenOrigin*, std::shared_ptr<const OpenOrigin>> origins;
  std::vector<Item> items;
  Odometer::Leg* leg = nullptr;
};

class StretchBlock : public io::detail::ReplayBlock {
 public:
  explicit StretchBlock(Stretch stretch) : stretch_(std::move(stretch)) {}

  void decode(Records<Row>& records) override {
    Items items;
    decode_items(records, items);
  }

  std::string bytes(std::size_t item) const override {
    return std::string(at(item).record.payload.value_or(""));
  }
  Position position_after(std::size_t item) const override { return at(item).after; }
  void processed(std::size_t count) override { stretch_.leg->process_to(at(count - 1).after.offset, false); }
  Message message(std::size_t item) const override { return message_of(at(item)); }

 protected:
  [[nodiscard]] const Item& at(std::size_t item) const { return stretch_.items.at(item); }
  [[nodiscard]] const std::vector<Item>& all() const { return stretch_.items; }

  static Message message_of(const Item& item) {
    const Origin& origin = *item.from->origin;
    const auto& [offset, key, payload, time, arrival, headers] = item.record;
    return {origin.name, origin.partition, offset, key, payload, time, arrival, MessageHeaders(headers)};
  }

 private:
  Stretch stretch_;
};

class FileBlock final : public StretchBlock {
 public:
  FileBlock(Stretch stretch, const Unnester* unnester)
      : StretchBlock(std::move(stretch)), unnester_(unnester) {}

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
    const Origin& origin = *item.from->origin;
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

class MessageBlock final : public StretchBlock {
 public:
  MessageBlock(Stretch stretch, const MessageReader& reader)
      : StretchBlock(std::move(stretch)), reader_(reader) {}

  void decode_items(Records<Row>& records, Items& items) override {
    auto decoder = reader_.decoder();
    detail::Entries& entries = records.entries();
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
  [[nodiscard]] OpenOrigin open(const std::shared_ptr<const Origin>& origin) const;

  [[nodiscard]] std::unique_ptr<io::detail::Block> block(Stretch stretch) const {
    if (files_) return std::make_unique<FileBlock>(std::move(stretch), unnester_.get());
    return std::make_unique<MessageBlock>(std::move(stretch), *messages_);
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

OpenOrigin Decoding::open(const std::shared_ptr<const Origin>& origin) const {
  if (!files_) return {origin};
  const auto framer = files_->reopen(origin->name, origin->preamble);
  return {origin, framer->decoders(), framer->unit()};
}

/// The one split of a replay, which carries all that were recorded.
class ReplaySplit final : public io::detail::BlockSplit {
 public:
  /// `complete` is set at the end, if the recorded source had ended too.
  ReplaySplit(const Catalog& catalog, const Decoding& decoding, Notify notify, bool& complete,
              Odometer& odometer)
      : catalog_(catalog),
        decoding_(decoding),
        notify_(std::move(notify)),
        complete_(complete),
        leg_(odometer, size_of(catalog)) {}

  std::string name() const override { return catalog_.path; }

  PolledBlock poll(const PollRequest& request) override {
    Stretch stretch{.leg = &leg_};
    while (!play_->ended && stretch.items.empty()) {
      play_->head.load() ? fill(stretch, std::max<std::size_t>(request.max_records, 1)) : end(stretch);
    }
    leg_.fetch_to(static_cast<std::int64_t>(play_->head.bytes_read()));
    if (stretch.items.empty()) return {.ended = true};
    PolledBlock polled{.block = decoding_.block(std::move(stretch)), .after = play_->at};
    leg_.note_poll(polled);
    polled.block->bookmark_with(bookmark());
    return polled;
  }

  bool seek(Position position) override {
    if (position != Position{}) return false;
    play_ = std::make_unique<Play>(catalog_);
    return true;
  }

  void resume(Position position, std::string_view saved) override {
    if (saved != bookmark()) refuse_to_resume("has been replaced, or has lost its first segments,");
    while (play_->at.count < position.count) {
      if (!play_->head.load()) refuse_to_resume("has been shortened");
      if (const std::optional<Entry> entry = play_->head.next()) pass(*entry);
    }
  }

 private:
  struct Play {
    explicit Play(const Catalog& catalog) : head(catalog) {}

    Playhead head;
    std::map<std::uint32_t, std::shared_ptr<const OpenOrigin>> origins;  // By split.
    std::size_t open_splits = 0;
    Position at;
    bool was_interrupted = false;
    bool ended = false;
  };

  [[nodiscard]] std::string bookmark() const {
    return io::detail::to_saved({"recording position"}, std::pair{catalog_.first.id, catalog_.first.segment});
  }

  [[noreturn]] void refuse_to_resume(std::string_view why) const {
    throw Error(
        fmt::format("{} {} since the last checkpoint, so the job cannot go on from there; put it back as "
                    "it was, or use new state to play it afresh",
                    catalog_.path, why));
  }

  void pass(const Entry& entry) {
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

  void fill(Stretch& stretch, std::size_t max_entries) {
    stretch.bytes = play_->head.bytes();
    constexpr std::int64_t none = -1;
    std::int64_t reading = none;
    bool strays = false;
    for (std::size_t count = 0; count < max_entries; ++count) {
      const std::optional<Entry> entry = play_->head.next();
      if (!entry) return;
      if (const auto* record = std::get_if<RecordEntry>(&*entry)) {
        const bool is_read = record->kind == Kind::items;
        if (!is_read || std::cmp_not_equal(reading, record->split) || strays != record->stray)
          add_event(stretch, {.kind = record->kind, .split = record->split, .strays = record->stray});
        strays = record->stray;
        pass(*entry);
        add_record(stretch, *record);
        reading = is_read ? record->split : none;
      } else {
        pass(*entry);
        // An interruption is told at the end, which even a replay that goes on from a checkpoint comes to.
        if (const auto& event = std::get<SourceEvent>(*entry); event.kind != Kind::interrupted)
          add_event(stretch, event);
        reading = none;
      }
    }
  }

  void add_event(Stretch& stretch, const SourceEvent& event) {
    stretch.items.push_back({.event = event, .after = play_->at});
  }

  void add_record(Stretch& stretch, const RecordEntry& entry) {
    std::shared_ptr<const OpenOrigin>& from = play_->origins[entry.split];
    if (!from || from->origin != entry.origin)
      from = std::make_shared<OpenOrigin>(decoding_.open(entry.origin));
    stretch.origins.try_emplace(from.get(), from);
    stretch.items.push_back({.from = from.get(), .record = entry.record, .after = play_->at});
  }

  void end(Stretch& stretch) {
    play_->ended = true;
    complete_ = play_->open_splits == 0;
    const bool breaks_off = play_->was_interrupted ||
                            (!complete_ && catalog_.first.notes_interruption && !play_->head.has_finished());
    // The run ended with this source still open, so its watermark must outlast all other sources' steps.
    if (!complete_ || breaks_off) add_event(stretch, {Kind::resumed, 0, max_duration.count()});
    if (breaks_off) add_event(stretch, {Kind::interrupted});
    if (const auto& segment = play_->head.cut_short_in(); segment && notify_) {
      notify_(
          fmt::format("{} is cut short, since its run crashed, failed or is still going; it plays up to its "
                      "last whole block, "
                      "after record {}",
                      *segment, play_->at.offset));
    }
  }

  const Catalog& catalog_;
  const Decoding& decoding_;
  Notify notify_;
  bool& complete_;
  Odometer::Leg leg_;
  std::unique_ptr<Play> play_ = std::make_unique<Play>(catalog_);
};

class ReplaySource final : public io::detail::BlockSource {
 public:
  ReplaySource(const std::string& path, const std::vector<Field>& fields, const ReplayOptions& options)
      : catalog_(read_catalog(path)), decoding_(catalog_.first.source, fields, options) {}

  SourceTraits traits() const override {
    SourceTraits traits = catalog_.first.source.traits;
    traits.endless = false;
    traits.replays = true;
    return traits;
  }

  io::detail::BlockSplits open(const Notify& notify) override {
    notify_ = notify;
    if (catalog_.begins_midway() && notify) {
      notify(fmt::format("{} begins in the middle of its {}, at {}, so the first windows may lack records",
                         catalog_.path, catalog_.first.segment > 1 ? "run" : "job",
                         to_string(catalog_.first.began)));
    }
    io::detail::BlockSplits splits;
    splits.push_back(std::make_unique<ReplaySplit>(catalog_, decoding_, notify, complete_, odometer_));
    return splits;
  }

  std::optional<ReadProgress> progress() const override { return odometer_.progress(); }

  std::string save() const override { return decoding_.save(); }
  void restore(std::string_view saved) override { has_seen_all_ = decoding_.restore(saved); }

  /// A run that was stopped never learnt that no record had a field, so its replay must not fail for that.
  void finish() override {
    try {
      decoding_.finish();
    } catch (const InvalidPipeline& error) {
      if (complete_ && has_seen_all_ && !catalog_.begins_midway()) throw;
      if (notify_) notify_(error.what());
    }
  }

 private:
  Catalog catalog_;
  Decoding decoding_;
  Notify notify_;
  Odometer odometer_;
  bool complete_ = false;
  bool has_seen_all_ = true;
};

}  // namespace
}  // namespace recordings

std::unique_ptr<io::detail::BlockSource> io::detail::replay_blocks(const std::string& path,
                                                                   const std::vector<Field>& fields,
                                                                   const ReplayOptions& options) {
  return std::make_unique<recordings::ReplaySource>(path, fields, options);
}

std::unique_ptr<Source<Row>> row_recording(const std::string& path, const std::vector<Field>& fields,
                                           const ReplayOptions& options) {
  return io::detail::replay_source<Row>(io::detail::replay_blocks(path, fields, options),
                                        io::detail::FillRow{});
}

}  // namespace tidemark
