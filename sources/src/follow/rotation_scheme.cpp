#include "follow/rotation_scheme.hpp"

#include <algorithm>
#include <utility>

namespace tidemark::sources::follow {

void RotationScheme::add_root(const std::string& path, FollowedLog* log) {
  Root& root = roots_[path];
  if (root.log == nullptr) root = {log};
}

bool RotationScheme::learn(FollowedLog& log, const std::string& path) {
  for (const RotatedName& name : rotated_names(path)) {
    const bool is_of_log = std::ranges::any_of(roots_, [&](const auto& root) {
      return root.second.log == &log && file_name_of(root.first) == file_name_of(name.root);
    });
    if (!is_of_log) continue;
    // A root in another directory, as with logrotate's `olddir`.
    const bool is_new_root = roots_.try_emplace(name.root, Root{&log, false}).second;
    const bool is_new_shape = !name.is_certain && shapes_.try_emplace(name.shape, false).second;
    if (is_new_root || is_new_shape) learnt_paths_.emplace_back(&log, path);
    return is_new_root || is_new_shape;
  }
  return false;
}

void RotationScheme::settle() {
  for (auto& [path, root] : roots_) root.is_settled = true;
  for (auto& [shape, is_settled] : shapes_) is_settled = true;
  settled_paths_ = learnt_paths_.size();
}

std::optional<RotationScheme::RotatedFrom> RotationScheme::source_of(const std::string& path) const {
  for (RotatedName& name : rotated_names(path)) {
    const auto root = roots_.find(name.root);
    if (root == roots_.end() || root->second.log == nullptr) continue;
    if (!name.is_certain && !shapes_.contains(name.shape)) continue;
    const bool is_in_baseline = root->second.is_settled && (name.is_certain || shapes_.at(name.shape));
    return RotatedFrom{root->second.log, std::move(name), is_in_baseline};
  }
  return std::nullopt;
}

bool RotationScheme::may_be_rotated(const std::string& path) const {
  return std::ranges::any_of(rotated_names(path),
                             [&](const RotatedName& name) { return roots_.contains(name.root); });
}

bool RotationScheme::may_be_rotated_from(const std::string& path, const FollowedLog& log) const {
  return std::ranges::any_of(rotated_names(path), [&](const RotatedName& name) {
    const auto root = roots_.find(name.root);
    return root != roots_.end() && root->second.log == &log;
  });
}

std::vector<std::string> RotationScheme::list(Directories& directories) const {
  std::map<std::string, std::set<std::string>> prefixes;
  for (const auto& [path, root] : roots_) {
    for (std::string& prefix : rotated_prefixes(file_name_of(path)))
      prefixes[directory_of(path)].insert(std::move(prefix));
  }
  std::set<std::string> paths;
  for (const auto& [directory, its_prefixes] : prefixes) {
    const std::shared_ptr<const Listing> listing = directories.list(directory);
    for (const std::string& prefix : its_prefixes) {
      for (const std::string& name : listing->starting_with(prefix)) {
        if (may_be_rotated(directory + name)) paths.insert(directory + name);
      }
    }
  }
  return {paths.begin(), paths.end()};
}

std::set<std::string> RotationScheme::directories_of(const FollowedLog& log) const {
  std::set<std::string> directories;
  for (const auto& [path, root] : roots_) {
    if (root.log == &log) directories.insert(directory_of(path));
  }
  return directories;
}

}  // namespace tidemark::sources::follow
