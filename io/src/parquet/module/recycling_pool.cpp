#include "parquet/module/recycling_pool.hpp"

#include <arrow/memory_pool.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace tidemark::io::detail::parquet {
namespace {

class RecyclingPool final : public ::arrow::MemoryPool {
 public:
  ::arrow::Status Allocate(std::int64_t size, std::int64_t alignment, std::uint8_t** out) override {
    if (!is_recycled(size, alignment)) return heap_.Allocate(size, alignment, out);
    *out = take(rounded(size));
    return *out != nullptr ? ::arrow::Status::OK() : heap_.Allocate(rounded(size), alignment, out);
  }

  ::arrow::Status Reallocate(std::int64_t old_size, std::int64_t new_size, std::int64_t alignment,
                             std::uint8_t** buffer) override {
    if (is_recycled(old_size, alignment) && is_recycled(new_size, alignment) &&
        rounded(old_size) == rounded(new_size))
      return ::arrow::Status::OK();
    std::uint8_t* moved = nullptr;
    ARROW_RETURN_NOT_OK(Allocate(new_size, alignment, &moved));
    std::memcpy(moved, *buffer, std::min(old_size, new_size));
    Free(*buffer, old_size, alignment);
    *buffer = moved;
    return ::arrow::Status::OK();
  }

  void Free(std::uint8_t* buffer, std::int64_t size, std::int64_t alignment) override {
    if (!is_recycled(size, alignment)) return heap_.Free(buffer, size, alignment);
    if (!keep(buffer, rounded(size))) heap_.Free(buffer, rounded(size), alignment);
  }

  std::int64_t bytes_allocated() const override { return heap_.bytes_allocated(); }
  std::int64_t total_bytes_allocated() const override { return heap_.total_bytes_allocated(); }
  std::int64_t num_allocations() const override { return heap_.num_allocations(); }
  std::string backend_name() const override { return heap_.backend_name(); }

 private:
  static constexpr std::int64_t most_kept = std::int64_t{32} << 20U;

  static bool is_recycled(std::int64_t size, std::int64_t alignment) {
    return size >= 32'768 && size <= most_kept / 8 && alignment == ::arrow::kDefaultBufferAlignment;
  }

  static std::int64_t rounded(std::int64_t size) {
    return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(size)));
  }

  std::uint8_t* take(std::int64_t size) {
    const std::scoped_lock lock(mutex_);
    std::vector<std::uint8_t*>& spare = spare_[size];
    if (spare.empty()) return nullptr;
    std::uint8_t* const buffer = spare.back();
    spare.pop_back();
    kept_ -= size;
    return buffer;
  }

  bool keep(std::uint8_t* buffer, std::int64_t size) {
    const std::scoped_lock lock(mutex_);
    if (kept_ + size > most_kept) return false;
    spare_[size].push_back(buffer);
    kept_ += size;
    return true;
  }

  ::arrow::MemoryPool& heap_ = *::arrow::system_memory_pool();
  std::mutex mutex_;
  std::map<std::int64_t, std::vector<std::uint8_t*>> spare_;
  std::int64_t kept_ = 0;
};

}  // namespace

::arrow::MemoryPool* recycling_pool() {
  // Never destroyed, as a buffer may be freed while the program exits.
  static RecyclingPool* const pool = std::make_unique<RecyclingPool>().release();
  return pool;
}

}  // namespace tidemark::io::detail::parquet
