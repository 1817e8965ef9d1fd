#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "tidemark/bytes.hpp"

namespace tidemark::detail {

/// Bytes that only grow at their end, for an accumulator that keeps its values. Since what a long log already
/// has never changes, a checkpoint stores only what it has gained, and a spilled key comes back without it.
class ByteLog {
 public:
  /// A shorter log is encoded whole, like any other value.
  static constexpr std::size_t long_size = 2048;

  [[nodiscard]] std::size_t size() const { return spilled() + tail_.size(); }

  /// How many of the log's first bytes are on disk.
  [[nodiscard]] std::size_t spilled() const { return trail_ ? trail_->spilled : 0; }

  /// The bytes that are in memory, which follow the spilled ones.
  [[nodiscard]] std::string_view tail() const { return tail_; }

  void append(std::string_view bytes) { tail_ += bytes; }

  /// Returns all the log's bytes, which are in memory from then on. The view lasts until the log changes.
  [[nodiscard]] std::string_view whole() const;

  void save(Encoder& out) const;
  [[nodiscard]] static ByteLog load(Decoder& in);

 private:
  friend class LogStore;
  friend class PatchWriter;

  /// Where a long log has bytes outside memory: in a scratch file, and in a checkpoint.
  struct Trail {
    Trail() = default;
    Trail(const Trail&) = delete;
    Trail& operator=(const Trail&) = delete;
    ~Trail();

    LogStore* store = nullptr;
    std::uint32_t last_extent = 0;
    std::size_t spilled = 0;

    // The log's first bytes are also at this offset in its key's latest checkpointed record.
    std::size_t saved_at = 0;
    std::size_t saved_size = 0;
  };

  [[nodiscard]] Trail& trail() const;
  void put_from(std::size_t offset, Encoder& out) const;

  // Moving bytes to and from the disk does not change the log's value.
  mutable std::string tail_;
  mutable std::unique_ptr<Trail> trail_;
};

/// Encodes long logs for an `Encoder`, in place of their bytes.
class LogWriter {
 public:
  virtual ~LogWriter() = default;
  virtual void put(const ByteLog& log, Encoder& out) = 0;
};

}  // namespace tidemark::detail
