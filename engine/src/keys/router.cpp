#include "keys/router.hpp"

#include <limits>
#include <memory>

#include "keys/key_hash.hpp"
#include "tidemark/detail/prefetch.hpp"
#include "tidemark/error.hpp"

namespace tidemark::detail {

KeyView Routes::key_of(const Route& route) const {
  const std::size_t size = route.is_longer ? ends[route.element].key - route.key_start : route.identity_size;
  return hashed_key({keys + route.key_start, size}, route.identity_size);
}

void Router::route(const KeyEncoder& encoder, BatchCursor& cursor, std::size_t shards) {
  const std::size_t size = cursor.input().size();
  channels_.resize(shards);
  for (Channel& channel : channels_) channel.next = channel.room.data();
  if (size == 0) return;
  keys_.encoder.clear();
  if (keys_.ends.size() < size) keys_.ends.resize(size);
  encoder.encode(cursor, keys_);
  for (std::size_t spare = 0; spare < StoredKey::short_size; spare += sizeof(std::uint64_t))
    keys_.encoder.put_unsigned(0);
  if (keys_.encoder.size() > std::numeric_limits<std::int32_t>::max())
    throw Error("the keys of one batch are over 2 GB long; lower the batch size");

  deal(size);
}

[[gnu::flatten]] void Router::deal(std::size_t size) {
  // The loop works on copies, because the compiler must assume that any store changes the members.
  const std::span<Channel> channels = channels_;
  const char* const bytes = keys_.encoder.bytes().data();
  const EncodedKeys::Ends* const ends = keys_.ends.data();
  std::uint32_t start = 0;
  for (std::uint32_t element = 0; element < size; ++element) {
    const auto [identity_end, end] = ends[element];
    const KeyView key =
        hashed_key({bytes + start, end - start}, (identity_end > start ? identity_end : end) - start);
    Channel& channel = channels[shard_of(key.hash, channels.size())];
    if (channel.next == std::to_address(channel.room.end())) [[unlikely]]
      channel.grow();
    prefetch_to_write_after(channel.next);
    *channel.next++ = {tag_of(key.hash), element, start, key.identity_size & 0x7FFF'FFFFU,
                       key.size > key.identity_size ? 1U : 0U};
    start = end;
  }
}

[[gnu::noinline]] void Router::Channel::grow() {
  const std::size_t full = room.size();
  room.resize(full + full / 2 + 16);
  next = &room[full];
}

}  // namespace tidemark::detail
