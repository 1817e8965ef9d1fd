#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "tidemark/io/detail/file_system.hpp"

namespace tidemark::io::detail {

/// Throws the `Error` for a system call that has just failed.
[[noreturn]] void fail_to(std::string_view action, const std::string& path);

/// For people: the path, unless it is `-`.
[[nodiscard]] std::string name_of(const std::string& path);

[[nodiscard]] std::shared_ptr<FileSystem> local_files();

/// A file, a pipe or `-`, whether or not it is there.
[[nodiscard]] std::unique_ptr<File> local_file(std::string path);

/// Whether the path is `-`, or names a pipe or a device.
[[nodiscard]] bool is_stream(const std::string& path);

/// Opens a file, a pipe or `-`, without waiting for a writer. After a read that gives nothing, `wake` is
/// called on another thread once there is more.
[[nodiscard]] std::unique_ptr<ByteStream> open_file(const std::string& path, std::function<void()> wake);

}  // namespace tidemark::io::detail
