#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <type_traits>
#include <vector>

#include "tidemark/detail/assert.hpp"

namespace tidemark::detail {

inline constexpr std::size_t huge_page_size = std::size_t{2} << 20U;

struct FreePages {
  void operator()(std::byte* pages) const { std::free(pages); }
};

using Pages = std::unique_ptr<std::byte, FreePages>;

/// Allocates memory that is not zeroed and starts on a cache line. State is reached at random, so large
/// blocks ask for huge pages, which saves a page-table walk on most misses.
[[nodiscard]] Pages allocate_pages(std::size_t size);

constexpr std::size_t aligned_size(std::size_t size, std::size_t alignment = alignof(std::max_align_t)) {
  return (size + alignment - 1) / alignment * alignment;
}

/// Where a `T` lies behind each object of a pool. A job that needs no such part has none, and pays nothing.
template <class T>
class PoolPart {
 public:
  PoolPart() = default;
  explicit PoolPart(std::size_t offset) : offset_(offset) {}

  explicit operator bool() const { return offset_ != 0; }

  template <class Head>
  [[nodiscard]] T& of(Head& head) const {
    TIDEMARK_ASSERT(offset_ != 0);
    return *std::launder(reinterpret_cast<T*>(reinterpret_cast<std::byte*>(&head) + offset_));
  }

 private:
  std::size_t offset_ = 0;
};

/// Objects at fixed addresses. Each is a `Head`, and then the parts that the job needs, which are added
/// before the first is made. A head outlives its parts, with `alive` false, so that a stale timer can look at
/// it.
template <class Head>
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    if (std::is_trivially_destructible_v<Head> && objects_.empty()) return;
    for (std::size_t number = 0; number < size_; ++number) {
      if (at(number).alive) end_life(at(number));
      std::destroy_at(&at(number));
    }
  }

  /// Adds room to each object that the pool does not initialise. It must come before any other part.
  PoolPart<std::byte> add_room(std::size_t size, std::size_t alignment) {
    TIDEMARK_ASSERT(blank_.empty());
    const std::size_t offset = extend(size, alignment);
    blank_offset_ = end_;
    return PoolPart<std::byte>{offset};
  }

  /// Adds `count` values of a plain type to each object, side by side.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  PoolPart<T> add_part(const T& initial = {}, std::size_t count = 1) {
    const std::size_t offset = extend(count * sizeof(T), alignof(T));
    blank_.resize(end_ - blank_offset_);
    for (std::size_t i = 0; i < count; ++i)
      std::memcpy(&blank_[offset - blank_offset_ + i * sizeof(T)], &initial, sizeof(T));
    return PoolPart<T>{offset};
  }

  template <class T>
  PoolPart<T> add_object() {
    objects_.push_back({extend(sizeof(T), alignof(T)), [](void* memory) { new (memory) T{}; },
                        [](void* memory) { std::destroy_at(static_cast<T*>(memory)); }});
    return PoolPart<T>{objects_.back().offset};
  }

  [[nodiscard]] std::size_t stride() const { return stride_; }

  /// How many objects there are, alive or not.
  [[nodiscard]] std::size_t size() const { return size_; }

  /// All that it takes to find an object by its number. An index is valid until the next object is appended.
  struct Index {
    std::byte* const* pages;
    unsigned page_shift;
    std::size_t page_mask;
    std::size_t stride;

    [[nodiscard]] Head& at(std::size_t number) const {
      return *std::launder(
          reinterpret_cast<Head*>(pages[number >> page_shift] + (number & page_mask) * stride));
    }
  };

  [[nodiscard]] Index index() const { return {pages_.data(), page_shift_, page_mask_, stride_}; }
  [[nodiscard]] Head& at(std::size_t number) const { return index().at(number); }

  /// Adds a head that is not yet alive.
  Head& append() {
    if ((size_ >> page_shift_) == pages_.size()) add_page();
    const std::size_t number = size_++;
    return *new (pages_.back() + (number & page_mask_) * stride_) Head{};
  }

  void begin_life(Head& head) {
    auto* const bytes = reinterpret_cast<std::byte*>(&head);
    if (!blank_.empty()) std::memcpy(bytes + blank_offset_, blank_.data(), blank_.size());
    for (const Object& object : objects_) object.construct(bytes + object.offset);
    head.alive = true;
  }

  void end_life(Head& head) {
    for (const Object& object : objects_) object.destroy(reinterpret_cast<std::byte*>(&head) + object.offset);
    head.alive = false;
  }

  /// Visits the objects that are alive, in the order of their addresses.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (std::size_t number = 0; number < size_; ++number) {
      if (Head& head = at(number); head.alive) visit(head);
    }
  }

 private:
  struct Object {
    std::size_t offset;
    void (*construct)(void*);
    void (*destroy)(void*);
  };

  static constexpr std::size_t usual_page_size = std::size_t{16} << 10U;

  std::size_t extend(std::size_t size, std::size_t alignment) {
    TIDEMARK_ASSERT(size_ == 0);
    alignment_ = std::max(alignment_, alignment);
    end_ = aligned_size(end_, alignment) + size;
    stride_ = aligned_size(end_, alignment_);
    return end_ - size;
  }

  /// Pages are cut from blocks that grow to a huge page, so that a small job stays small.
  void add_page() {
    page_mask_ = std::bit_floor(std::max<std::size_t>(usual_page_size / stride_, 1)) - 1;
    page_shift_ = static_cast<unsigned>(std::bit_width(page_mask_));
    const std::size_t page_size = stride_ << page_shift_;
    if (block_used_ + page_size > block_size_) {
      block_size_ = std::max(page_size, std::min(4 * block_size_, huge_page_size));
      blocks_.push_back(allocate_pages(block_size_));
      block_used_ = 0;
    }
    pages_.push_back(blocks_.back().get() + block_used_);
    block_used_ += page_size;
  }

  std::vector<std::byte*> pages_;
  unsigned page_shift_ = 0;
  std::size_t page_mask_ = 0;
  std::size_t stride_ = sizeof(Head);
  std::size_t size_ = 0;

  std::size_t end_ = sizeof(Head);
  std::size_t alignment_ = alignof(Head);
  std::size_t blank_offset_ = sizeof(Head);
  std::vector<std::byte> blank_;  ///< The initial bytes of the plain parts.
  std::vector<Object> objects_;

  std::vector<Pages> blocks_;
  std::size_t block_size_ = 0;
  std::size_t block_used_ = 0;
};

}  // namespace tidemark::detail
