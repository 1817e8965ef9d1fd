#pragma once

#include <arrow/type_fwd.h>

namespace tidemark::io::detail::parquet {

/// The program's own heap, where Arrow's allocator would keep a second. Some large buffers are kept for
/// reuse, since a heap hands those back to the kernel, and each batch would then fault its pages in again.
[[nodiscard]] ::arrow::MemoryPool* recycling_pool();

}  // namespace tidemark::io::detail::parquet
