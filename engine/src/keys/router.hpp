#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "keys/stored_key.hpp"
#include "tidemark/detail/encoded_keys.hpp"

namespace tidemark::detail {

/// An element of a batch on its way to the shard that owns its key. It is small, since it goes to another
/// core.
struct Route {
  std::uint32_t tag;
  std::uint32_t element;
  std::uint32_t key_start;
  std::uint32_t identity_size : 31;
  /// Whether the key goes on after its identity. Few do, so a shard seldom has to read `Routes::ends`.
  std::uint32_t is_longer : 1;
};

/// The elements of a batch that go to one shard, in order.
struct Routes {
  std::span<const Route> list;
  const char* keys = nullptr;  ///< The buffer has `StoredKey::short_size` bytes to spare at its end.
  const EncodedKeys::Ends* ends = nullptr;

  [[nodiscard]] KeyView key_of(const Route& route) const;

  [[nodiscard]] bool is_for(const Route& route, const StoredKey& key) const {
    return key.has_identity(keys + route.key_start, route.identity_size);
  }
};

/// Divides a batch among shards by the hashes of its keys.
class Router {
 public:
  /// Routes the cursor's batch. If a key's function throws, the cursor says at which element.
  void route(const KeyEncoder& encoder, BatchCursor& cursor, std::size_t shards);

  /// The routes of one shard, which are valid until the next batch is routed.
  [[nodiscard]] Routes routes(std::size_t shard) const {
    const char* const keys = keys_.encoder.bytes().data();
    return {{channels_[shard].room.data(), channels_[shard].next}, keys, keys_.ends.data()};
  }

 private:
  struct Channel {
    std::vector<Route> room;  ///< The room never shrinks, so that a round need not fill it twice.
    Route* next = nullptr;

    void grow();
  };

  void deal(std::size_t size);

  EncodedKeys keys_;
  std::vector<Channel> channels_;
};

}  // namespace tidemark::detail
