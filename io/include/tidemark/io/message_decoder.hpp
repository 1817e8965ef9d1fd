#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/format.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark {

/// Decodes records that come one at a time, as from a broker. For one thread at a time.
class MessageDecoder {
 public:
  /// JSON or text; CSV has no header here. Throws `InvalidPipeline` if the options or the fields are wrong.
  explicit MessageDecoder(const std::vector<Field>& fields, const FormatOptions& options = {});

  /// A decoder for another thread. The two share which fields have been seen.
  MessageDecoder(const MessageDecoder& other);
  MessageDecoder& operator=(const MessageDecoder&) = delete;
  ~MessageDecoder();

  /// The fields in order, with `_file` and `_line` null. Throws `BadInput` if the message is bad.
  [[nodiscard]] Row decode(std::string_view message);

  /// The same, into a row that has a null for each field.
  void decode(std::string_view message, Row& row);

  /// Adds a value for each message to the vector of each field. Returns why those that are bad are so, by
  /// their index. Their values mean nothing.
  [[nodiscard]] std::map<std::size_t, std::string> decode_all(std::span<const std::string_view> messages,
                                                              std::span<io::detail::Vector> fields);

  /// Throws `InvalidPipeline` if there were JSON messages, and a field was in none of them.
  void finish() const;

  /// Which fields have been seen, for `SourceBase::save` and `restore`. Restore before making copies.
  [[nodiscard]] std::string save() const;
  void restore(std::string_view saved);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tidemark
