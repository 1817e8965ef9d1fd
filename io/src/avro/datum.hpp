#pragma once

#include <cstddef>

#include "avro/cursor.hpp"
#include "avro/resolution.hpp"

// `depth` counts the records, arrays and maps round the value.

namespace tidemark::io::detail::avro {

/// Passes over a value. Throws `Malformed`.
void skip(const Type& type, Cursor& cursor, std::size_t depth = 0);

/// Throws `Malformed`, or `BadInput` if the value is well formed but cannot be converted.
[[nodiscard]] Value read(const Conversion& conversion, Cursor& cursor, std::size_t depth = 0);

/// The same, but a plain value that is out of range, or an unknown symbol, is `unreadable`.
[[nodiscard]] Value read_in_envelope(const Conversion& conversion, Cursor& cursor, std::size_t depth = 0);

/// Throws `Malformed` unless all has been read.
inline void require_end(const Cursor& cursor) {
  if (!cursor.rest().empty()) throw Malformed("there is more after its last value");
}

}  // namespace tidemark::io::detail::avro
