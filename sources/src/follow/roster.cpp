#include "follow/roster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "follow/candidates.hpp"
#include "tidemark/io/detail/glob.hpp"
#include "tidemark/io/detail/local_files.hpp"

namespace tidemark::io::detail::follow {
namespace {

/// Beyond this, `app-N.log` is taken for one of many unrelated files, since a survey looks at all of a
/// family.
constexpr std::size_t most_logs_of_doubtful_kinship = 500;

std::vector<std::string> matches_of(const std::string& pattern, const Notify& notify) try {
  return expand_glob(pattern, notify);
} catch (const InvalidPipeline&) {
  return {};  // Nothing matches for now.
}

SavedFamily saved_form_of(Family& family) {
  const std::scoped_lock lock(family.mutex);
  SavedFamily saved{.root = family.root, .has_baseline = family.has_baseline};
  for (const Log& log : family.logs) {
    const bool has_left_no_trace = log.surveyed && !log.surveyed->state && log.generations.empty() &&
                                   !log.has_given && log.path != log.pattern;
    if (has_left_no_trace) continue;
    saved.logs.push_back({log.path, log.pattern, log.is_founder});
    for (const auto& [taught, path] : family.kinship.lessons()) {
      if (taught == &log) saved.logs.back().rotated_to.push_back(path);
    }
  }
  for (const auto& generation : family.baseline) saved.baseline.push_back(generation->mark());
  return saved;
}

/// Files that are numbered by rotation are one family even if their root is not followed.
std::string root_for(const std::string& path) {
  for (const RotatedName& name : rotated_names(path)) {
    if (name.is_certain && name.stamp == RotatedName::Stamp::counter) return name.root;
  }
  return path;
}

}  // namespace

void Roster::restore_without_baseline(const std::map<FileId, std::string>& read_earlier) {
  lacks_baseline_ = true;
  for (const auto& [id, path] : read_earlier) read_earlier_[{id.inode, id.born_ns}] = path;
}

std::vector<Found> Roster::open() {
  std::vector<Found> found = restore_families();
  std::vector<Found> listed = list(found);
  add_logs(listed);
  // A path may be without a file for now, while its rotated files still have lines.
  std::set<std::string> paths;
  for (const Found& each : listed) paths.insert(each.path);
  std::erase_if(found, [&](const Found& each) { return paths.contains(each.path); });
  for (const Found& each : found) shared_.claims.note_followed(each.path);
  listed.insert(listed.end(), found.begin(), found.end());
  for (const std::string& pattern : patterns_) followed_since_ns_.try_emplace(pattern, file_clock_ns());
  return listed;
}

std::vector<Found> Roster::discover() {
  std::vector<Found> found;
  for (const std::string& pattern : patterns_) {
    if (shared_.claims.is_followed(pattern)) continue;
    try {
      std::vector<std::string> paths = matches_of(pattern, [&](std::string_view note) {
        // Each attempt of a writer has names of its own, and one notice is enough.
        if (hiding_patterns_.insert(pattern).second) shared_.say(std::string(note));
      });
      std::erase_if(paths, [&](const std::string& path) { return shared_.claims.is_followed(path); });
      std::ranges::sort(paths, {}, [](const std::string& path) { return path.size(); });
      for (const std::string& path : paths) consider({path, pattern}, found);
    } catch (const Error& error) {
      shared_.say_once(
          fmt::format("{}; new files that match {} go unread while that lasts", error.what(), pattern));
    }
  }
  std::ranges::sort(found, {}, &Found::path);
  return found;
}

SavedLogs Roster::save() const {
  SavedLogs saved{.followed_since_ns = followed_since_ns_};
  std::unique_lock lock(mutex_);
  std::vector<Family*> families;
  families.reserve(families_.size());
  for (const auto& family : families_) families.push_back(family.get());
  lock.unlock();
  for (Family* family : families) {
    if (SavedFamily one = saved_form_of(*family); !one.logs.empty()) saved.families.push_back(std::move(one));
  }
  return saved;
}

std::vector<Found> Roster::restore_families() {
  std::vector<Found> found;
  for (const std::string& pattern : patterns_) {
    if (earlier_.followed_since_ns.contains(pattern))
      followed_since_ns_[pattern] = earlier_.followed_since_ns[pattern];
  }
  for (SavedFamily& saved : std::exchange(earlier_.families, {})) {
    Family& family = add_family(saved.root);
    family.has_baseline = saved.has_baseline;
    for (Mark& mark : saved.baseline)
      family.baseline.push_back(std::make_unique<Generation>(std::move(mark)));
    for (const SavedLog& log : saved.logs) {
      family_of_[log.path] = &family;
      if (followed_since_ns_.contains(log.pattern)) {
        found.push_back({log.path, log.pattern});
        restore_log(found.back(), family, log);
      } else {
        of_other_patterns_[log.path] = log;
      }
    }
  }
  return found;
}

std::vector<Found> Roster::list(const std::vector<Found>& restored) {
  std::map<std::string, Found> known;
  for (const Found& each : restored) known.emplace(each.path, each);
  std::vector<Found> listed;
  std::set<std::string> paths;
  for (const std::string& pattern : patterns_) {
    const bool may_be_empty = followed_since_ns_.contains(pattern);
    std::vector<std::string> matches{pattern};
    if (pattern != "-") matches = may_be_empty ? matches_of(pattern, nullptr) : expand_glob(pattern);
    for (const std::string& path : matches) {
      if (!paths.insert(path).second) {
        shared_.say(path + " is named more than once, and is read once");
        continue;
      }
      listed.push_back(known.contains(path) ? known[path] : Found{path, pattern});
    }
  }
  return listed;
}

void Roster::add_logs(std::vector<Found>& listed) {
  std::vector<Found*> added;
  for (Found& each : listed) {
    if (each.log == nullptr && !is_stream(each.path)) added.push_back(&each);
  }
  // A root is shorter than its rotated forms, and must be there for them to join.
  std::ranges::sort(added, {}, [](const Found* each) { return std::pair{each->path.size(), each}; });
  std::set<const Log*> new_logs;
  std::set<std::string> rotated;
  for (Found* each : added) {
    Family* const kindred = kindred_family(each->path);
    if (kindred != nullptr && is_read_by_its_root(*each, *kindred, new_logs)) {
      rotated.insert(each->path);
      continue;
    }
    Family& family = kindred != nullptr ? *kindred : add_family(root_for(each->path));
    const auto earlier = of_other_patterns_.find(each->path);
    if (earlier != of_other_patterns_.end()) {
      restore_log(*each, family, earlier->second);
    } else {
      add_log(*each, family, !followed_since_ns_.contains(each->pattern));
    }
    new_logs.insert(each->log);
  }
  std::erase_if(added, [&](const Found* each) { return rotated.contains(each->path); });
  for (const Found& each : listed) {
    if (!rotated.contains(each.path)) shared_.claims.note_followed(each.path);
  }
  if (lacks_baseline_) return pass_over_those_read_earlier(added);
  for (const Found* each : added) {
    if (!of_other_patterns_.contains(each->path))
      each->family->take_baseline(*each->log, shared_, since_ns(each->pattern));
  }
  std::erase_if(listed, [&](const Found& each) { return rotated.contains(each.path); });
}

bool Roster::is_read_by_its_root(const Found& found, const Family& family,
                                 const std::set<const Log*>& new_logs) const {
  const std::optional<std::int64_t> since = since_ns(found.pattern);
  const std::optional<Kinship::Descent> descent = family.kinship.descent_of(found.path);
  if (!since || !descent || !family.has_baseline || of_other_patterns_.contains(found.path)) return false;
  // A new log would take an older file into its baseline.
  return !new_logs.contains(descent->log) ||
         (since_ns(descent->log->pattern) == since &&
          state_of(found.path).value_or(FileState{}).modified_ns >= *since);
}

void Roster::pass_over_those_read_earlier(const std::vector<Found*>& added) {
  for (const Found* each : added) {
    each->family->has_baseline = false;
    const FileId id = state_of(each->path).value_or(FileState{}).id;
    const auto earlier = read_earlier_.extract({id.inode, id.born_ns});
    if (!earlier) continue;
    each->log->is_founder = false;
    each->family->pass_over(each->path);
    shared_.say_once(Shared::not_read_again(each->path, earlier.mapped()));
  }
  // Those that are left may have been compressed, so such a file is read only if it is newer than the
  // position.
  std::set<std::string> with_files_missing;
  for (const auto& [id, path] : read_earlier_) with_files_missing.insert(path);
  for (const Found* each : added) {
    const auto descent = each->family->kinship.descent_of(each->path);
    if (descent && packing_named(each->path) && with_files_missing.contains(descent->log->path))
      each->log->is_founder = false;
  }
}

std::optional<std::int64_t> Roster::since_ns(const std::string& pattern) const {
  const auto found = followed_since_ns_.find(pattern);
  return found == followed_since_ns_.end() ? std::nullopt : std::optional{found->second};
}

Family* Roster::kindred_family(const std::string& path) {
  if (const auto own = family_of_.find(path); own != family_of_.end()) return own->second;
  for (const RotatedName& name : rotated_names(path)) {
    const auto found = family_of_.find(name.root);
    if (found == family_of_.end()) continue;
    const bool is_doubtful = !name.is_certain && name.stamp == RotatedName::Stamp::counter;
    if (!is_doubtful || found->second->logs.size() < most_logs_of_doubtful_kinship) return found->second;
  }
  return nullptr;
}

Family& Roster::add_family(const std::string& root) {
  const std::scoped_lock lock(mutex_);
  return *(family_of_[root] = families_.emplace_back(std::make_unique<Family>(root)).get());
}

void Roster::add_log(Found& found, Family& family, bool is_founder) {
  found.family = family_of_[found.path] = &family;
  found.log = &family.add_log(found.path, found.pattern, is_founder);
}

void Roster::restore_log(Found& found, Family& family, const SavedLog& saved) {
  add_log(found, family, saved.is_founder);
  for (const std::string& path : saved.rotated_to) family.kinship.learn(*found.log, path);
  family.kinship.settle();
}

void Roster::consider(Found match, std::vector<Found>& found) {
  const std::optional<FileState> state = state_of(match.path);
  const auto earlier = passed_over_.find(match.path);
  if (!state || (earlier != passed_over_.end() && earlier->second == *state)) return;
  if (state->is_regular) {
    Family* family = kindred_family(match.path);
    std::unique_lock<std::mutex> lock;
    if (family != nullptr) lock = std::unique_lock(family->mutex);
    const Verdict verdict = family != nullptr && family->kinship.is_kin(match.path)
                                ? survey_for(*family, shared_, match.path)
                                : verdict_on_stranger(match.path, family);
    if (verdict == Verdict::accounted_for) passed_over_[match.path] = *state;
    if (verdict != Verdict::unrelated) return;
    if (family == nullptr) {
      family = &add_family(root_for(match.path));
      lock = std::unique_lock(family->mutex);
    }
    add_log(match, *family, false);
    family->take_baseline(*match.log, shared_, since_ns(match.pattern));
  }
  shared_.claims.note_followed(match.path);
  found.push_back(std::move(match));
}

Verdict Roster::verdict_on_stranger(const std::string& path, const Family* family) {
  const std::unique_ptr<Content> content = open_content(path);
  const auto rival =
      content ? shared_.claims.rival(content->file().id(), family, content->sample()) : std::nullopt;
  if (rival) shared_.say_once(Shared::not_read_again(path, *rival));
  return rival ? Verdict::accounted_for : Verdict::unrelated;
}

}  // namespace tidemark::io::detail::follow
