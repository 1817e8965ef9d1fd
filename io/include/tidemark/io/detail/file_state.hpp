#pragma once

#include <boost/describe/class.hpp>

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "tidemark/io/detail/descriptor.hpp"

namespace tidemark::io::detail {

/// Which file it is, whatever its name. The time of birth tells apart files that have had the same inode.
struct FileId {
  std::uint64_t device = 0;  ///< Only where the birth is unknown, as a reboot may number devices anew.
  std::uint64_t inode = 0;
  std::int64_t born_ns = 0;

  friend auto operator<=>(const FileId&, const FileId&) = default;
};
BOOST_DESCRIBE_STRUCT(FileId, (), (device, inode, born_ns))

/// What changes when a file is written, truncated, renamed or deleted.
struct FileState {
  FileId id;
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;
  bool is_regular = false;
  bool deleted = false;

  friend bool operator==(const FileState&, const FileState&) = default;
};

// Both give none if there is no such file.

[[nodiscard]] std::optional<FileState> state_of(const std::string& path);
[[nodiscard]] std::optional<FileState> state_of(const Descriptor& file);

/// The system's time, as files' times count it. It is only ever compared with times that the kernel gave to
/// files, so no `Clock` can stand in for it.
[[nodiscard]] std::int64_t file_clock_ns();

/// Whether the file had changed so shortly before `now_ns` that another change could leave the same times.
[[nodiscard]] bool is_unsettled(const FileState& state, std::int64_t now_ns);

}  // namespace tidemark::io::detail
