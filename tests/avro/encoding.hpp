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

/// The same for messages that are decoded together, as a source does.
inline io_test::Lines outcomes(const MessageReader& reader, const io_test::Lines& payloads) {
  struct Batch final : Chunk<Row> {
    explicit Batch(const MessageReader& given) : reader(given) {}

    void decode(Records<Row>& records) override { reader.decoder().add_all(messages, records, parts); }
    [[nodiscard]] Place place(std::size_t /*item*/) const override { return {}; }
    [[nodiscard]] std::string bytes(std::size_t /*item*/) const override { return {}; }
    [[nodiscard]] Position position_after(std::size_t /*item*/) const override { return {}; }

    const MessageReader& reader;
    std::vector<Message> messages;
    io::detail::Items parts;
  } batch(reader);
  for (const std::string& payload : payloads) batch.messages.push_back({.payload = payload});
  std::vector<io_test::Item<Row>> items;
  io_test::decode_into(batch, items);
  io_test::Lines rows;
  for (const auto& item : items)
    rows.push_back(item.reason.empty() ? io_test::json_of(item.value) : "bad: " + item.reason);
  return rows;
}

}  // namespace tidemark::avro_test
