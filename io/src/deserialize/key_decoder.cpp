#include "deserialize/key_decoder.hpp"

#include <fmt/core.h>

#include <utility>

#include "avro/datum.hpp"
#include "protobuf/reader.hpp"
#include "tidemark/io/detail/json.hpp"

namespace tidemark::io::detail::registry {

Value KeyDecoder::decode(const Message& message) try {
  const std::string_view key = message.key.value_or("");
  const GivenSchemas& given = cache_.given;
  if (const auto header = cache_.has_registry() ? message.headers.last(key_schema_header) : std::nullopt)
    return decode_framed(*header, key, message.topic, true);
  if (given.avro_keys) return read_avro(given.avro_keys, key);
  if (given.proto_keys == nullptr)
    return cache_.has_registry() ? decode_if_framed(key, message.topic) : Value::text(key);
  return cache_.has_registry() && begins_as_frame(key) ? decode_framed(key, {}, message.topic, true)
                                                       : read_protobuf(*given.proto_keys, key);
} catch (const Malformed& error) {
  throw BadInput(fmt::format("the key does not fit its schema: {}; correct the producer", error.what()));
}

/// Producers often pair framed values with keys that are plain longs or UUIDs, and may begin as a frame does.
Value KeyDecoder::decode_if_framed(std::string_view key, std::string_view topic) {
  constexpr std::size_t long_size = 8;
  constexpr std::size_t uuid_size = 16;
  std::string_view rest = key;
  const std::optional<SchemaId> id = take_schema_id(rest);
  if (!id || *id == SchemaId{}) return Value::text(key);  // No schema has the number 0.
  const KeyFraming framing = key_framing(topic);
  // Serializers put a GUID in a header, and one in 256 hashes begins as if it had one.
  if (!id->guid.empty() && framing != KeyFraming::framed) return Value::text(key);
  if (framing == KeyFraming::plain && key.size() == long_size) return Value::text(key);
  if (framing != KeyFraming::plain && key.size() != long_size && key.size() != uuid_size)
    return decode_framed(key, {}, topic, true);
  try {
    return decode_framed(key, {}, topic, framing == KeyFraming::framed);
  } catch (const BadInput&) {
    return Value::text(key);
  }
}

/// Without a `body`, that is what follows the frame.
Value KeyDecoder::decode_framed(std::string_view frame, std::optional<std::string_view> body,
                                std::string_view topic, bool expects_schema) {
  const std::optional<SchemaId> id = take_schema_id(frame);
  if (!id) throw Malformed("what should be its schema's id is none");
  auto known = schemas_.find(std::tie(*id, topic));
  if (known == schemas_.end()) {
    const std::string subject = subject_for(topic, "key");
    const ParsedSchema& found =
        expects_schema ? cache_.schema(*id, subject) : cache_.schema_if_any(*id, subject);
    known = schemas_.try_emplace({*id, std::string(topic)}, &found).first;
  }
  const protobuf::pb::Descriptor* const type = take_message_type(*known->second, frame);
  const std::string_view bytes = body.value_or(frame);
  if (type != nullptr) return read_protobuf(*type, bytes);
  if (const auto* const schema = std::get_if<avro::SharedSchema>(known->second)) {
    // Confluent's serializers write a value of type bytes without its length.
    const avro::Type& root = (*schema)->root();
    return root.kind == avro::Type::Kind::bytes ? interpret(root.logical, bytes) : read_avro(*schema, bytes);
  }
  std::optional<Value> json = parse_json(bytes);
  if (!json) throw Malformed("it is not JSON");
  return std::move(*json);
}

Value KeyDecoder::read_avro(const avro::SharedSchema& schema, std::string_view bytes) {
  avro::Cursor cursor(bytes);
  Value value = read(avro_.try_emplace(schema.get(), schema, nullptr).first->second.root(), cursor);
  require_end(cursor);
  return value;
}

Value KeyDecoder::read_protobuf(const protobuf::pb::Descriptor& type, std::string_view bytes) {
  std::size_t values = 0;
  const protobuf::TypeGraph& types = protobuf_.try_emplace(&type, type).first->second;
  return protobuf::MessageFields(types.root(), {&bytes, 1}, 0, values).value();
}

KeyFraming KeyDecoder::key_framing(std::string_view topic) {
  auto known = key_framings_.find(topic);
  if (known == key_framings_.end()) known = key_framings_.emplace(topic, cache_.key_framing(topic)).first;
  return known->second;
}

}  // namespace tidemark::io::detail::registry
