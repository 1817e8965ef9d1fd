#pragma once

#include <filesystem>

#include "storage/store.hpp"

// These functions open stores in RocksDB. `name` is what their messages call the store.

namespace tidemark::detail {

/// Opens a durable store. To be read it must exist, and then every checksum is verified and no file is
/// changed.
[[nodiscard]] std::unique_ptr<Store> open_database(const std::filesystem::path& path, StoreAccess access,
                                                   std::string name);

/// Opens to read a store that another process writes, and whose files so come and go. It holds them all open,
/// and verifies only what is read.
[[nodiscard]] std::unique_ptr<Store> open_busy_database(const std::filesystem::path& path, std::string name);

}  // namespace tidemark::detail
