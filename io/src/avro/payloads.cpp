#include <fmt/core.h>

#include <cerrno>
#include <fstream>
#include <map>
#include <system_error>
#include <utility>

#include "avro/catalog.hpp"
#include "avro/datum.hpp"
#include "avro/row_decoder.hpp"
#include "text.hpp"
#include "tidemark/io/avro.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/names.hpp"

namespace tidemark {
namespace io::detail::avro {
namespace {

/// Confluent's framing: a zero byte, the schema's id, and the value.
struct Frame {
  Frame(std::string_view bytes, std::string_view what) {
    if (bytes.size() < 5 || bytes.front() != 0) {
      throw BadInput(
          io::detail::advice("the {} does not start with a zero byte and a schema's id; if it is plain Avro, "
                             "give --avro-schema FILE in place of --schema-registry",
                             what));
    }
    id = static_cast<std::int32_t>(big_endian(bytes.substr(1, 4)));
    value = bytes.substr(5);
  }

  std::int32_t id = 0;
  std::string_view value;
};

/// No schema has the id 0.
bool looks_framed(std::string_view key) {
  return key.size() >= 5 && key.front() == 0 && big_endian(key.substr(1, 4)) != 0;
}

Value read_whole(const Resolution& resolution, std::string_view bytes) {
  Cursor cursor(bytes);
  Value value = read(resolution.root(), cursor);
  require_end(cursor);
  return value;
}

class AvroDecoder final : public PayloadDecoder {
 public:
  AvroDecoder(std::shared_ptr<Catalog> catalog, const std::vector<Field>& fields)
      : catalog_(std::move(catalog)), projection_(fields) {
    if (catalog_->given) require_fields(catalog_->given, projection_);
    if (!catalog_->has_registry()) unframed_.emplace(catalog_->given, nullptr, projection_);
    if (catalog_->given_for_keys) unframed_keys_.emplace(catalog_->given_for_keys, nullptr);
  }

  void decode(std::string_view payload, Row& row) override {
    if (unframed_) {
      decode_unframed(*unframed_, payload, row);
    } else {
      decode_framed({payload, "message"}, row);
    }
    projection_.fill_repeats(row);
  }

  Value decode_key(std::string_view key) override { return key_of({.key = key}); }

  Value key_of(const Message& message) override {
    const std::string_view key = message.key.value_or("");
    try {
      if (unframed_keys_) return read_whole(*unframed_keys_, key);
      return catalog_->has_registry() && looks_framed(key) ? decode_if_framed(key, message.topic)
                                                           : Value::text(key);
    } catch (const Malformed& error) {
      throw BadInput(fmt::format("the key does not fit its schema: {}; correct the producer", error.what()));
    }
  }

 private:
  static void decode_unframed(const RowDecoder& decoder, std::string_view payload, Row& row) {
    try {
      decoder.decode(payload, row);
    } catch (const Malformed& error) {
      throw BadInput(fmt::format(
          "the message does not fit the schema: {}; give the schema that wrote it{}", error.what(),
          payload.starts_with('\0')
              ? io::detail::in_users_terms(", or --schema-registry if it starts with an id")
              : ""));
    }
  }

  void decode_framed(const Frame& frame, Row& row) {
    try {
      decoder_for(frame.id).decode(frame.value, row);
    } catch (const Malformed& error) {
      throw BadInput(
          fmt::format("the message does not fit schema {}: {}; check that the producer uses this registry",
                      frame.id, error.what()));
    }
  }

  /// Producers often pair Avro values with keys that are plain longs or UUIDs, and may begin as a frame does.
  Value decode_if_framed(std::string_view key, std::string_view topic) {
    constexpr std::size_t long_size = 8;
    constexpr std::size_t uuid_size = 16;
    const KeyFraming framing = key_framing(topic);
    if (framing == KeyFraming::plain && key.size() == long_size) return Value::text(key);
    if (framing != KeyFraming::plain && key.size() != long_size && key.size() != uuid_size)
      return decode_framed_key({key, "key"}, true);
    try {
      return decode_framed_key({key, "key"}, framing == KeyFraming::framed);
    } catch (const BadInput&) {
      return Value::text(key);
    }
  }

  KeyFraming key_framing(std::string_view topic) {
    auto known = key_framings_.find(topic);
    if (known == key_framings_.end())
      known = key_framings_.emplace(topic, catalog_->key_framing(topic)).first;
    return known->second;
  }

  Value decode_framed_key(const Frame& frame, bool expects_schema) {
    auto known = framed_keys_.find(frame.id);
    if (known == framed_keys_.end()) {
      const SharedSchema schema =
          expects_schema ? catalog_->schema(frame.id) : catalog_->schema_if_any(frame.id);
      known = framed_keys_.try_emplace(frame.id, schema, nullptr).first;
    }
    // Confluent's serializers write a value of type bytes without its length.
    const Type& type = *known->second.root().writer;
    return type.kind == Type::Kind::bytes ? interpret(type.logical, frame.value)
                                          : read_whole(known->second, frame.value);
  }

  const RowDecoder& decoder_for(std::int32_t id) {
    if (const auto known = framed_.find(id); known != framed_.end()) return known->second;
    const RowDecoder& decoder =
        framed_.try_emplace(id, catalog_->schema(id), catalog_->given, projection_).first->second;
    // A later schema may add the field, so this is no error; but it may be misspelt.
    for (const auto& [name, slot, required] : projection_.named) {
      if (required || decoder.has(name)) continue;
      catalog_->notify_once(fmt::format("schema {} has no field {}, which is null in its messages; {}", id,
                                        in_quotes(name), suggest_name(name, decoder.names())));
    }
    return decoder;
  }

  std::shared_ptr<Catalog> catalog_;
  Projection projection_;
  std::optional<RowDecoder> unframed_;
  std::optional<Resolution> unframed_keys_;
  std::map<std::int32_t, RowDecoder> framed_;
  std::map<std::int32_t, Resolution> framed_keys_;
  std::map<std::string, KeyFraming, std::less<>> key_framings_;
};

}  // namespace
}  // namespace io::detail::avro

PayloadFormat avro_payloads(const AvroOptions& options) {
  return [catalog = std::make_shared<io::detail::avro::Catalog>(options)](const std::vector<Field>& fields) {
    return std::make_unique<io::detail::avro::AvroDecoder>(catalog, fields);
  };
}

std::string read_avro_schema(const std::string& path) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::ifstream file(path, std::ios::binary);
  std::string text(io::detail::avro::max_schema_size + 1, '\0');
  if (!file || file.read(text.data(), std::ssize(text)).bad()) {
    throw InvalidPipeline(fmt::format("cannot read the Avro schema in {}: {}; check the path", path,
                                      std::generic_category().message(errno)));
  }
  text.resize(file.gcount());
  std::string json = text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  if (!io::detail::avro::given_schema(json, path))
    throw InvalidPipeline(path + " is empty; put an Avro schema in it");
  return json;
}

}  // namespace tidemark
