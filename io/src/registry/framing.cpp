#include "registry/framing.hpp"

#include <utility>

#include "tidemark/io/detail/logical.hpp"
#include "tidemark/io/detail/varint.hpp"
#include "tidemark/io/format.hpp"

namespace tidemark::io::detail::registry {
namespace {

constexpr std::size_t number_size = 4;
constexpr std::size_t guid_size = 16;

std::optional<int> take_index(std::string_view& bytes) {
  const std::optional<std::int64_t> index = read_varint([&]() -> std::uint8_t {
    if (bytes.empty()) return 0xFF;  // A number of these never ends, and so is refused.
    return static_cast<std::uint8_t>(std::exchange(bytes, bytes.substr(1)).front());
  });
  if (!index || *index < 0 || !std::in_range<int>(*index)) return std::nullopt;
  return static_cast<int>(*index);
}

}  // namespace

std::optional<SchemaId> take_schema_id(std::string_view& bytes) {
  if (bytes.size() > number_size && bytes.front() == 0) {
    std::uint32_t number = 0;
    for (const char byte : bytes.substr(1, number_size))
      number = number << 8U | static_cast<std::uint8_t>(byte);
    bytes.remove_prefix(1 + number_size);
    return SchemaId{.number = static_cast<std::int32_t>(number)};
  }
  if (bytes.size() <= guid_size || bytes.front() != 1) return std::nullopt;
  const Value guid = interpret({Logical::Kind::uuid}, bytes.substr(1, guid_size));
  bytes.remove_prefix(1 + guid_size);
  return SchemaId{.guid = std::string(guid.as_text())};
}

// The indexes follow their count, but a count of zero stands for the file's first type.
std::optional<std::vector<int>> take_message_indexes(std::string_view& bytes) {
  const std::optional<int> count = take_index(bytes);
  if (!count || std::cmp_greater(*count, max_nesting)) return std::nullopt;
  if (*count == 0) return std::vector{0};
  std::vector<int> indexes;
  while (std::ssize(indexes) < *count) {
    const std::optional<int> index = take_index(bytes);
    if (!index) return std::nullopt;
    indexes.push_back(*index);
  }
  return indexes;
}

std::string frame_for(std::int32_t number, std::span<const int> message_indexes) {
  std::string frame(1, '\0');
  for (const unsigned shift : {24U, 16U, 8U, 0U})
    frame += static_cast<char>(static_cast<std::uint32_t>(number) >> shift);
  if (message_indexes.empty()) return frame;
  if (message_indexes.size() == 1 && message_indexes.front() == 0) return frame + '\0';
  put_varint(frame, zigzag(std::ssize(message_indexes)));
  for (const int index : message_indexes) put_varint(frame, zigzag(index));
  return frame;
}

}  // namespace tidemark::io::detail::registry
