#pragma once

#include <boost/crc.hpp>

#include <cstdint>
#include <string>

#include "kafka/direct/wire.hpp"
#include "tidemark/bytes.hpp"

namespace tidemark::testing {

inline std::string varint(std::int64_t number) {
  Encoder out;
  detail::put_zigzag(number, out);
  return std::string(out.bytes());
}

inline std::string counted(const std::string& bytes) { return varint(std::ssize(bytes)) + bytes; }

/// Its time is as far from its batch's first as its offset is.
inline std::string made_record(std::int64_t offset_in_batch, const std::string& key = "k") {
  return counted('\0' + varint(offset_in_batch) + varint(offset_in_batch) + counted(key) + counted("v") +
                 varint(0));
}

/// A record batch such as a broker cannot be made to give on demand. Its checksum is always right.
struct MadeBatch {
  static constexpr std::uint16_t transactional = 0x10;
  static constexpr std::uint16_t marker = 0x30;

  std::int64_t first_offset = 0;
  std::int32_t offsets = 1;
  std::uint16_t attributes = 0;
  std::int64_t producer = -1;
  std::int64_t first_time = 1000;
  std::int32_t count = 1;
  std::string records = made_record(0);
  std::int8_t version = 2;

  [[nodiscard]] std::string bytes() const {
    sources::WireWriter fields;
    fields.fixed<std::uint16_t>(attributes);
    fields.fixed<std::int32_t>(offsets - 1);
    for (const std::int64_t field : {first_time, first_time, producer}) fields.fixed<std::int64_t>(field);
    fields.fixed<std::int16_t>(0);
    fields.fixed<std::int32_t>(0);
    fields.fixed<std::int32_t>(count);
    return sealed(first_offset, version, fields.bytes() + records);
  }

  /// Frames all that a checksum covers.
  static std::string sealed(std::int64_t offset, std::int8_t format, const std::string& checked) {
    boost::crc_optimal<32, 0x1EDC6F41, ~0U, ~0U, true, true> crc32c;
    crc32c.process_bytes(checked.data(), checked.size());
    sources::WireWriter start;
    start.fixed<std::int32_t>(0);
    start.fixed<std::int8_t>(format);
    start.fixed<std::uint32_t>(crc32c.checksum());
    sources::WireWriter batch;
    batch.fixed<std::int64_t>(offset);
    batch.sized<std::int32_t>(start.bytes() + checked);
    return batch.bytes();
  }
};

inline MadeBatch made_marker(std::int64_t offset, std::int64_t producer, bool commits) {
  return {.first_offset = offset,
          .attributes = MadeBatch::marker,
          .producer = producer,
          .records = made_record(0, {0, 0, 0, static_cast<char>(commits)})};
}

}  // namespace tidemark::testing
