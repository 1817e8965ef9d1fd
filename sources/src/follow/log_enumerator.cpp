// Decides which paths get a split. A glob such as `app.log*` also matches rotated files, which the split of
// `app.log` reads already. So a match becomes a log of its own only if no other log accounts for its content.

#include "follow/log_enumerator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "follow/candidates.hpp"
#include "tidemark/io/detail/glob.hpp"
#include "tidemark/io/detail/local_files.hpp"

namespace tidemark::sources::follow {

using io::detail::compression_named;
using io::detail::expand_glob;
using io::detail::file_clock_ns;
using io::detail::is_stream;
using io::detail::state_of;

namespace {

/// Beyond this, `app-N.log` is taken for one of many unrelated files, since a rescan looks at all of a
/// group.
constexpr std::size_t most_logs_with_doubtful_names = 500;

std::vector<std::string> matches_of(const std::string& pattern, const Notify& notify) try {
  return expand_glob(pattern, notify);
} catch (const InvalidPipeline&) {
  return {};  // Nothing matches for now.
}

SavedGroup saved_form_of(LogGroup& group) {
  const std::scoped_lock lock(group.mutex);
  SavedGroup saved{.root = group.root, .has_baseline = group.has_baseline};
  for (const FollowedLog& log : group.logs) {
    const bool has_left_no_trace = log.scanned && !log.scanned->state && log.generations.empty() &&
                                   !log.has_given && log.path != log.pattern;
    if (has_left_no_trace) continue;
    saved.logs.push_back({log.path, log.pattern, log.is_initial});
    for (const auto& [rotated_log, path] : group.scheme.learnt_paths()) {
      if (rotated_log == &log) saved.logs.back().rotated_to.push_back(path);
    }
  }
  for (const auto& generation : group.baseline) saved.baseline.push_back(generation->saved());
  return saved;
}

/// Files that are numbered by rotation are one group even if their root is not followed.
std::string root_for(const std::string& path) {
  for (const RotatedName& name : rotated_names(path)) {
    if (name.is_certain && name.stamp == RotatedName::Stamp::counter) return name.root;
  }
  return path;
}

}  // namespace

void LogEnumerator::restore_without_baseline(const std::map<FileId, std::string>& read_earlier) {
  lacks_baseline_ = true;
  for (const auto& [id, path] : read_earlier) read_earlier_[{id.inode, id.born_ns}] = path;
}

std::vector<FoundPath> LogEnumerator::open() {
  std::vector<FoundPath> found = restore_groups();
  std::vector<FoundPath> listed = list(found);
  add_logs(listed);
  // A path may be without a file for now, while its rotated files still have lines.
  std::set<std::string> paths;
  for (const FoundPath& each : listed) paths.insert(each.path);
  std::erase_if(found, [&](const FoundPath& each) { return paths.contains(each.path); });
  for (const FoundPath& each : found) context_.claims.note_followed(each.path);
  listed.insert(listed.end(), found.begin(), found.end());
  for (const std::string& pattern : patterns_) followed_since_ns_.try_emplace(pattern, file_clock_ns());
  return listed;
}

std::vector<FoundPath> LogEnumerator::discover() {
  std::vector<FoundPath> found;
  for (const std::string& pattern : patterns_) {
    if (context_.claims.is_followed(pattern)) continue;
    try {
      std::vector<std::string> paths = matches_of(pattern, [&](std::string_view note) {
        // Each attempt of a writer has names of its own, and one notice is enough.
        if (hiding_patterns_.insert(pattern).second) context_.say(std::string(note));
      });
      std::erase_if(paths, [&](const std::string& path) { return context_.claims.is_followed(path); });
      std::ranges::sort(paths, {}, [](const std::string& path) { return path.size(); });
      for (const std::string& path : paths) consider({path, pattern}, found);
    } catch (const Error& error) {
      context_.say_once(
          fmt::format("{}; new files that match {} go unread while that lasts", error.what(), pattern));
    }
  }
  std::ranges::sort(found, {}, &FoundPath::path);
  return found;
}

SavedLogs LogEnumerator::save() const {
  SavedLogs saved{.followed_since_ns = followed_since_ns_};
  std::unique_lock lock(mutex_);
  std::vector<LogGroup*> groups;
  groups.reserve(groups_.size());
  for (const auto& group : groups_) groups.push_back(group.get());
  lock.unlock();
  for (LogGroup* group : groups) {
    if (SavedGroup one = saved_form_of(*group); !one.logs.empty()) saved.groups.push_back(std::move(one));
  }
  return saved;
}

std::vector<FoundPath> LogEnumerator::restore_groups() {
  std::vector<FoundPath> found;
  for (const std::string& pattern : patterns_) {
    if (earlier_.followed_since_ns.contains(pattern))
      followed_since_ns_[pattern] = earlier_.followed_since_ns[pattern];
  }
  for (SavedGroup& saved : std::exchange(earlier_.groups, {})) {
    LogGroup& group = add_group(saved.root);
    group.has_baseline = saved.has_baseline;
    for (SavedGeneration& generation : saved.baseline)
      group.baseline.push_back(std::make_unique<Generation>(std::move(generation)));
    for (const SavedLog& log : saved.logs) {
      group_of_[log.path] = &group;
      if (followed_since_ns_.contains(log.pattern)) {
        found.push_back({log.path, log.pattern});
        restore_log(found.back(), group, log);
      } else {
        of_other_patterns_[log.path] = log;
      }
    }
  }
  return found;
}

std::vector<FoundPath> LogEnumerator::list(const std::vector<FoundPath>& restored) {
  std::map<std::string, FoundPath> known;
  for (const FoundPath& each : restored) known.emplace(each.path, each);
  std::vector<FoundPath> listed;
  std::set<std::string> paths;
  for (const std::string& pattern : patterns_) {
    const bool may_be_empty = followed_since_ns_.contains(pattern);
    std::vector<std::string> matches{pattern};
    if (pattern != "-") matches = may_be_empty ? matches_of(pattern, nullptr) : expand_glob(pattern);
    for (const std::string& path : matches) {
      if (!paths.insert(path).second) {
        context_.say(path + " is named more than once, and is read once");
        continue;
      }
      listed.push_back(known.contains(path) ? known[path] : FoundPath{path, pattern});
    }
  }
  return listed;
}

void LogEnumerator::add_logs(std::vector<FoundPath>& listed) {
  std::vector<FoundPath*> added;
  for (FoundPath& each : listed) {
    if (each.log == nullptr && !is_stream(each.path)) added.push_back(&each);
  }
  // A root is shorter than its rotated forms, and must be there for them to join.
  std::ranges::sort(added, {}, [](const FoundPath* each) { return std::pair{each->path.size(), each}; });
  std::set<const FollowedLog*> new_logs;
  std::set<std::string> rotated;
  for (FoundPath* each : added) {
    LogGroup* const existing = group_for(each->path);
    if (existing != nullptr && is_read_by_its_root(*each, *existing, new_logs)) {
      rotated.insert(each->path);
      continue;
    }
    LogGroup& group = existing != nullptr ? *existing : add_group(root_for(each->path));
    const auto earlier = of_other_patterns_.find(each->path);
    if (earlier != of_other_patterns_.end()) {
      restore_log(*each, group, earlier->second);
    } else {
      add_log(*each, group, !followed_since_ns_.contains(each->pattern));
    }
    new_logs.insert(each->log);
  }
  std::erase_if(added, [&](const FoundPath* each) { return rotated.contains(each->path); });
  for (const FoundPath& each : listed) {
    if (!rotated.contains(each.path)) context_.claims.note_followed(each.path);
  }
  if (lacks_baseline_) return pass_over_those_read_earlier(added);
  for (const FoundPath* each : added) {
    if (!of_other_patterns_.contains(each->path))
      each->group->take_baseline(*each->log, context_, since_ns(each->pattern));
  }
  std::erase_if(listed, [&](const FoundPath& each) { return rotated.contains(each.path); });
}

bool LogEnumerator::is_read_by_its_root(const FoundPath& found, const LogGroup& group,
                                        const std::set<const FollowedLog*>& new_logs) const {
  const std::optional<std::int64_t> since = since_ns(found.pattern);
  const std::optional<RotationScheme::RotatedFrom> rotated_from = group.scheme.source_of(found.path);
  if (!since || !rotated_from || !group.has_baseline || of_other_patterns_.contains(found.path)) return false;
  // A new log would take an older file into its baseline.
  return !new_logs.contains(rotated_from->log) ||
         (since_ns(rotated_from->log->pattern) == since &&
          state_of(found.path).value_or(FileState{}).modified_ns >= *since);
}

void LogEnumerator::pass_over_those_read_earlier(const std::vector<FoundPath*>& added) {
  for (const FoundPath* each : added) {
    each->group->has_baseline = false;
    const FileId id = state_of(each->path).value_or(FileState{}).id;
    const auto earlier = read_earlier_.extract({id.inode, id.born_ns});
    if (!earlier) continue;
    each->log->is_initial = false;
    each->group->pass_over(each->path);
    context_.say_once(Context::not_read_again(each->path, earlier.mapped()));
  }
  // The files that are left may have been compressed, so such a file is read only if it is newer than the
  // position.
  std::set<std::string> with_files_missing;
  for (const auto& [id, path] : read_earlier_) with_files_missing.insert(path);
  for (const FoundPath* each : added) {
    const auto rotated_from = each->group->scheme.source_of(each->path);
    if (rotated_from && compression_named(each->path) && with_files_missing.contains(rotated_from->log->path))
      each->log->is_initial = false;
  }
}

std::optional<std::int64_t> LogEnumerator::since_ns(const std::string& pattern) const {
  const auto found = followed_since_ns_.find(pattern);
  return found == followed_since_ns_.end() ? std::nullopt : std::optional{found->second};
}

LogGroup* LogEnumerator::group_for(const std::string& path) {
  if (const auto own = group_of_.find(path); own != group_of_.end()) return own->second;
  for (const RotatedName& name : rotated_names(path)) {
    const auto found = group_of_.find(name.root);
    if (found == group_of_.end()) continue;
    const bool is_doubtful = !name.is_certain && name.stamp == RotatedName::Stamp::counter;
    if (!is_doubtful || found->second->logs.size() < most_logs_with_doubtful_names) return found->second;
  }
  return nullptr;
}

LogGroup& LogEnumerator::add_group(const std::string& root) {
  const std::scoped_lock lock(mutex_);
  return *(group_of_[root] = groups_.emplace_back(std::make_unique<LogGroup>(root)).get());
}

void LogEnumerator::add_log(FoundPath& found, LogGroup& group, bool is_initial) {
  found.group = group_of_[found.path] = &group;
  found.log = &group.add_log(found.path, found.pattern, is_initial);
}

void LogEnumerator::restore_log(FoundPath& found, LogGroup& group, const SavedLog& saved) {
  add_log(found, group, saved.is_initial);
  for (const std::string& path : saved.rotated_to) group.scheme.learn(*found.log, path);
  group.scheme.settle();
}

void LogEnumerator::consider(FoundPath match, std::vector<FoundPath>& found) {
  const std::optional<FileState> state = state_of(match.path);
  const auto earlier = passed_over_.find(match.path);
  if (!state || (earlier != passed_over_.end() && earlier->second == *state)) return;
  if (state->is_regular) {
    LogGroup* group = group_for(match.path);
    std::unique_lock<std::mutex> lock;
    if (group != nullptr) lock = std::unique_lock(group->mutex);
    const Verdict verdict = group != nullptr && group->scheme.may_be_rotated(match.path)
                                ? rescan_for(*group, context_, match.path)
                                : verdict_on_new_path(match.path, group);
    if (verdict == Verdict::accounted_for) passed_over_[match.path] = *state;
    if (verdict != Verdict::unrelated) return;
    if (group == nullptr) {
      group = &add_group(root_for(match.path));
      lock = std::unique_lock(group->mutex);
    }
    add_log(match, *group, false);
    group->take_baseline(*match.log, context_, since_ns(match.pattern));
  }
  context_.claims.note_followed(match.path);
  found.push_back(std::move(match));
}

Verdict LogEnumerator::verdict_on_new_path(const std::string& path, const LogGroup* group) {
  const std::unique_ptr<FileContent> content = open_content(path);
  const auto other_reader =
      content ? context_.claims.other_reader(content->file().id(), group, content->sample()) : std::nullopt;
  if (other_reader) context_.say_once(Context::not_read_again(path, *other_reader));
  return other_reader ? Verdict::accounted_for : Verdict::unrelated;
}

}  // namespace tidemark::sources::follow
