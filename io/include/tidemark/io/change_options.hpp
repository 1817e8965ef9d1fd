#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tidemark {

enum class ChangeFormat : std::uint8_t {
  upsert,   ///< A record is its key's row. A tombstone removes that, as does a record with `__deleted`.
  debezium  ///< Debezium's change events, whole or flattened.
};

/// How records are read as the changes of a table.
struct ChangeOptions {
  ChangeFormat format = ChangeFormat::upsert;

  /// The fields that tell rows apart. By default a message's key does. Files need them.
  std::vector<std::string> primary_key;
};

}  // namespace tidemark
