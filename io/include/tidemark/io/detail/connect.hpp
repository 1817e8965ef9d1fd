#pragma once

#include <string_view>
#include <vector>

#include "tidemark/io/format.hpp"
#include "tidemark/io/value.hpp"

// Kafka Connect's JSON converter writes `{"schema": …, "payload": …}`, and only the schema tells a decimal
// from text, or a date from a number. All that is here throws `BadInput` for a value that belies its schema.

namespace tidemark::io::detail {

/// The payload of such an envelope, with its logical types read. Any other value stays as it is.
[[nodiscard]] Value without_envelope(Value value);

/// The same for a message's key, which may still be the text of JSON.
[[nodiscard]] Value key_without_envelope(Value key);

/// Reads fields from the payloads of envelopes. Safe on several threads at once.
class EnvelopeOpener {
 public:
  EnvelopeOpener(std::vector<Field> fields, bool of_messages);

  /// What is to be decoded of the envelopes.
  [[nodiscard]] const std::vector<Field>& source_fields() const { return source_fields_; }

  /// Makes a row of those one of the fields that it was made for.
  void open(Row& row) const;

 private:
  std::vector<Field> fields_;
  std::vector<Field> source_fields_{{std::string(Field::whole_record)}};
};

/// Whether a field comes from the message or the file that holds a record, and not from the record.
[[nodiscard]] bool is_place_field(std::string_view name, bool of_messages);

}  // namespace tidemark::io::detail
