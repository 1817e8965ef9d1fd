#include "exec/whole_records.hpp"

#include <memory>
#include <mutex>
#include <optional>

#include "functions/members.hpp"
#include "tidemark/io/detail/blocks.hpp"
#include "tidemark/io/detail/header_fields.hpp"
#include "tidemark/io/message.hpp"

namespace tidemark::jobs {
namespace {

std::vector<Field> only_the_whole_record() { return {{std::string(Field::whole_record)}}; }

const Value* part_of(const ChunkBase& chunk, std::size_t item) {
  const auto* const itemized = dynamic_cast<const io::detail::Itemized*>(&chunk);
  return itemized != nullptr ? itemized->items().part(item) : nullptr;
}

/// A record may be wrong in a field that no step has asked for. It is then kept as its bytes.
template <class Decode>
std::vector<Member> members_or_bytes(const ChunkBase& chunk, std::size_t item, const Decode& decode) {
  if (const Value* const part = part_of(chunk, item); part != nullptr && part->kind() == Value::Kind::object)
    return members_of(*part);
  try {
    Row row;
    decode(row);
    if (!row.empty()) return members_of(row.front());
  } catch (const BadInput&) {  // NOLINT(bugprone-empty-catch): the bytes follow.
  }
  return {{"_record", Value::text(chunk.bytes(item))}};
}

Value whole_message(const MessageReader& reader, const ChunkBase& chunk, std::size_t item) {
  Message message = dynamic_cast<const MessageChunk&>(chunk).message(item);
  if (const Value* const part = part_of(chunk, item); part != nullptr && part->kind() == Value::Kind::text)
    message.payload = part->as_text();
  std::vector<Member> members =
      members_or_bytes(chunk, item, [&](Row& row) { reader.decoder().decode(message, row); });
  const auto add = [&](std::string_view name, Value value) {
    set_member(members, std::string(name), std::move(value));
  };
  add(Message::topic_field, Value::text(message.topic));
  add(Message::partition_field, Value::integer(message.partition));
  add(Message::offset_field, Value::integer(message.offset));
  add(Message::key_field, message.key ? Value::text(*message.key) : Value{});
  add(Message::time_field, message.time ? Value::time(*message.time) : Value{});
  for (Member& member : io::detail::header_members(message.headers))
    add(member.name, std::move(member.value));
  return Value::object(std::move(members));
}

class WholeFileRecords {
 public:
  explicit WholeFileRecords(const FormatOptions& options) : format_(only_the_whole_record(), options) {}

  Value operator()(const ChunkBase& chunk, std::size_t item) {
    std::vector<Member> members = members_or_bytes(chunk, item, [&](Row& row) {
      if (const auto record = dynamic_cast<const io::detail::FileChunk&>(chunk).file_record(item))
        decode(*record, row);
    });
    const Place place = chunk.place(item);
    set_member(members, std::string(Field::file), Value::text(place.split));
    set_member(members, std::string(Field::line_number), Value::integer(place.number));
    return Value::object(std::move(members));
  }

 private:
  void decode(const io::detail::FileRecord& record, Row& row) {
    const std::scoped_lock lock{mutex_};
    if (!decoder_ || record.file != file_ || record.preamble != preamble_) {
      decoder_.reset();
      file_ = record.file;
      preamble_ = record.preamble;
      decoder_ = format_.reopen(file_, preamble_)->decoders()();
    }
    decoder_->decode(record, row);
  }

  io::detail::InputFormat format_;
  std::mutex mutex_;

  // What is known of the latest file.
  std::string file_;
  std::string preamble_;
  std::unique_ptr<io::detail::FileDecoder> decoder_;
};

}  // namespace

void WholeRecords::add_source(const Stream<Row>& records, const ResolvedSource& resolved) {
  if (resolved.has_messages()) {
    const std::shared_ptr<const MessageReader> reader = resolved.message_reader(only_the_whole_record());
    sources_.emplace_back(records.port(), [reader](const ChunkBase& chunk, std::size_t item) {
      return whole_message(*reader, chunk, item);
    });
    return;
  }
  const auto files = std::make_shared<WholeFileRecords>(resolved.spec().format);
  sources_.emplace_back(records.port(),
                        [files](const ChunkBase& chunk, std::size_t item) { return (*files)(chunk, item); });
}

Value WholeRecords::record_of(const Row& row, const Place& place, Timestamp time,
                              const plan::FieldPositions& fields) {
  if (!place.split.empty()) return row.back();
  std::vector<Member> members;
  for (const auto& [name, position] : fields) {
    if (name != Field::whole_record) {
      set_member(members, name, row[position]);
      continue;
    }
    for (Member& member : members_of(row[position]))
      set_member(members, member.name, std::move(member.value));
  }
  set_member(members, std::string(time_field), Value::time(time));
  return Value::object(std::move(members));
}

}  // namespace tidemark::jobs
