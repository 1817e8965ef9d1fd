#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/support.hpp"
#include "tidemark/io/avro.hpp"

// Avro by hand, for the bytes that no writer would give.

namespace tidemark::avro_test {

inline std::string number(std::int64_t value) {
  std::string bytes;
  auto bits = static_cast<std::uint64_t>(value) << 1U ^ static_cast<std::uint64_t>(value >> 63);
  for (; bits >= 0x80; bits >>= 7U) bytes += static_cast<char>(bits | 0x80U);
  return bytes + static_cast<char>(bits);
}

inline std::string counted(std::string_view bytes) { return number(std::ssize(bytes)).append(bytes); }

/// `fields` is JSON, without its brackets.
inline std::string record_of(const std::string& fields) {
  return R"({"type":"record","name":"R","fields":[)" + fields + "]}";
}

/// A record with one field, `x`.
inline std::string holding(const std::string& type) {
  return record_of(R"({"name":"x","type":)" + type + "}");
}

/// The row in JSON, or `bad: REASON`.
inline std::string outcome(const MessageReader& reader, std::string_view payload,
                           std::optional<std::string_view> key = std::nullopt) {
  try {
    Row row;
    reader.decoder().decode({.key = key, .payload = payload}, row);
    return io_test::json_of(row);
  } catch (const BadInput& error) {
    return std::string("bad: ") + error.what();
  }
}

}  // namespace tidemark::avro_test
