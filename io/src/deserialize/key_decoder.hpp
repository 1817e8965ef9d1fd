#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "avro/resolution.hpp"
#include "deserialize/schema_cache.hpp"
#include "protobuf/types.hpp"

namespace tidemark::io::detail::registry {

/// Reads a key by the schema that it names, or else by the given one, or else as text. For one thread at a
/// time. The cache must outlive it.
class KeyDecoder {
 public:
  explicit KeyDecoder(SchemaCache& cache) : cache_(cache) {}

  /// Throws `BadInput`.
  [[nodiscard]] Value decode(const Message& message);

 private:
  Value decode_if_framed(std::string_view key, std::string_view topic);
  Value decode_framed(std::string_view frame, std::optional<std::string_view> body, std::string_view topic,
                      bool expects_schema);
  Value read_avro(const avro::SharedSchema& schema, std::string_view bytes);
  Value read_protobuf(const protobuf::pb::Descriptor& type, std::string_view bytes);
  KeyFraming key_framing(std::string_view topic);

  SchemaCache& cache_;
  std::map<std::tuple<SchemaId, std::string>, const ParsedSchema*, std::less<>> schemas_;  // By id and topic.
  std::map<const avro::Schema*, avro::Resolution> avro_;
  std::map<const protobuf::pb::Descriptor*, protobuf::TypeGraph> protobuf_;
  std::map<std::string, KeyFraming, std::less<>> key_framings_;
};

}  // namespace tidemark::io::detail::registry
