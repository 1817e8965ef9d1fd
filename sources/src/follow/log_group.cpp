#include "follow/log_group.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "follow/candidates.hpp"

namespace tidemark::sources::follow {

using io::detail::compression_named;
using io::detail::state_of;

namespace {

/// Finds the file of a generation that was saved without its file's id. A file that has moved to another
/// followed path must be claimed before the split of that path is polled.
std::optional<FileId> followed_file_with(const SavedGeneration& saved, Context& context) {
  const auto id_if_held = [&](const std::string& path) -> std::optional<FileId> {
    const std::unique_ptr<FileContent> content =
        context.claims.is_followed(path) ? open_content(path) : nullptr;
    if (content && content->has_on_disk(saved.signature.head) && content->has_on_disk(saved.signature.tail))
      return content->file().id();
    return std::nullopt;
  };
  if (id_if_held(saved.path)) return std::nullopt;
  const std::string directory = directory_of(saved.path);
  const std::shared_ptr<const Listing> listing = context.directories.list(directory);
  for (const std::string& name : listing->files) {
    if (compression_named(name)) continue;
    if (const std::optional<FileId> id = id_if_held(directory + name)) return id;
  }
  return std::nullopt;
}

}  // namespace

Generation* FollowedLog::current() const {
  return !generations.empty() && generations.back()->saved().path == path ? generations.back().get()
                                                                          : nullptr;
}

LogGroup::LogGroup(std::string root_path) : root(std::move(root_path)) { scheme.add_root(root, nullptr); }

FollowedLog& LogGroup::add_log(const std::string& path, const std::string& pattern, bool is_initial) {
  FollowedLog& log =
      logs.emplace_back(FollowedLog{.path = path, .pattern = pattern, .is_initial = is_initial});
  scheme.add_root(path, &log);
  // Behind a link, as to a container's log, it is the target that is rotated.
  if (std::error_code error; std::filesystem::is_symlink(path, error)) {
    const std::string target = std::filesystem::weakly_canonical(path, error);
    if (!error) scheme.add_root(target, &log);
  }
  return log;
}

void LogGroup::take_baseline(FollowedLog& log, Context& context, std::optional<std::int64_t> since_ns) {
  if (scheme.source_of(log.path)) return;
  // Listing all of a group for each of its logs would be quadratic.
  std::vector<std::string> paths;
  if (log.path == root) {
    paths = scheme.list(context.directories);
  } else {
    RotationScheme own;
    own.add_root(log.path, &log);
    paths = own.list(context.directories);
  }
  for (const std::string& path : paths) {
    const std::optional<RotationScheme::RotatedFrom> rotated_from = scheme.source_of(path);
    const std::optional<FileState> state = state_of(path);
    if (!rotated_from || rotated_from->log != &log || !state) continue;
    if (std::ranges::find(logs, path, &FollowedLog::path) != logs.end()) continue;
    if (since_ns && state->modified_ns >= *since_ns && !context.claims.is_followed(path)) continue;
    // The log may be between being copied and being truncated.
    const std::unique_ptr<FileContent> live = open_content(log.path);
    const std::unique_ptr<FileContent> rotated = open_content(path);
    if (live && rotated && state->modified_ns >= live->file().id().born_ns &&
        live->sample().starts_with(rotated->sample()) && !rotated->is_damaged())
      continue;
    pass_over(path);
  }
}

void LogGroup::pass_over(const std::string& path) {
  const std::optional<FileState> state = state_of(path);
  if (!state || !state->is_regular) return;
  const std::unique_ptr<FileContent> content = open_content(path);
  const std::string sample = content ? content->sample() : "";
  // What is written to an empty file from now on is new.
  if (content && sample.empty() && !content->is_damaged()) return;
  baseline.push_back(std::make_unique<Generation>(
      SavedGeneration{.path = path, .file = state->id, .signature = Signature::of(sample)}));
}

void LogGroup::resume(FollowedLog& log, std::vector<SavedGeneration> generations, Context& context) {
  log.has_begun = true;
  log.generations.clear();
  log.scanned.reset();
  for (SavedGeneration& saved : generations) {
    if (!saved.file && !saved.path.empty()) saved.file = followed_file_with(saved, context);
    if (saved.file) context.claims.set(*saved.file, {this, log.path, saved.signature.head});
    log.generations.push_back(std::make_unique<Generation>(std::move(saved)));
  }
}

}  // namespace tidemark::sources::follow
