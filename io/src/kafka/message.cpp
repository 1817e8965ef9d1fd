#include "tidemark/io/message.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "read/format_options.hpp"
#include "read/formats.hpp"
#include "tidemark/io/detail/header_fields.hpp"
#include "tidemark/io/detail/unnester.hpp"
#include "tidemark/io/message_decoder.hpp"

namespace tidemark {
namespace {

/// Where a field's value comes from. The first five are in the order of `envelope_fields`.
enum class Part : std::uint8_t { topic, partition, offset, key, time, payload, headers, tombstone };

constexpr std::array envelope_fields{Message::topic_field, Message::partition_field, Message::offset_field,
                                     Message::key_field, Message::time_field};

constexpr const char* tombstone_reason =
    "the message is a tombstone, which deletes its key and has no value; skip bad records";

/// A wanted field, and the part of a message that it comes from.
struct MessageField {
  Part part;
  std::string name;
};

Part part_of(const Field& field) {
  if (io::detail::is_header_field(field.name)) return Part::headers;
  if (field.name == Message::tombstone_field) return Part::tombstone;
  return static_cast<Part>(std::ranges::find(envelope_fields, field.name) - envelope_fields.begin());
}

std::vector<std::string_view> envelope_names_among(const std::vector<Field>& fields) {
  std::vector<std::string_view> names;
  for (const Field& field : fields) {
    if (part_of(field) != Part::payload) names.emplace_back(field.name);
  }
  return names;
}

Value envelope_value(const MessageField& field, const Message& message, PayloadDecoder& decoder) {
  switch (field.part) {
    case Part::headers: return io::detail::header_field(message.headers, field.name);
    case Part::tombstone: return Value::boolean(!message.payload);
    case Part::topic: return Value::text(message.topic);
    case Part::partition: return Value::integer(message.partition);
    case Part::offset: return Value::integer(message.offset);
    case Part::key: return message.key ? decoder.key_of(message) : Value{};
    default: return message.time ? Value::time(*message.time) : Value{};
  }
}

/// A key that does not fit its schema makes its message bad. That of a bad message is not looked at.
void push_envelope_values(const MessageField& field, std::span<const Message> messages,
                          PayloadDecoder& decoder, io::detail::Vector& values,
                          PayloadDecoder::Reasons& reasons) {
  for (std::size_t i = 0; i < messages.size(); ++i) {
    try {
      values.push_back(reasons.contains(i) ? Value{} : envelope_value(field, messages[i], decoder));
    } catch (const BadInput& error) {
      reasons.emplace(i, error.what());
      values.push_null();
    }
  }
}

class PlainDecoder final : public PayloadDecoder {
 public:
  /// `nothing` is decoded in place of a tombstone.
  PlainDecoder(const MessageDecoder& model, std::string_view nothing) : decoder_(model), nothing_(nothing) {}

  void decode(std::string_view payload, Row& row) override { decoder_.decode(payload, row); }

  Reasons decode_all(std::span<const Message> messages, std::span<io::detail::Vector> fields) override {
    std::vector<std::string_view> payloads(messages.size());
    std::ranges::transform(messages, payloads.begin(),
                           [&](const Message& message) { return message.payload.value_or(nothing_); });
    return decoder_.decode_all(payloads, fields);
  }

 private:
  MessageDecoder decoder_;
  std::string_view nothing_;
};

}  // namespace

std::string partition_name(std::string_view topic, std::int32_t partition) {
  return std::string(topic) + '[' + std::to_string(partition) + ']';
}

Place place_of(const Message& message) {
  return {partition_name(message.topic, message.partition), "offset", message.offset};
}

PayloadDecoder::Reasons PayloadDecoder::decode_all(std::span<const Message> messages,
                                                   std::span<io::detail::Vector> fields) {
  Reasons reasons;
  Row row;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    row.assign(fields.size(), {});
    try {
      if (messages[i].payload) decode_message(messages[i], row);
    } catch (const BadInput& error) {
      reasons.emplace(i, error.what());
    }
    row.resize(fields.size());
    for (std::size_t slot = 0; slot < fields.size(); ++slot) fields[slot].push_back(std::move(row[slot]));
  }
  return reasons;
}

struct MessageReader::State {
  std::vector<MessageField> fields;
  std::vector<Field> payload_fields;
  std::optional<MessageDecoder> plain;  // Its copies do the decoding.
  PayloadFormat format;
  std::optional<io::detail::Unnester> unnester;
  bool reads_json = false;
  bool takes_tombstones = false;
  std::atomic<bool> has_met_sequence = false;  // Until then none is looked for in a message that is good.

  std::mutex mutex;
  std::vector<std::unique_ptr<PayloadDecoder>> spare;
};

MessageReader::MessageReader(const std::vector<Field>& fields, const FormatOptions& format,
                             PayloadFormat payload_format)
    : state_(std::make_unique<State>()) {
  if (!format.unnest.empty()) state_->unnester.emplace(fields, format.unnest, envelope_names_among(fields));
  for (const Field& field : state_->unnester ? state_->unnester->envelope_fields() : fields) {
    state_->fields.push_back({part_of(field), field.name});
    if (state_->fields.back().part == Part::payload) state_->payload_fields.push_back(field);
  }
  state_->takes_tombstones = std::ranges::count(state_->fields, Part::tombstone, &MessageField::part) > 0;
  state_->format = std::move(payload_format);
  if (state_->format) return;
  state_->reads_json = io::detail::format_for("", format) == Format::jsonl && format.encoding.empty();
  const std::string_view nothing = state_->takes_tombstones && state_->reads_json ? "{}" : "";
  state_->format = [&plain = state_->plain.emplace(state_->payload_fields, format), nothing](const auto&) {
    return std::make_unique<PlainDecoder>(plain, nothing);
  };
}

MessageReader::~MessageReader() = default;

void MessageReader::finish() const {
  if (const auto& unnester = state_->unnester) unnester->finish();
  if (const auto& plain = state_->plain) plain->finish();
}

std::string MessageReader::save() const {
  if (const auto& unnester = state_->unnester) return unnester->save();
  const auto& plain = state_->plain;
  return plain ? plain->save() : "";
}

void MessageReader::restore(std::string_view saved) {
  if (auto& unnester = state_->unnester) unnester->restore(saved);
  if (auto& plain = state_->plain) plain->restore(saved);
}

MessageReader::Decoder::Decoder(State& state) : state_(state) {
  if (const std::scoped_lock lock(state.mutex); !state.spare.empty()) {
    payloads_ = std::move(state.spare.back());
    state.spare.pop_back();
  }
  if (!payloads_) payloads_ = state.format(state.payload_fields);
}

MessageReader::Decoder::~Decoder() {
  const std::scoped_lock lock(state_.mutex);
  state_.spare.push_back(std::move(payloads_));
}

void MessageReader::Decoder::decode(const Message& message, Row& row) {
  if (!message.payload && !state_.takes_tombstones) throw BadInput(tombstone_reason);
  std::size_t decoded = state_.payload_fields.size();
  row.resize(decoded);
  if (message.payload) payloads_->decode_message(message, row);
  if (decoded == state_.fields.size()) return;

  // The row is filled from the back, so that each payload value moves out before its position is taken.
  row.resize(state_.fields.size());
  for (std::size_t slot = row.size(); slot-- > 0;) {
    const MessageField& field = state_.fields[slot];
    row[slot] =
        field.part == Part::payload ? std::move(row[--decoded]) : envelope_value(field, message, *payloads_);
  }
}

void MessageReader::Decoder::add_all(std::span<const Message> messages, Records<Row>& records,
                                     io::detail::Items& items) {
  const auto& unnester = state_.unnester;
  if (!unnester) return add_objects(messages, records, items);
  unnester->expand(
      [&](Records<Row>& envelopes, io::detail::Items& within) { add_objects(messages, envelopes, within); },
      records, items);
}

void MessageReader::Decoder::add_objects(std::span<const Message> messages, Records<Row>& records,
                                         io::detail::Items& items) {
  detail::Entries& entries = records.entries();
  const std::size_t first = entries.size();
  const auto objects_in = [](const Message& message) {
    return io::detail::objects_in_message(message.payload.value_or(""));
  };
  if (!state_.has_met_sequence) {
    const std::size_t first_row = records.values().size();
    add_each(messages, records);
    const auto is_sequence = [&](const auto& bad) {
      return objects_in(messages[bad.first - first]).has_value();
    };
    if (!state_.reads_json ||
        std::none_of(entries.reasons.lower_bound(first), entries.reasons.end(), is_sequence))
      return;
    state_.has_met_sequence = true;
    entries.truncate(first);
    records.values().truncate(first_row);
  }

  std::vector<Message> pieces;
  std::vector<std::size_t> empty;
  for (const Message& message : messages) {
    const std::optional<std::vector<std::string_view>> objects = objects_in(message);
    if (objects && objects->empty()) empty.push_back(first + pieces.size());
    if (!objects || objects->empty()) pieces.push_back(message);
    for (std::size_t i = 0; objects && i < objects->size(); ++i) {
      items.add(first + pieces.size(), i > 0, Value::text((*objects)[i]));
      pieces.emplace_back(message).payload = (*objects)[i];
    }
  }
  add_each(pieces, records);
  for (std::size_t item = first; item < entries.size(); ++item)
    entries.bundled.set(item, items.continues(item) ? 1 : 0);
  for (const std::size_t item : empty) {
    entries.kinds.set(item, detail::Entry::Kind::empty);
    entries.reasons.erase(item);
  }
}

void MessageReader::Decoder::add_each(std::span<const Message> messages, Records<Row>& records) {
  const std::size_t first_row = records.values().size();
  const std::span<io::detail::Vector> fields = records.values().begin_rows(state_.fields.size());

  // The payloads' decoder borrows the vectors of its own fields, which need not be next to each other.
  std::vector<io::detail::Vector> borrowed(state_.payload_fields.size());
  const auto swap_borrowed = [&] {
    for (std::size_t slot = 0, next = 0; slot < fields.size(); ++slot) {
      if (state_.fields[slot].part == Part::payload) std::swap(fields[slot], borrowed[next++]);
    }
  };
  swap_borrowed();
  PayloadDecoder::Reasons reasons = payloads_->decode_all(messages, borrowed);
  swap_borrowed();
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (messages[i].payload) continue;
    reasons.erase(i);
    if (!state_.takes_tombstones) reasons.emplace(i, tombstone_reason);
  }
  for (std::size_t slot = 0; slot < fields.size(); ++slot) {
    if (state_.fields[slot].part == Part::payload) continue;
    push_envelope_values(state_.fields[slot], messages, *payloads_, fields[slot], reasons);
  }
  records.values().end_rows(fields.size(), messages.size());

  detail::Entries& entries = records.entries();
  const std::size_t first = entries.size();
  entries.add_records(first_row, messages.size());
  const std::span<Timestamp> times = std::span{entries.times}.subspan(first);
  const std::span<Timestamp> arrivals = entries.arrivals.dense(entries.size()).subspan(first);
  for (std::size_t i = 0; i < messages.size(); ++i) {
    times[i] = messages[i].time.value_or(min_time);
    arrivals[i] = messages[i].arrival.value_or(max_time);
  }
  for (auto& [index, reason] : reasons) entries.reject(first + index, std::move(reason));
}

}  // namespace tidemark
