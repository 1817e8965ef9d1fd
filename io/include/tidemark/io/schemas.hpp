#pragma once

#include <string>

#include "tidemark/io/message.hpp"
#include "tidemark/io/registry.hpp"

namespace tidemark {

/// How to read messages that have a schema: Avro, Protobuf, or JSON behind a registry's frame.
struct SchemaOptions {
  /// If it has a URL, each message names its schema, in its first bytes or in a header. The type of that
  /// schema decides how the message is read.
  RegistryOptions registry;

  /// An Avro schema's JSON text, as from `read_avro_schema`. Without a registry, it is the schema that
  /// messages were written with. With one, Avro records are converted to it by Avro's rules of evolution.
  std::string avro_schema;

  /// The same for keys that name no schema. By default such a key is text.
  std::string avro_key_schema;

  /// What `read_proto` gave, or any descriptor set, or the text of a `.proto` file that imports only the
  /// types of Google and Confluent.
  std::string proto;

  /// The type in `proto` of messages that name no schema. It may be left out if there is only one. With a
  /// registry, it also reads the messages that were written with another version of that type.
  std::string proto_message;

  /// The type in `proto` of keys that name no schema.
  std::string proto_key_message;

  /// Whether to read the dates, times and decimals that Debezium marks in Avro with names of its own.
  bool connect_types = false;
};

/// For `KafkaReadOptions::payload_format`. A message is bad if it names no schema where it must, if the
/// registry still does not know its id after `RegistryOptions::lag`, or if it does not fit its schema. It is
/// never bad because of an outage.
///
/// Throws `InvalidPipeline` if there is neither a registry nor a schema, or if one of them is malformed. The
/// registry is first asked when a message needs it.
[[nodiscard]] PayloadFormat schema_payloads(const SchemaOptions& options);

/// A descriptor set of a `.proto` file and all that it imports, which is looked for in the file's folder and
/// in each above that. The file may also be a descriptor set. Throws `InvalidPipeline` if it is neither.
[[nodiscard]] std::string read_proto(const std::string& path);

}  // namespace tidemark
