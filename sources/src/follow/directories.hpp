#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "tidemark/io/detail/file_state.hpp"

namespace tidemark::sources::follow {

using io::detail::FileState;

struct Listing {
  [[nodiscard]] std::span<const std::string> starting_with(const std::string& prefix) const;

  std::vector<std::string> files;  ///< Sorted. All that is not known to be a directory.
  std::vector<std::string> directories;
  std::unordered_map<std::uint64_t, std::string> by_inode;
};

/// Lists a directory again only if it may have changed, since thousands of files may ask. Safe on several
/// threads.
class Directories {
 public:
  /// `directory` is as from `directory_of`. One that cannot be read is empty.
  [[nodiscard]] std::shared_ptr<const Listing> list(const std::string& directory);

 private:
  struct Known {
    std::optional<FileState> state;  ///< None if it would not show the next change.
    std::shared_ptr<const Listing> listing;
  };

  std::mutex mutex_;
  std::map<std::string, Known> known_;
};

}  // namespace tidemark::sources::follow
