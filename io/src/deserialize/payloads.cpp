#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "avro/row_decoder.hpp"
#include "avro/scanner.hpp"
#include "deserialize/key_decoder.hpp"
#include "deserialize/schema_cache.hpp"
#include "protobuf/scanner.hpp"
#include "read/formats.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/detail/seen_fields.hpp"
#include "tidemark/io/detail/value_path.hpp"
#include "tidemark/io/schemas.hpp"

namespace tidemark {
namespace io::detail::registry {
namespace {

/// Finds each message's schema, and gives the runs of messages that share one to its decoder.
class SchemaPayloads final : public PayloadDecoder {
 public:
  SchemaPayloads(std::shared_ptr<SchemaCache> cache, const std::vector<Field>& fields)
      : cache_(std::move(cache)), keys_(*cache_), wanted_fields_(fields), scanned_(fields.size()) {
    const GivenSchemas& given = cache_->given;
    if (given.avro_values) avro::require_fields(given.avro_values, wanted_fields_);
    if (given.proto_values != nullptr) {
      unframed_ = protobuf::message_decoder(*given.proto_values, wanted_fields_, scanned_);
      check_given_message();
    } else if (!cache_->has_registry()) {
      unframed_ = avro::message_decoder(given.avro_values, nullptr, wanted_fields_, scanned_);
    }
  }

  void decode(std::string_view payload, Row& row) override { decode_message({.payload = payload}, row); }

  void decode_message(const Message& message, Row& row) override {
    try {
      const Body body = body_of(message);
      bytes_.assign(body.bytes).append(record_padding, '\0');
      body.decoder->decode({bytes_.data(), body.bytes.size()}, row);
    } catch (const Malformed& error) {
      throw BadInput(misfit(message, error.what()));
    }
    wanted_fields_.fill_repeats(row);
  }

  Reasons decode_all(std::span<const Message> messages, std::span<Vector> fields) override {
    const std::size_t first_row = fields.empty() ? 0 : fields.front().size();
    Reasons reasons;
    for (std::size_t done = 0; done < messages.size();) done = decode_run(messages, done, fields, reasons);
    for (const auto slot : {wanted_fields_.file, wanted_fields_.line_number}) {
      for (std::size_t left = messages.size(); slot && left > 0; --left) fields[*slot].push_null();
    }
    wanted_fields_.fill_repeats(fields, first_row);
    return reasons;
  }

  Value decode_key(std::string_view key) override { return key_of({.key = key}); }
  Value key_of(const Message& message) override { return keys_.decode(message); }

 private:
  /// A message without its frame.
  struct Body {
    RecordDecoder* decoder = nullptr;
    std::string_view bytes;
  };

  /// A frame that has been seen. None is the start of another.
  struct KnownFrame {
    std::string topic;
    std::string bytes;
    RecordDecoder* decoder = nullptr;
  };

  static constexpr std::size_t most_known_frames = 32;

  /// So many stay in the cache from being copied until they are decoded.
  static constexpr std::size_t enough_bytes = std::size_t{256} << 10U;

  /// Decodes the messages from `first` on that have one decoder, or some of them, and says where it ended.
  std::size_t decode_run(std::span<const Message> messages, std::size_t first, std::span<Vector> fields,
                         Reasons& reasons) {
    RecordDecoder* decoder = nullptr;
    std::size_t size = 0;
    records_.clear();
    std::size_t end = first;
    for (; end < messages.size() && size < enough_bytes && records_.size() < RecordDecoder::scan_size;
         ++end) {
      const Body body = body_or_reason(messages[end], end, reasons);
      if (body.decoder == nullptr || (decoder != nullptr && body.decoder != decoder)) break;
      decoder = body.decoder;
      records_.push_back(
          {.begin = static_cast<std::uint32_t>(size), .size = static_cast<std::uint32_t>(body.bytes.size())});
      if (const std::size_t room = size + body.bytes.size() + record_padding; bytes_.size() < room)
        bytes_.resize(room + room / 2);
      size += body.bytes.copy(&bytes_[size], body.bytes.size());
      bytes_[size++] = '\0';  // It ends any scan of JSON.
    }
    if (decoder != nullptr) {
      bytes_.resize(std::max(bytes_.size(), size + record_padding));
      std::fill_n(&bytes_[size], record_padding, '\0');
      for (auto& [index, cause] : decoder->decode_all(wanted_fields_, bytes_.data(), records_, fields))
        reasons.emplace(first + index, reason_for(messages[first + index], std::move(cause)));
    }
    if (!reasons.contains(end)) return end;
    for (const WantedFields::Wanted& wanted : wanted_fields_.named) fields[wanted.slot].push_null();
    if (const auto whole = wanted_fields_.whole_record) fields[*whole].push_null();
    return end + 1;
  }

  /// The body has no decoder if the message is bad, and `reasons` then says why.
  Body body_or_reason(const Message& message, std::size_t index, Reasons& reasons) {
    try {
      if (message.payload) return body_of(message);
      reasons.emplace(index, "the message has no value");
    } catch (const Malformed& error) {
      reasons.emplace(index, misfit(message, error.what()));
    } catch (const BadInput& error) {
      reasons.emplace(index, error.what());
    }
    return {};
  }

  /// A decoder serves every id of its schema, so only the message can say which one it did not fit.
  std::string reason_for(const Message& message, std::string cause) {
    try {
      Row row(wanted_fields_.size);
      decode_message(message, row);
      return cause;
    } catch (const BadInput& error) {
      return error.what();
    }
  }

  /// Bytes that start with the message's frame, if it has one.
  [[nodiscard]] std::optional<std::string_view> frame_of(const Message& message) const {
    if (!cache_->has_registry()) return std::nullopt;
    if (const auto header =
            message.headers.empty() ? std::nullopt : message.headers.last(value_schema_header))
      return header;
    if (unframed_ && !begins_as_frame(message.payload.value_or(""))) return std::nullopt;
    return message.payload;
  }

  Body body_of(const Message& message) {
    std::string_view payload = message.payload.value_or("");
    const std::optional<std::string_view> frame = frame_of(message);
    if (!frame) return {unframed_.get(), payload};
    const auto found = std::ranges::find_if(known_frames_, [&](const KnownFrame& each) {
      return frame->starts_with(each.bytes) && message.topic == each.topic;
    });
    const KnownFrame& known = found != known_frames_.end() ? *found : learn(*frame, message.topic);
    if (frame->data() == payload.data()) payload.remove_prefix(known.bytes.size());
    return {known.decoder, payload};
  }

  const KnownFrame& learn(std::string_view frame, std::string_view topic) {
    std::string_view rest = frame;
    const std::optional<SchemaId> id = take_schema_id(rest);
    if (!id) {
      throw BadInput(
          advice("the message does not start with a zero byte and a schema's id, and no header has one; if "
                 "it is plain Protobuf, give --proto FILE, and if plain Avro, --avro-schema FILE in place of "
                 "the registry"));
    }
    const ParsedSchema& schema = cache_->schema(*id, subject_for(topic, "value"));
    RecordDecoder& decoder = decoder_for(schema, take_message_type(schema, rest), *id);
    if (known_frames_.size() == most_known_frames) known_frames_.clear();
    return known_frames_.emplace_back(
        KnownFrame{std::string(topic), std::string(frame.substr(0, frame.size() - rest.size())), &decoder});
  }

  RecordDecoder& decoder_for(const ParsedSchema& schema, const protobuf::pb::Descriptor* type,
                             const SchemaId& id) {
    if (const auto known = decoders_.find({&schema, type}); known != decoders_.end()) return *known->second;
    const GivenSchemas& given = cache_->given;
    if (type != nullptr && given.proto_values != nullptr &&
        protobuf::have_one_name(*type, *given.proto_values))
      return *unframed_;
    std::unique_ptr<RecordDecoder> made;
    if (const auto* const json = std::get_if<JsonSchema>(&schema)) {
      made = json_decoder(wanted_fields_, seen_fields_);
      tell_of_unlisted_fields(*json, id);
    } else {
      auto binary = type != nullptr ? protobuf::message_decoder(*type, wanted_fields_, scanned_)
                                    : avro::message_decoder(std::get<avro::SharedSchema>(schema),
                                                            given.avro_values, wanted_fields_, scanned_);
      tell_of_missing_fields(*binary, "schema " + id.text());
      made = std::move(binary);
    }
    return *decoders_.try_emplace({&schema, type}, std::move(made)).first->second;
  }

  /// With a registry, other types of message may come, and may have what this one lacks.
  void check_given_message() {
    if (cache_->has_registry()) {
      tell_of_missing_fields(*unframed_, "the given Protobuf message");
      return;
    }
    for (const WantedFields::Wanted& wanted : wanted_fields_.named) {
      if (unframed_->has(wanted.name)) continue;
      throw InvalidPipeline(fmt::format("the Protobuf message has no field {}; {}", in_quotes(wanted.name),
                                        suggest_name(wanted.name, unframed_->names())));
    }
  }

  /// A later schema may add the field, so this is no error; but it may be misspelt.
  void tell_of_missing_fields(const SchemaDecoder& decoder, const std::string& schema) {
    for (const auto& [name, slot, required] : wanted_fields_.named) {
      if (required || decoder.has(name)) continue;
      cache_->notify_once(fmt::format("{} has no field {}, which is null in its messages; {}", schema,
                                      in_quotes(name), suggest_name(name, decoder.names())));
    }
  }

  void tell_of_unlisted_fields(const JsonSchema& schema, const SchemaId& id) {
    for (const WantedFields::Wanted& wanted : wanted_fields_.named) {
      const auto leads_to_it = [&](const std::string& name) {
        return path_after(name, wanted.name).has_value();
      };
      if (wanted.required || schema.properties.empty() || std::ranges::any_of(schema.properties, leads_to_it))
        continue;
      cache_->notify_once(fmt::format("schema {} does not list a field {}; {}", id.text(),
                                      in_quotes(wanted.name), suggest_name(wanted.name, schema.properties)));
    }
  }

  [[nodiscard]] std::string misfit(const Message& message, std::string_view cause) const {
    std::string_view frame = frame_of(message).value_or("");
    if (const std::optional<SchemaId> id = take_schema_id(frame)) {
      return fmt::format("the message does not fit schema {}: {}; check that the producer uses this registry",
                         id->text(), cause);
    }
    const bool may_be_framed = message.payload.value_or("").starts_with('\0');
    return fmt::format("the message does not fit the schema: {}; give the schema that wrote it{}", cause,
                       may_be_framed ? in_users_terms(", or --schema-registry if it starts with an id") : "");
  }

  std::shared_ptr<SchemaCache> cache_;
  KeyDecoder keys_;
  WantedFields wanted_fields_;
  SeenFields seen_fields_{
      wanted_fields_};  // JSON's decoder needs one. The schemas tell of misspelt fields here.
  std::vector<ScannedField> scanned_;

  std::unique_ptr<SchemaDecoder> unframed_;
  std::map<std::pair<const ParsedSchema*, const protobuf::pb::Descriptor*>, std::unique_ptr<RecordDecoder>>
      decoders_;
  std::vector<KnownFrame> known_frames_;

  // The bodies that are being decoded, with the padding that decoders need.
  std::string bytes_;
  std::vector<Located> records_;
};

}  // namespace
}  // namespace io::detail::registry

PayloadFormat schema_payloads(const SchemaOptions& options) {
  return [cache = std::make_shared<io::detail::registry::SchemaCache>(options)](
             const std::vector<Field>& fields) {
    return std::make_unique<io::detail::registry::SchemaPayloads>(cache, fields);
  };
}

std::string read_proto(const std::string& path) {
  return io::detail::protobuf::Schema::of_file(path).descriptor_set();
}

}  // namespace tidemark
