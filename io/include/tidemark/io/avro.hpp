#pragma once

#include <chrono>
#include <stop_token>
#include <string>

#include "tidemark/io/message.hpp"

namespace tidemark {

/// How to read Avro messages. Container files need none of this: see `Format::avro`.
struct AvroOptions {
  /// A schema registry: `http://` or `https://`, then `USER:PASSWORD@` if it asks, then `HOST:PORT` and any
  /// path. Each message starts with a zero byte and the id of its schema, in four bytes.
  std::string registry;

  /// A schema's JSON text. With a registry, records are converted to it by Avro's rules of evolution. Without
  /// one, it is the schema that they were written with, and messages have no prefix.
  std::string schema;

  /// The JSON text of the schema of keys that have no prefix. By default a key is text, unless there is a
  /// registry and the key has the prefix of one of its schemas.
  std::string key_schema;

  /// While the registry is down, decoding waits and asks again. After this long the run fails.
  Duration retry_for = std::chrono::minutes{10};

  /// Ends such a wait, which `Pipeline::stop` and `drain` cannot do. Request it just after calling either.
  std::stop_token stop;

  /// Told when an outage begins and ends.
  Notify notify;

  /// How long to keep asking for an id that the registry lacks, as a replica may be behind.
  Duration registry_lag = std::chrono::seconds{20};
};

/// `schema_payloads`, with only the options that Avro has.
[[nodiscard]] PayloadFormat avro_payloads(const AvroOptions& options);

/// The text of a schema file, usually `.avsc`. Throws `InvalidPipeline` if it cannot be read or is no schema.
[[nodiscard]] std::string read_avro_schema(const std::string& path);

}  // namespace tidemark
