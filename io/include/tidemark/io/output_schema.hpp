#pragma once

#include <cstdint>
#include <string>

#include "tidemark/io/registry.hpp"

namespace tidemark {

/// How the keys or the values of a topic's messages are written in Avro or Protobuf.
struct OutputSchema {
  enum class Format : std::uint8_t { avro, protobuf };

  Format format = Format::avro;

  /// An Avro schema's JSON, the text of a `.proto` file or a descriptor set. If it is empty, the subject's
  /// latest schema serves, and if there is none, one is derived from the columns. A derived schema gets a new
  /// version whenever a row needs one.
  std::string text;

  /// For Protobuf: the name of the message type, if there are several.
  std::string message;

  /// The schema is registered there, and each message starts with its id, as Confluent's deserializers
  /// expect. Without a URL there must be a `text`, and messages are bare.
  RegistryOptions registry;

  /// `{topic}` stands for the topic, and `{record}` for the full name of the record or message type. By
  /// default it is `{topic}-value` or `{topic}-key`.
  std::string subject;
};

/// The `format` and the `text` for a file: Avro if it ends with `.avsc` or `.json`, and else a `.proto` file
/// with its imports, or a descriptor set. Throws `InvalidPipeline` if it is none of those.
[[nodiscard]] OutputSchema read_output_schema(const std::string& path);

}  // namespace tidemark
