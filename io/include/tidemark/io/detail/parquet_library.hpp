#pragma once

#include <string>

// Apache Arrow's libraries are large, so they are behind a module that is loaded when Parquet is first used.

namespace tidemark::io::detail::parquet {

/// What the module exports under this name. Throws `Error` if there is no module, or the build has no
/// Parquet.
[[nodiscard]] void* symbol(const char* name);

/// For a library in another's process, which may have an Arrow of its own. `find` is called on the thread
/// that loads the module, and gives the folder that has `lib/tidemark`, or throws `Error`. Call this before
/// any run.
void find_module_with(std::string (*find)());

}  // namespace tidemark::io::detail::parquet
