#pragma once

#include <memory>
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
  ~MessageDecoder();

  /// The fields in order, with `_file` and `_line` null. Throws `BadInput` if the message is bad.
  [[nodiscard]] Row decode(std::string_view message);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tidemark
