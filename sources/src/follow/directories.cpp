#include "follow/directories.hpp"

#include <dirent.h>

#include <algorithm>

#include "tidemark/io/detail/local_files.hpp"

namespace tidemark::sources::follow {

using io::detail::fail_to;
using io::detail::file_clock_ns;
using io::detail::is_unsettled;
using io::detail::state_of;

namespace {

Listing read_listing(const std::string& path) {
  Listing listing;
  const auto close = [](DIR* opened) { closedir(opened); };
  const std::unique_ptr<DIR, decltype(close)> directory(opendir(path.c_str()));
  if (!directory && errno != ENOENT && errno != ENOTDIR && errno != EACCES) fail_to("look in", path);
  if (!directory) return listing;
  while (const dirent* entry =
             readdir(directory.get())) {  // NOLINT(concurrency-mt-unsafe): it is not shared.
    const std::string name = entry->d_name;
    if (name == "." || name == "..") continue;
    (entry->d_type == DT_DIR ? listing.directories : listing.files).push_back(name);
    listing.by_inode.emplace(entry->d_ino, name);
  }
  std::ranges::sort(listing.files);
  return listing;
}

}  // namespace

std::span<const std::string> Listing::starting_with(const std::string& prefix) const {
  const auto first = std::ranges::lower_bound(files, prefix);
  return {first,
          std::find_if(first, files.end(), [&](const auto& name) { return !name.starts_with(prefix); })};
}

std::shared_ptr<const Listing> Directories::list(const std::string& directory) {
  const std::string path = directory + '.';
  const std::scoped_lock lock(mutex_);
  const std::int64_t now = file_clock_ns();
  const std::optional<FileState> state = state_of(path);
  Known& known = known_[directory];
  if (!state || known.state != state) {
    known.listing = std::make_shared<Listing>(read_listing(path));
    known.state = state && !is_unsettled(*state, now) ? state : std::nullopt;
  }
  return known.listing;
}

}  // namespace tidemark::sources::follow
