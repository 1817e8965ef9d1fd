#include "deserialize/schema_cache.hpp"

#include <fmt/core.h>

#include <utility>

#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/json.hpp"

namespace tidemark::io::detail::registry {
namespace {

JsonSchema json_schema_of(std::string_view text) {
  const Value json = parse_json(text).value_or(Value{});
  const Value& properties = member_of(json, "properties");
  JsonSchema schema;
  if (properties.kind() != Value::Kind::object) return schema;
  for (const Member& property : properties.as_object()) schema.properties.push_back(property.name);
  return schema;
}

ParsedSchema parse_schema(const SchemaText& schema, const SchemaId& id, bool connect_types) try {
  if (schema.type == SchemaType::json) return json_schema_of(schema.text);
  if (schema.type == SchemaType::protobuf) return protobuf::Schema::of_registered(schema);
  std::vector<std::string> references;
  references.reserve(schema.referred.size());
  for (const SchemaText::Referred& referred : schema.referred) references.push_back(referred.text);
  return std::make_shared<const avro::Schema>(schema.text, references, connect_types);
} catch (const BadInput& error) {
  throw BadInput(fmt::format("schema {} is not {} schema: {}; correct the producer", id.text(),
                             schema.type == SchemaType::avro ? "an Avro" : "a Protobuf", error.what()));
}

}  // namespace

GivenSchemas::GivenSchemas(const SchemaOptions& options)
    : avro_values(avro::given_schema(options.avro_schema, "the schema", options.connect_types)),
      avro_keys(avro::given_schema(options.avro_key_schema, "the key schema", options.connect_types)) {
  if (options.proto.empty()) {
    if (options.proto_message.empty() && options.proto_key_message.empty()) return;
    throw InvalidPipeline(in_users_terms("a message's name needs the schema that has it; give --proto FILE"));
  }
  const protobuf::Schema& files = proto.emplace(protobuf::Schema::of_contents(options.proto));
  if (!options.proto_key_message.empty())
    proto_keys = &files.message(options.proto_key_message, "--proto-key-message");
  const bool is_only_for_keys = proto_keys != nullptr && (avro_values || !options.registry.url.empty());
  if (!options.proto_message.empty() || !is_only_for_keys)
    proto_values = &files.message(options.proto_message, "--proto-message");
  if (avro_keys && proto_keys != nullptr)
    throw InvalidPipeline(
        in_users_terms("keys have one format; remove --avro-key-schema or --proto-key-message"));
}

SchemaCache::SchemaCache(const SchemaOptions& options)
    : given(options),
      connect_types_(options.connect_types),
      notify_(options.registry.notify),
      for_ids_(options.registry.lag, options.registry.stop, options.registry.notify, real_clock()),
      for_doubtful_ids_(options.registry.lag / 10, options.registry.stop, nullptr, real_clock()) {
  if (!options.registry.url.empty()) {
    registry_ = std::make_unique<Client>(options.registry);
  } else if (!given.avro_values && given.proto_values == nullptr) {
    throw InvalidPipeline(in_users_terms(
        "these messages need a schema; give --schema-registry URL or --avro-schema FILE, or --proto FILE"));
  } else if (given.avro_values && given.proto_values != nullptr) {
    throw InvalidPipeline(
        in_users_terms("only a registry can tell Avro messages from Protobuf ones; remove --avro-schema FILE "
                       "or --proto FILE"));
  }
}

const ParsedSchema& SchemaCache::schema(const SchemaId& id, const std::string& subject) {
  return find({id, subject}, for_ids_);
}

const ParsedSchema& SchemaCache::schema_if_any(const SchemaId& id, const std::string& subject) {
  return find({id, subject}, for_doubtful_ids_);
}

const ParsedSchema& SchemaCache::find(Name name, LagWaiter& waiter) {
  if (!name.first.guid.empty()) name.second.clear();
  const std::scoped_lock lock(mutex_);
  if (const auto known = schemas_.find(name); known != schemas_.end()) return *known->second;
  if (const auto known = unreadable_.find(name); known != unreadable_.end()) throw BadInput(known->second);
  try {
    const SchemaText text = waiter.fetch(*registry_, name.first, name.second);
    auto same = parsed_.find(text);
    if (same == parsed_.end())
      same = parsed_.emplace(text, parse_schema(text, name.first, connect_types_)).first;
    schemas_.emplace(name, &same->second);
    return same->second;
  } catch (const UnknownSchema&) {
    throw;
  } catch (const BadInput& error) {
    unreadable_.emplace(name, error.what());
    throw;
  }
}

KeyFraming SchemaCache::key_framing(std::string_view topic) {
  const std::scoped_lock lock(mutex_);
  auto known = key_framings_.find(topic);
  if (known == key_framings_.end()) known = key_framings_.emplace(topic, registry_->key_framing(topic)).first;
  return known->second;
}

void SchemaCache::notify_once(const std::string& note) {
  const std::scoped_lock lock(mutex_);
  if (notify_ && notes_.insert(note).second) notify_(note);
}

}  // namespace tidemark::io::detail::registry
