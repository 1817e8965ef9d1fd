#include "recording/entries.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <utility>

#include "recording/segment.hpp"
#include "tidemark/io/detail/varint.hpp"

namespace tidemark::sources::recording {

using io::detail::from_zigzag;
using io::detail::put_varint;
using io::detail::read_unsigned_varint;
using io::detail::zigzag;

namespace {

using Kind = SourceEvent::Kind;
using Properties = std::map<std::string, std::string, std::less<>>;

// These tables are the format. They stay as they are, whatever becomes of the enumerations.

constexpr std::uint8_t start_tag = 1;
constexpr std::uint8_t origin_tag = 5;

template <class Meaning>
using Tagged = std::pair<Meaning, std::uint8_t>;

constexpr auto mark_tags = std::to_array<Tagged<SegmentMark>>(
    {{SegmentMark::restated, 2}, {SegmentMark::continued, 3}, {SegmentMark::finished, 4}});
constexpr auto record_tags = std::to_array<Tagged<Kind>>({{Kind::items, 6}, {Kind::peeked, 7}});
constexpr auto event_tags = std::to_array<Tagged<Kind>>({{Kind::opened, 8},
                                                         {Kind::idle, 9},
                                                         {Kind::active, 10},
                                                         {Kind::ended, 11},
                                                         {Kind::clock, 12},
                                                         {Kind::gain, 13},
                                                         {Kind::resumed, 14},
                                                         {Kind::interrupted, 15}});
constexpr auto format_names =
    std::to_array<std::pair<Format, std::string_view>>({{Format::jsonl, "jsonl"},
                                                        {Format::csv, "csv"},
                                                        {Format::text, "text"},
                                                        {Format::avro, "avro"},
                                                        {Format::w3c, "w3c"},
                                                        {Format::parquet, "parquet"}});

constexpr unsigned has_time = 1;
constexpr unsigned has_arrival = 2;
constexpr unsigned has_key = 4;
constexpr unsigned has_payload = 8;
constexpr unsigned is_stray = 16;
constexpr unsigned has_headers = 32;

template <class Meaning, class Code, std::size_t Size>
Code code_of(const std::array<std::pair<Meaning, Code>, Size>& table, Meaning meaning) {
  const auto found = std::ranges::find(table, meaning, &std::pair<Meaning, Code>::first);
  if (found == table.end()) throw InvalidPipeline("a recording has no code for what this source gives");
  return found->second;
}

template <class Meaning, class Code, std::size_t Size>
std::optional<Meaning> meaning_of(const std::array<std::pair<Meaning, Code>, Size>& table, Code code) {
  const auto found = std::ranges::find(table, code, &std::pair<Meaning, Code>::second);
  return found == table.end() ? std::nullopt : std::optional{found->first};
}

std::string column_property(std::size_t index) { return fmt::format("column:{}", index + 1); }

Properties properties_of(const RecordedSource& source) {
  const auto& [kind, traits, format, incremental] = source;
  Properties properties{{"kind", kind == RecordedSource::Kind::files ? "files" : "messages"}};
  if (traits.event_times) properties["event-times"] = "yes";
  if (traits.endless) properties["endless"] = "yes";
  if (incremental) properties["incremental"] = "yes";
  if (traits.on_bad == OnBad::skip) properties["on-bad"] = "skip";
  if (traits.watermark_delay) properties["watermark-delay"] = std::to_string(traits.watermark_delay->count());
  if (format.format) properties["format"] = code_of(format_names, *format.format);
  if (format.separator) properties["separator"] = *format.separator;
  if (!format.pattern.empty()) properties["pattern"] = format.pattern;
  if (!format.encoding.empty()) properties["encoding"] = format.encoding;
  if (!format.avro_schema.empty()) properties["avro-schema"] = format.avro_schema;
  if (format.header_line) properties["header-line"] = std::to_string(*format.header_line);
  if (!format.unnest.empty()) properties["unnest"] = format.unnest;
  if (format.quote) properties["quote"] = *format.quote;
  if (format.comment) properties["comment"] = *format.comment;
  for (std::size_t i = 0; i < format.columns.size(); ++i) properties[column_property(i)] = format.columns[i];
  for (const std::string& column : format.decimal_comma) properties["comma:" + column] = "decimal";
  for (const std::string& column : format.thousands_comma) properties["comma:" + column] = "thousands";
  return properties;
}

RecordedSource source_of(Properties properties, const std::string& segment) {
  const auto refuse = [&](const std::string& name) {
    throw Error(fmt::format("{} has the {} \"{}\", which this release does not know; use a newer Tidemark",
                            segment, name, properties[name]));
  };
  RecordedSource source{.traits = {.event_times = properties["event-times"] == "yes",
                                   .endless = properties["endless"] == "yes",
                                   .on_bad = properties["on-bad"] == "skip" ? OnBad::skip : OnBad::stop},
                        .format = {.pattern = properties["pattern"],
                                   .encoding = properties["encoding"],
                                   .avro_schema = properties["avro-schema"],
                                   .unnest = properties["unnest"]},
                        .incremental = properties["incremental"] == "yes"};
  if (properties["kind"] == "messages") {
    source.kind = RecordedSource::Kind::messages;
  } else if (properties["kind"] != "files") {
    refuse("kind");
  }
  if (const std::string& delay = properties["watermark-delay"]; !delay.empty()) {
    Duration::rep count = 0;
    if (std::from_chars(delay.data(), delay.data() + delay.size(), count).ec != std::errc{})
      refuse("watermark-delay");
    source.traits.watermark_delay = Duration{count};
  }
  if (const std::string_view name = properties["format"]; !name.empty()) {
    source.format.format = meaning_of(format_names, name);
    if (!source.format.format) refuse("format");
  }
  const auto character = [&](const std::string& name) {
    return properties[name].empty() ? std::nullopt : std::optional{properties[name].front()};
  };
  source.format.separator = character("separator");
  source.format.quote = character("quote");
  source.format.comment = character("comment");
  for (std::size_t i = 0; properties.contains(column_property(i)); ++i)
    source.format.columns.push_back(properties[column_property(i)]);
  if (const std::string& line = properties["header-line"]; !line.empty()) {
    if (std::from_chars(line.data(), line.data() + line.size(), source.format.header_line.emplace()).ec !=
        std::errc{})
      refuse("header-line");
  }
  for (const auto& [name, mark] : properties) {
    constexpr std::string_view prefix = "comma:";
    auto& columns = mark == "decimal" ? source.format.decimal_comma : source.format.thousands_comma;
    if (name.starts_with(prefix)) columns.push_back(name.substr(prefix.size()));
  }
  return source;
}

std::int64_t milliseconds(Timestamp time) { return time.time_since_epoch().count(); }

bool is_same(const RecordOrigin& a, const RecordOriginView& b) {
  return a.partition == b.partition && a.name == b.name && a.preamble == b.preamble;
}

}  // namespace

void EntryWriter::add(const Start& start) {
  Properties properties = properties_of(start.source);
  if (start.from_checkpoint) properties["from-checkpoint"] = "yes";
  if (start.notes_interruption) properties["notes-interruption"] = "yes";
  put_byte(start_tag);
  put_unsigned(start.id);
  put_unsigned(start.segment);
  put_unsigned(start.oldest_kept);
  put_signed(milliseconds(start.began));
  put_unsigned(properties.size());
  for (const auto& [name, value] : properties) {
    put_text(name);
    put_text(value);
  }
}

void EntryWriter::add(SegmentMark mark) { put_byte(code_of(mark_tags, mark)); }

void EntryWriter::add(const SourceEvent& event) {
  if (event.kind == Kind::opened) splits_.emplace_back();
  put_byte(code_of(event_tags, event.kind));
  put_unsigned(event.split);
  put_signed(event.amount);
}

void EntryWriter::add(const SourceEvent& event, const RecordOriginView& origin, const RecordView& record) {
  auto& [stated, delta_base] = splits_.at(event.split);
  if (!stated || !is_same(*stated, origin)) {
    stated = {std::string(origin.name), std::string(origin.preamble), origin.partition};
    put_byte(origin_tag);
    put_unsigned(event.split);
    put_text(origin.name);
    put_text(origin.preamble);
    put_signed(origin.partition);
  }

  put_byte(code_of(record_tags, event.kind));
  put_unsigned(event.split);
  put_unsigned((record.time ? has_time : 0) | (record.arrival ? has_arrival : 0) |
               (record.key ? has_key : 0) | (record.payload ? has_payload : 0) |
               (event.strays ? is_stray : 0) | (record.headers.empty() ? 0 : has_headers));
  put_signed(record.number, std::exchange(delta_base.number, record.number));
  if (record.time)
    put_signed(milliseconds(*record.time), std::exchange(delta_base.time, milliseconds(*record.time)));
  if (record.arrival) put_signed(milliseconds(*record.arrival), delta_base.time);
  if (record.key) put_text(*record.key);
  if (record.payload) put_text(*record.payload);
  if (!record.headers.empty()) put_text(record.headers);
}

void EntryWriter::put_unsigned(std::uint64_t number) { put_varint(bytes_, number); }

void EntryWriter::put_signed(std::int64_t number, std::int64_t base) {
  const std::uint64_t difference = static_cast<std::uint64_t>(number) - static_cast<std::uint64_t>(base);
  put_unsigned(zigzag(static_cast<std::int64_t>(difference)));
}

void EntryWriter::put_text(std::string_view text) {
  put_unsigned(text.size());
  bytes_ += text;
}

Start EntryReader::start() {
  require(get_byte() == start_tag, "its first entry is not a start");
  Start start{.id = get_unsigned(),
              .segment = get_unsigned(),
              .oldest_kept = get_unsigned(),
              .began = Timestamp{Duration{get_signed()}}};
  Properties properties;
  for (std::uint64_t left = get_unsigned(); left > 0; --left) {
    const std::string name(get_text());
    properties[name] = get_text();
  }
  start.from_checkpoint = properties["from-checkpoint"] == "yes";
  start.notes_interruption = properties["notes-interruption"] == "yes";
  start.source = source_of(std::move(properties), segment_);
  return start;
}

SegmentEntry EntryReader::next() {
  std::uint8_t tag = get_byte();
  for (; tag == origin_tag; tag = get_byte()) read_origin();
  if (const auto kind = meaning_of(record_tags, tag)) return read_record(*kind);
  if (const auto kind = meaning_of(event_tags, tag)) return read_event(*kind);
  if (const auto mark = meaning_of(mark_tags, tag)) return *mark;
  refuse_damaged(segment_, fmt::format("an entry has the unknown tag {}", tag));
}

void EntryReader::read_origin() {
  Split& split = splits_[get_split()];
  split.origin = std::make_shared<RecordOrigin>(RecordOrigin{std::string(get_text()), std::string(get_text()),
                                                             static_cast<std::int32_t>(get_signed())});
}

RecordEntry EntryReader::read_record(Kind kind) {
  const std::uint32_t split = get_split();
  auto& [origin, delta_base] = splits_[split];
  require(origin != nullptr, "a record has no origin");
  const std::uint64_t parts = get_unsigned();
  require(parts < has_headers << 1U, "a record has an unknown part");

  delta_base.number = get_signed(delta_base.number);
  RecordView record{.number = delta_base.number};
  if ((parts & has_time) != 0) {
    delta_base.time = get_signed(delta_base.time);
    record.time = Timestamp{Duration{delta_base.time}};
  }
  if ((parts & has_arrival) != 0) record.arrival = Timestamp{Duration{get_signed(delta_base.time)}};
  if ((parts & has_key) != 0) record.key = get_text();
  if ((parts & has_payload) != 0) record.payload = get_text();
  if ((parts & has_headers) != 0) record.headers = get_text();
  return {kind, split, origin, record, (parts & is_stray) != 0};
}

SourceEvent EntryReader::read_event(Kind kind) {
  if (kind == Kind::opened) splits_.emplace_back();
  // The engine refuses a split or an amount that cannot be.
  return {kind, static_cast<std::uint32_t>(get_unsigned()), get_signed()};
}

std::string_view EntryReader::get_bytes(std::uint64_t count) {
  require(count <= rest_.size(), "an entry runs past its block");
  const std::string_view bytes = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return bytes;
}

std::uint64_t EntryReader::get_unsigned() {
  const std::optional<std::uint64_t> number = read_unsigned_varint([this] { return get_byte(); });
  if (!number) refuse_damaged(segment_, "a number is too long");
  return *number;
}

std::int64_t EntryReader::get_signed(std::int64_t base) {
  const auto difference = static_cast<std::uint64_t>(from_zigzag(get_unsigned()));
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(base) + difference);
}

std::uint32_t EntryReader::get_split() {
  const std::uint64_t split = get_unsigned();
  require(split < splits_.size(), "an entry names a split that was never opened");
  return static_cast<std::uint32_t>(split);
}

void EntryReader::require(bool condition, std::string_view fault) const {
  if (!condition) refuse_damaged(segment_, fault);
}

}  // namespace tidemark::sources::recording
