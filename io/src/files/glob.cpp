#include "tidemark/io/detail/glob.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "tidemark/io/detail/disk.hpp"
#include "tidemark/io/detail/file_system.hpp"
#include "tidemark/io/detail/names.hpp"

namespace tidemark::io::detail {
namespace {

bool has_wildcard(const fs::path& path) { return path.native().find_first_of("*?[") != std::string::npos; }

/// None if there is no such directory. One that cannot be read throws, as its files would go unnoticed.
std::vector<std::string> names_in(const fs::path& directory) {
  std::vector<std::string> names;
  const fs::path path = directory.empty() ? "." : directory;
  if (!fs::is_directory(path)) return names;
  for (const auto& entry : fs::directory_iterator(path)) names.push_back(entry.path().filename());
  return names;
}

/// Whether a name that one part of a glob matches is among the marks and unfinished files of Hadoop and
/// Spark, such as `_SUCCESS` and `_temporary`, and the part does not ask for such a one.
bool is_hidden_by_hadoop(std::string_view part, std::string_view name) {
  constexpr std::string_view being_copied = "._COPYING_";
  if (name.ends_with(being_copied)) return !part.ends_with(being_copied);
  // A name with `=` is that of a partition, whose column may start so.
  return name.starts_with('_') && !part.starts_with('_') && name.find('=') == std::string_view::npos;
}

struct Matches {
  std::set<std::string> shown;
  std::set<std::string> hidden;
};

/// Adds the files below `at` that match the parts from `part` on.
void match(const fs::path& at, bool is_hidden, fs::path::iterator part, const fs::path::iterator& end,
           Matches& found) {
  if (part == end) {
    if (fs::exists(at) && !fs::is_directory(at)) (is_hidden ? found.hidden : found.shown).insert(at);
    return;
  }
  const auto next = std::next(part);
  if (!has_wildcard(*part)) {
    match(at / *part, is_hidden, next, end, found);
    return;
  }

  const bool any_depth = *part == "**";
  if (any_depth) match(at, is_hidden, next, end, found);
  for (const std::string& name : names_in(at)) {
    if (fnmatch(part->c_str(), name.c_str(), FNM_PERIOD) != 0) continue;
    const fs::path child = at / name;
    const bool hides = is_hidden || is_hidden_by_hadoop(part->native(), name);
    if (any_depth && fs::is_directory(fs::symlink_status(child))) {
      match(child, hides, part, end, found);
    } else if (!any_depth || next == end) {
      match(child, hides, next, end, found);
    }
  }
}

[[noreturn]] void refuse_unmatched(const fs::path& path) {
  if (has_wildcard(path)) {
    throw NothingMatches(fmt::format("no file matches {}; check the pattern", path.native()));
  }
  const auto nearest = nearest_name(path.filename().native(), names_in(path.parent_path()));
  throw NothingMatches(
      fmt::format("there is no file {}; {}", path.native(),
                  nearest ? fmt::format("did you mean {}?", (path.parent_path() / *nearest).native())
                          : "check the path"));
}

}  // namespace

// A table of how each tail of the glob matches each tail of the path. Trying every way to share the folders
// among several `**` would take exponential time.
GlobMatch match_glob(std::span<const std::string> glob, std::span<const std::string> path) {
  std::vector<GlobMatch> rest(path.size(), GlobMatch::none);
  rest.push_back(GlobMatch::shown);
  for (std::size_t index = glob.size(); index-- > 0;) {
    const std::string& part = glob[index];
    const bool any_depth = part == "**";
    std::vector<GlobMatch> with_part(rest.size(), GlobMatch::none);
    for (std::size_t at = path.size(); at-- > 0;) {
      GlobMatch below = any_depth ? std::max(rest[at + 1], with_part[at + 1]) : rest[at + 1];
      if (below != GlobMatch::none && path[at] != any_name &&
          fnmatch(part.c_str(), path[at].c_str(), FNM_PERIOD | FNM_NOESCAPE) != 0)
        below = GlobMatch::none;
      if (is_hidden_by_hadoop(part, path[at])) below = std::min(below, GlobMatch::hidden);
      with_part[at] = any_depth ? std::max(rest[at], below) : below;
    }
    rest = std::move(with_part);
  }
  return rest.front();
}

std::vector<std::string> parts_of(std::string_view path) {
  std::vector<std::string> parts(1);
  for (const char c : path) c == '/' ? void(parts.emplace_back()) : parts.back().push_back(c);
  return parts;
}

std::string note_on_hidden(std::string_view path) {
  return fmt::format(
      "passing over {} and any like it, as Hadoop and Spark do; to read those, spell their _ or ._COPYING_ "
      "in the glob",
      path);
}

std::vector<std::string> expand_glob(const std::string& pattern, const Notify& notify) try {
  const fs::path path = pattern;
  if (fs::is_directory(path)) {
    throw InvalidPipeline(
        fmt::format("{} is a directory; to read its files, give '{}'", pattern, (path / "**").native()));
  }
  if (fs::exists(path)) return {pattern};
  Matches found;
  match({}, false, path.begin(), path.end(), found);
  std::erase_if(found.hidden, [&](const std::string& file) { return found.shown.contains(file); });
  if (!found.hidden.empty()) {
    const std::string note = note_on_hidden(*found.hidden.begin());
    if (notify) notify(note);
    if (found.shown.empty()) throw NothingMatches(fmt::format("no file matches {}, {}", pattern, note));
  }
  if (found.shown.empty()) refuse_unmatched(path);
  return {found.shown.begin(), found.shown.end()};
} catch (const fs::filesystem_error& error) {
  throw Error(fmt::format("cannot look in {}: {}", error.path1().native(), error.code().message()));
}

}  // namespace tidemark::io::detail
