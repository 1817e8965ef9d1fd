#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "avro/schema.hpp"

namespace tidemark::io::detail::avro {

/// How a value that was written as one type is read as another.
struct Conversion {
  /// A writer's field that the reader keeps, and where. Without a conversion it is skipped.
  struct Step {
    const Conversion* conversion = nullptr;
    std::size_t member = 0;
  };

  const Type* writer = nullptr;
  const Type* reader = nullptr;  ///< A union only if the writer is one.

  /// If not empty, why such a value is bad. Nothing fails until one is met, as a union may never pick it.
  std::string refusal;

  Logical logical;
  std::vector<Value> symbols;               ///< For each of the writer's; null if the reader has none for it.
  std::vector<Step> steps;                  ///< For each of the writer's fields.
  std::vector<Member> members;              ///< The reader's fields, with the defaults of those not written.
  std::size_t members_size = 0;             ///< In bytes, about.
  const Conversion* items = nullptr;        ///< Of an array or a map.
  std::vector<const Conversion*> branches;  ///< For each of the writer's.
};

/// Avro's schema resolution, worked out once for a pair of schemas.
class Resolution {
 public:
  /// Without a `reader`, values are read as they were written.
  Resolution(SharedSchema writer, SharedSchema reader);
  Resolution(const Resolution&) = delete;
  Resolution& operator=(const Resolution&) = delete;

  [[nodiscard]] const Conversion& root() const { return conversions_.front(); }

 private:
  /// `where` names the field, for a refusal.
  const Conversion* conversion_for(const Type& writer, const Type& reader, std::string_view where);
  void complete(Conversion& conversion, std::string_view where);
  void match_fields(Conversion& conversion);

  SharedSchema writer_;
  SharedSchema reader_;
  std::deque<Conversion> conversions_;
  std::vector<std::string_view> places_;  // For each conversion.
  std::map<std::pair<const Type*, const Type*>, const Conversion*> known_;
};

}  // namespace tidemark::io::detail::avro
