#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "tidemark/io/detail/input.hpp"
#include "tidemark/source.hpp"

namespace tidemark::io::detail {

/// Counts the bytes that have been read of a source's files, as they are on disk.
class Odometer {
 public:
  /// One file's part, for one thread at a time.
  class Leg {
   public:
    /// Without a size, the odometer has nothing to tell any more.
    Leg(Odometer& odometer, std::optional<std::int64_t> size) : odometer_(odometer), size_(size.value_or(0)) {
      odometer.is_known_ = odometer.is_known_ && size;
      odometer.total_ += size_;
    }

    void move_to(std::int64_t offset) {
      offset = std::min(offset, size_);
      odometer_.read_ += offset - std::exchange(offset_, offset);
    }

    void move_to_share(double share) {
      move_to(static_cast<std::int64_t>(share * static_cast<double>(size_)));
    }

    /// Starts anew with `file`. The result must not outlive the leg.
    [[nodiscard]] std::unique_ptr<Input> follow(std::unique_ptr<Input> file) {
      move_to(0);
      return std::make_unique<Counted>(std::move(file), *this);
    }

   private:
    struct Counted final : Input {
      Counted(std::unique_ptr<Input> counted, Leg& owner) : file(std::move(counted)), leg(owner) {}

      std::optional<std::size_t> read(std::span<char> buffer) override {
        const std::optional<std::size_t> size = file->read(buffer);
        leg.move_to(leg.offset_ + static_cast<std::int64_t>(size.value_or(0)));
        return size;
      }

      bool skip(std::int64_t count) override {
        const bool skipped = file->skip(count);
        if (skipped) leg.move_to(leg.offset_ + count);
        return skipped;
      }

      std::unique_ptr<Input> file;
      Leg& leg;
    };

    Odometer& odometer_;
    std::int64_t size_;
    std::int64_t offset_ = 0;
  };

  /// For the thread that makes the legs.
  [[nodiscard]] std::optional<ReadProgress> progress() const {
    return is_known_ && total_ > 0 ? std::optional{ReadProgress{read_, total_, "byte"}} : std::nullopt;
  }

 private:
  std::atomic<std::int64_t> read_ = 0;
  std::int64_t total_ = 0;
  bool is_known_ = true;
};

}  // namespace tidemark::io::detail
