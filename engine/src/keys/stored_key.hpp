#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "keys/key.hpp"
#include "tidemark/bytes.hpp"
#include "tidemark/time.hpp"

namespace tidemark::detail {

/// When a key is next to be visited on one clock. The time may be early, and the visit then sets it again.
struct KeyTimer {
  Timestamp at = Timestamp::max();
  Timestamp also_filed = Timestamp::max();  ///< A later time, for which the wheel still has the key too.
};

/// A key in a shard. What the shard keeps for it follows in memory, most often in the same cache line.
class StoredKey {
 public:
  static constexpr std::size_t short_size = sizeof(ShortBytes);

  StoredKey() = default;
  StoredKey(const StoredKey&) = delete;
  StoredKey& operator=(const StoredKey&) = delete;
  ~StoredKey() { clear(); }

  void assign(const KeyView& key);
  void clear();

  [[nodiscard]] std::string_view bytes() const {
    return size_ == elsewhere ? std::string_view{far().data, far().size}
                              : std::string_view{near_.data(), size_};
  }

  [[nodiscard]] std::string_view identity() const {
    return bytes().substr(0, size_ == elsewhere ? far().identity_size : identity_size_);
  }

  /// The key with its hash, which is worked out anew, since that is cheaper than a cache line that holds it.
  [[nodiscard]] KeyView view() const;

  /// Whether the key has this identity, which is false if the key is unused. It reads at least `short_size`
  /// bytes, so that no branch depends on a short length.
  [[nodiscard]] bool has_identity(const char* other, std::size_t size) const {
    if (size > short_size) return identity() == std::string_view{other, size};
    const ShortBytes own = short_bytes_at(near_.data());
    const ShortBytes theirs = short_bytes_at(other);
    const ShortBytes mask = mask_of_first(size);
    return (((own[0] ^ theirs[0]) & mask[0]) | ((own[1] ^ theirs[1]) & mask[1]) | (size ^ identity_size_)) ==
           0;
  }

  /// The key's first bytes, without a copy of uneven length.
  [[nodiscard]] KeyPrefix prefix() const {
    return size_ == elsewhere ? prefix_of(bytes()) : prefix_at(near_.data());
  }

 private:
  struct Far {
    char* data;
    std::uint32_t size;
    std::uint32_t identity_size;
  };

  /// Both sizes have this value if the bytes are on the heap. The identity's alone has it if there is no key.
  static constexpr std::uint8_t elsewhere = 0xFF;

  [[nodiscard]] Far far() const {
    Far place{};
    std::memcpy(&place, near_.data(), sizeof place);
    return place;
  }

  std::array<char, 18> near_{};  ///< A short key is kept here, padded with zeros.
  std::uint8_t size_ = 0;
  std::uint8_t identity_size_ = elsewhere;

 public:
  bool alive = false;        ///< A key that is not alive is unused.
  bool recent = false;       ///< The key has been used since it was last passed over for eviction.
  bool logged : 1 = false;   ///< The change log has some record of the key.
  bool overdue : 1 = false;  ///< The key has timers to fire at the moment of its last element.
  std::uint8_t changed = 0;  ///< See `ChangeLog`.
  KeyTimer timer;            ///< The key's timer in event time.
};

}  // namespace tidemark::detail
