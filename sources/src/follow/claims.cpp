#include "follow/claims.hpp"

#include <utility>

#include "follow/saved_state.hpp"

namespace tidemark::sources::follow {

using io::detail::FileState;
using io::detail::state_of;

void Claims::set(const FileId& file, Claim claim) {
  const std::scoped_lock lock(mutex_);
  claims_[file] = std::move(claim);
}

void Claims::release(const FileId& file, const LogGroup* group) {
  const std::scoped_lock lock(mutex_);
  const auto found = claims_.find(file);
  if (found != claims_.end() && found->second.group == group) claims_.erase(found);
}

std::optional<std::string> Claims::other_reader(const FileId& file, const LogGroup* group,
                                                std::string_view sample) const {
  const std::scoped_lock lock(mutex_);
  const auto found = claims_.find(file);
  if (found == claims_.end() || found->second.group == group || !is_in_sample(found->second.head, sample))
    return std::nullopt;
  return found->second.read_as;
}

std::optional<std::string> Claims::take(const FileId& file, Claim claim, std::string_view sample) {
  const std::scoped_lock lock(mutex_);
  std::optional<std::string> other = other_reader(file, claim.group, sample);
  if (!other) set(file, std::move(claim));
  return other;
}

void Claims::note_followed(const std::string& path) {
  const std::optional<FileState> state = state_of(path);
  const std::scoped_lock lock(mutex_);
  followed_.insert(path);
  if (state) first_paths_[state->id] = path;
}

bool Claims::is_followed(const std::string& path) const {
  const std::scoped_lock lock(mutex_);
  return followed_.contains(path);
}

std::optional<std::string> Claims::followed_path_of(const FileId& file) const {
  const std::scoped_lock lock(mutex_);
  const auto found = first_paths_.find(file);
  return found == first_paths_.end() ? std::nullopt : std::optional{found->second};
}

}  // namespace tidemark::sources::follow
