#pragma once

#include <functional>
#include <memory>
#include <string>

#include "tidemark/io/detail/input.hpp"

namespace tidemark::io::detail {

/// Whether the path names a file that can be read more than once.
[[nodiscard]] bool is_rereadable(const std::string& path);

/// Opens a file, a pipe or `-`, without waiting for a writer. After a read that gives nothing, `wake` is
/// called on another thread once there is more.
[[nodiscard]] std::unique_ptr<Input> open_file(const std::string& path, std::function<void()> wake);

}  // namespace tidemark::io::detail
