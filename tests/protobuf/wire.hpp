#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "avro/encoding.hpp"
#include "tidemark/io/schemas.hpp"

// Protobuf by hand, for the bytes that no writer would give.

namespace tidemark::protobuf_test {

using avro_test::outcome;
using avro_test::outcomes;

inline std::string varint(std::uint64_t bits) {
  std::string bytes;
  for (; bits >= 0x80; bits >>= 7U) bytes += static_cast<char>(bits | 0x80U);
  return bytes + static_cast<char>(bits);
}

inline std::string field(std::uint64_t number, std::int64_t value) {
  return varint(number << 3U) + varint(static_cast<std::uint64_t>(value));
}

inline std::string field(std::uint64_t number, const std::string& bytes) {
  return varint(number << 3U | 2U) + varint(bytes.size()) + bytes;
}

inline std::string proto3(std::string_view declarations) {
  return std::string(R"(syntax = "proto3"; )").append(declarations);
}

}  // namespace tidemark::protobuf_test
