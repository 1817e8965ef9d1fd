#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tidemark/io/output_schema.hpp"
#include "tidemark/jobs/option.hpp"
#include "tidemark/sinks/header_column.hpp"

namespace tidemark::jobs {

struct SchemaFile {
  OutputSchema::Format format = OutputSchema::Format::avro;
  std::string text;
};

/// The settings of an output that is a Kafka topic.
struct TopicSpec {
  /// For keys or for values.
  struct Schema {
    std::optional<OutputSchema::Format> format;
    std::optional<SchemaFile> file;
    std::string message;

    [[nodiscard]] bool is_used() const { return format || file; }
  };

  Schema values;
  Schema keys;
  std::string registry;  ///< It may hold a password.
  std::string subject;
  std::vector<HeaderColumn> headers;
  bool tombstones = false;

  [[nodiscard]] bool has_schema() const { return values.is_used() || keys.is_used(); }
};

/// All but `--output-format`, which files have too.
[[nodiscard]] Options options(TopicSpec& spec);

/// `avro` or `protobuf`, and else nothing.
[[nodiscard]] std::optional<OutputSchema::Format> schema_format_named(std::string_view name);

}  // namespace tidemark::jobs
