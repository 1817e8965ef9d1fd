#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tidemark/io/detail/row_formatter.hpp"
#include "tidemark/sinks/detail/message_columns.hpp"
#include "tidemark/sinks/detail/outgoing_message.hpp"

namespace tidemark::sinks {

using detail::TopicElement;
using detail::TopicElements;

class ColumnSerializer;

/// Formats elements as messages, one after another in a string, from which `take_message` takes them.
class MessageEncoder {
 public:
  /// Throws `InvalidPipeline` if the options do not suit the shape.
  MessageEncoder(const std::string& topic, const TopicShape& shape, const KafkaWriteOptions& options);
  ~MessageEncoder();

  /// Whether it writes with a schema, which may grow with the rows, and may have to wait for its registry.
  /// Then it must be opened, and be given the elements in order. Otherwise it is safe on several threads at
  /// once.
  [[nodiscard]] bool has_schema() const { return keys_ || values_; }
  void open();

  void append(std::string& out, const TopicElements& elements) const;

 private:
  void append_message(std::string& out, const TopicElement& element) const;
  [[nodiscard]] bool append_key(std::string& out, const TopicElement& element) const;
  [[nodiscard]] std::vector<Member> key_members(const TopicElement& element) const;

  MessageColumns columns_;
  std::unique_ptr<ColumnSerializer> keys_;
  std::unique_ptr<ColumnSerializer> values_;
  std::optional<RowFormatter> formatter_;  // Unless there are `values_`.
  bool event_timestamps_;
  bool tombstones_;
};

}  // namespace tidemark::sinks
