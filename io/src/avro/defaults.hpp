#pragma once

#include <optional>

#include "avro/schema.hpp"

namespace tidemark::io::detail::avro {

/// A field's default, as if it had been written. Nothing if it has none, or one that is not of its type.
[[nodiscard]] std::optional<Value> default_of(const Type::Field& field);

}  // namespace tidemark::io::detail::avro
