#pragma once

#include <boost/describe/class.hpp>

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "tidemark/io/detail/descriptor.hpp"
#include "tidemark/io/detail/input.hpp"
#include "tidemark/source.hpp"

namespace tidemark::io::detail {

/// Which file it is, whatever its name. The time of birth tells apart files that have had the same inode.
struct FileId {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t born_ns = 0;

  friend auto operator<=>(const FileId&, const FileId&) = default;
};
BOOST_DESCRIBE_STRUCT(FileId, (), (device, inode, born_ns))

/// What changes when a file is written, truncated or deleted.
struct FileState {
  FileId id;
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;
  bool deleted = false;

  friend bool operator==(const FileState&, const FileState&) = default;
};

// Both give none if there is no such file.

[[nodiscard]] std::optional<FileState> state_of(const std::string& path);
[[nodiscard]] std::optional<FileState> state_of(const Descriptor& file);

/// Reads `file`, which was opened at `path`, and goes on as it grows. It ends, with a notice, once the file
/// is truncated, or is read to its end and has been replaced or deleted.
[[nodiscard]] std::unique_ptr<Input> growing_file(std::shared_ptr<const Descriptor> file, std::string path,
                                                  Notify notify);

}  // namespace tidemark::io::detail
