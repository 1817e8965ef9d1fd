#pragma once

// Apache Arrow's libraries are large, so they are behind a module that is loaded when Parquet is first used.

namespace tidemark::io::detail::parquet {

/// What the module exports under this name. Throws `Error` if there is no module, or the build has no
/// Parquet.
[[nodiscard]] void* symbol(const char* name);

}  // namespace tidemark::io::detail::parquet
