#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace tidemark::detail {

inline constexpr std::size_t huge_page_size = std::size_t{2} << 20U;

struct FreePages {
  void operator()(std::byte* pages) const { std::free(pages); }
};

using Pages = std::unique_ptr<std::byte, FreePages>;

/// Memory that is not zeroed and starts on a cache line. State is reached at random, so large blocks ask for
/// huge pages, which saves a page-table walk on most misses.
[[nodiscard]] Pages allocate_pages(std::size_t size);

}  // namespace tidemark::detail
