#pragma once

#include <fmt/core.h>
#include <google/protobuf/descriptor.h>

#include <string>
#include <string_view>
#include <vector>

#include "registry/client.hpp"

// A field cannot change its type. So in a derived schema, a value that its field cannot hold goes to a spare
// field beside it, such as 2.5 to `price__as_double`, and is read back as the field's own.

namespace tidemark::io::detail::protobuf {

[[nodiscard]] inline std::string spare_name(std::string_view field, std::string_view type) {
  return fmt::format("{}__as_{}", field, type);
}

/// Each takes more kinds of value than those before it.
[[nodiscard]] inline std::vector<const google::protobuf::FieldDescriptor*> spares_of(
    const google::protobuf::FieldDescriptor& field) {
  std::vector<const google::protobuf::FieldDescriptor*> spares;
  if (std::string_view(field.file()->package()) != registry::derived_namespace) return spares;
  for (const std::string_view type : {"double", "string", "bytes"}) {
    const auto* const spare = field.containing_type()->FindFieldByName(spare_name(field.name(), type));
    if (spare != nullptr && std::string_view(spare->type_name()) == type) spares.push_back(spare);
  }
  return spares;
}

}  // namespace tidemark::io::detail::protobuf
