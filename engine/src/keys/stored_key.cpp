#include "keys/stored_key.hpp"

#include "keys/key_hash.hpp"

namespace tidemark::detail {

void StoredKey::assign(const KeyView& key) {
  if (key.size <= near_.size()) {
    near_ = {};
    key.bytes().copy(near_.data(), key.size);
    size_ = static_cast<std::uint8_t>(key.size);
    identity_size_ = static_cast<std::uint8_t>(key.identity_size);
    return;
  }
  const Far place{new char[key.size], key.size, key.identity_size};
  key.bytes().copy(place.data, key.size);
  std::memcpy(near_.data(), &place, sizeof place);
  size_ = identity_size_ = elsewhere;
}

void StoredKey::clear() {
  if (size_ == elsewhere) delete[] far().data;
  size_ = 0;
  identity_size_ = elsewhere;
}

KeyView StoredKey::view() const { return hashed_key(bytes(), identity().size()); }

}  // namespace tidemark::detail
