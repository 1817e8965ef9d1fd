#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/io/value.hpp"

namespace tidemark::io::detail {

/// Which record of the input each item of a chunk is from, where one record may hold several. Those of one
/// record are a bundle, so no checkpoint comes between them. Until it is told otherwise, each item is a
/// record.
class Items {
 public:
  /// Items come in order. `part` is an object, or the JSON text of one; or null if the item is the whole
  /// record.
  void add(std::size_t item, bool continues, Value part) {
    while (parts_.size() < item) parts_.push_back({record_of(parts_.size()), {}});
    parts_.push_back({record_of(item) - (continues ? 1 : 0), std::move(part)});
  }

  [[nodiscard]] std::size_t record_of(std::size_t item) const {
    if (item < parts_.size()) return parts_[item].record;
    return parts_.empty() ? item : parts_.back().record + 1 + item - parts_.size();
  }

  [[nodiscard]] bool continues(std::size_t item) const {
    return item > 0 && record_of(item) == record_of(item - 1);
  }

  /// Null if the item is the whole record.
  [[nodiscard]] const Value* part(std::size_t item) const {
    return item < parts_.size() && !parts_[item].value.is_null() ? &parts_[item].value : nullptr;
  }

  /// The JSON of a `part` that is not null.
  [[nodiscard]] std::string text_of(std::size_t item) const {
    const Value& value = parts_[item].value;
    return value.kind() == Value::Kind::text ? std::string(value.as_text()) : to_string(value);
  }

 private:
  struct Part {
    std::size_t record;
    Value value;
  };

  std::vector<Part> parts_;
};

/// A chunk that may have several items for a record. It is reached by `dynamic_cast` from `ChunkBase`.
class Itemized {
 public:
  virtual ~Itemized() = default;

  [[nodiscard]] const Items& items() const { return items_; }

 protected:
  Items items_;
};

}  // namespace tidemark::io::detail
