#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace tidemark::io::detail {

/// Bytes that are not initialised, with `record_padding` more beyond them.
struct Buffer {
  std::shared_ptr<char> bytes;
  std::size_t capacity = 0;
};

/// Lends buffers, so that reading reuses pages that are already mapped. It must outlive them.
class BufferPool {
 public:
  /// How much to read into one buffer. Each read costs some tens of microseconds on its way through the
  /// engine, so reads are long, unless so many buffers are in use that they would add up.
  [[nodiscard]] std::size_t most_read() const;

  [[nodiscard]] Buffer take(std::size_t least_capacity);

 private:
  using Bytes = std::unique_ptr<char[]>;  // NOLINT(modernize-avoid-c-arrays): a vector would zero them.

  struct Spare {
    Bytes bytes;
    std::size_t capacity = 0;
    std::thread::id filler;  ///< The thread that took it last, whose core may still have it in its cache.
  };

  /// Null if there is none.
  Bytes take_spare(std::size_t capacity);

  std::atomic<std::size_t> lent_ = 0;
  std::mutex mutex_;
  std::vector<Spare> spare_;
};

}  // namespace tidemark::io::detail
