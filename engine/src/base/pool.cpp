#include "base/pool.hpp"

#include <sys/mman.h>

#include <new>

namespace tidemark::detail {

Pages allocate_pages(std::size_t size) {
  constexpr std::size_t cache_line_size = 64;
  const bool huge = size >= huge_page_size;
  const std::size_t alignment = huge ? huge_page_size : cache_line_size;
  Pages pages{
      static_cast<std::byte*>(std::aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment))};
  if (!pages) throw std::bad_alloc{};
#ifdef MADV_HUGEPAGE
  if (huge) madvise(pages.get(), size, MADV_HUGEPAGE);
#endif
  return pages;
}

}  // namespace tidemark::detail
