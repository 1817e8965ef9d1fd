#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

#include "objects/object_store.hpp"

namespace tidemark::io::detail {

/// What the downloads of one source share.
struct Downloads {
  explicit Downloads(std::unique_ptr<ObjectStore> from) : store(std::move(from)) {}

  std::unique_ptr<ObjectStore> store;
  std::atomic<std::int64_t> open = 0;
};

/// An object's bytes as they are stored, fetched in ranges on another thread. After a read that gives
/// nothing, `wake` is called once there is more. Both must outlive the result.
[[nodiscard]] std::unique_ptr<ByteStream> download(Downloads& all, const StoredObject& object,
                                                   std::function<void()> wake);

[[nodiscard]] std::shared_ptr<RandomAccess> download_at_random(std::shared_ptr<Downloads> all,
                                                               StoredObject object);

}  // namespace tidemark::io::detail
