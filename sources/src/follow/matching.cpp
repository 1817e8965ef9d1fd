// Finds the file that now holds each known generation of a log. In order of strength, the evidence is: the
// same inode with the same bytes; a deleted file that is still open; a whole copy; a copy that lacks the last
// lines; and a file that has no more than the same header. Nothing here changes a generation: rescan.cpp acts
// on the matches.

#include "follow/matching.hpp"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <tuple>
#include <utility>

namespace tidemark::sources::follow {

using io::detail::compression_named;
using io::detail::state_of;

namespace {

// Limits on the search among files whose names do not look rotated.
constexpr std::size_t most_unrelated_files = 1000;
constexpr std::size_t most_subdirectories = 100;

bool has_signature(FileContent& content, const SavedGeneration& saved) {
  const Signature& signature = saved.signature;
  // 0.1.0 knew a compressed file by its compressed bytes.
  if (!saved.file && content.is_compressed() && content.has_on_disk(signature.head) &&
      content.has_on_disk(signature.tail))
    return true;
  return content.has(signature.head) && content.has(signature.tail);
}

/// The evidence is tried from the strongest down, each kind for all generations before the next.
class Matcher {
 public:
  Matcher(LogGroup& group, Candidates& candidates, Context& context)
      : group_(group), candidates_(candidates), context_(context) {}

  std::optional<std::vector<Match>> run() {
    std::vector<Match> matches;
    for (FollowedLog& log : group_.logs) {
      for (const auto& generation : log.generations) {
        if (!generation->is_lost()) matches.push_back({generation.get(), &log});
      }
    }
    for (const auto& generation : group_.baseline) matches.push_back({generation.get()});

    for (const auto find : {&Matcher::find_same_file, &Matcher::keep_if_open, &Matcher::find_copy,
                            &Matcher::find_short_copy, &Matcher::find_header_only}) {
      for (Match& match : matches) {
        if (match.kind == Match::Kind::gone) (this->*find)(match);
      }
    }
    return has_learnt_ ? std::nullopt : std::optional{std::move(matches)};
  }

 private:
  void find_same_file(Match& match) {
    const std::optional<FileId>& id = match.generation->saved().file;
    if (!id) return;
    Candidate* file = candidates_.with_id(*id);
    const bool is_listed = file != nullptr;
    if (!is_listed && match.log != nullptr) {
      if (find_new_version(match)) return;
      file = renamed(match, *id);
    }
    if (file == nullptr || file->holds != nullptr || !still_holds(*file, match)) return;
    if (is_listed && is_better_forgotten(match, *file)) return forget(match, *file);
    give(*file, match, Match::Kind::found);
  }

  /// An editor or rsync moves a new version into a file's place, and may keep the old one as a backup.
  bool find_new_version(Match& match) {
    const SavedGeneration& saved = match.generation->saved();
    const std::optional<FileState>& now = candidates_.place_of(*match.log).path.state;
    Candidate* const file = now ? candidates_.with_id(now->id) : nullptr;
    if (file == nullptr || !saved.has_records || saved.path != file->path() || !holds_copy(*file, match))
      return false;
    // A new file that merely starts alike leaves the old one among the rotated.
    if (std::ranges::any_of(candidates_.all(), [&](Candidate& other) {
          return other.log == nullptr && holds_copy(other, match);
        }))
      return false;
    give(*file, match, Match::Kind::found);
    return true;
  }

  /// Until a file has given a record, an empty start or a header would not show that it was copied and
  /// truncated.
  static bool is_better_forgotten(const Match& match, const Candidate& file) {
    if (match.log == nullptr || match.generation->saved().has_records) return false;
    return file.log == match.log ? !file.is_unchanged && !file.rotated_from : match.generation->is_blank();
  }

  void forget(Match& match, Candidate& file) {
    match.kind = Match::Kind::forgotten;
    file.reserved_for = match.log;
    learn(match, file);
  }

  static bool still_holds(Candidate& file, Match& match) {
    const Generation& generation = *match.generation;
    const SavedGeneration& saved = generation.saved();
    FileContent* const own = generation.content();
    if (own != nullptr && !own->is_disturbed()) {
      own->file().moved_to(file.path());
      const FileState then = generation.found_as().value_or(FileState{});
      const bool looks_the_same = then.size == file.state.size &&
                                  then.modified_ns == file.state.modified_ns && !generation.is_disturbed() &&
                                  (file.log == nullptr || file.is_unchanged);
      match.keeps_content =
          looks_the_same ||
          (own->is_compressed() ? !generation.is_finished() && own->compressed_tail().end > 0 &&
                                      own->has_on_disk(own->compressed_tail())
                                : has_signature(*own, saved));
      own->file().rest();
      if (match.keeps_content) return true;
    }
    FileContent* const content = file.content();
    // What was in the baseline without being readable can be known by nothing else.
    if (content == nullptr) return match.log == nullptr;
    // Decompressing a finished file to check its end would slow every start.
    const bool holds = content->is_compressed() && saved.finished_size == file.state.size
                           ? content->has(saved.signature.head)
                           : has_signature(*content, saved);
    file.rest();
    return holds;
  }

  /// The file itself, under a name that does not look rotated.
  Candidate* renamed(const Match& match, const FileId& id) {
    FileContent* const own = match.generation->content();
    const std::shared_ptr<const Descriptor> open = own != nullptr ? own->file().descriptor() : nullptr;
    if (open && state_of(*open).value_or(FileState{}).deleted) return nullptr;
    std::vector<std::string> paths{match.generation->saved().path,
                                   context_.claims.followed_path_of(id).value_or("")};
    for (const std::string& directory : directories_near(match)) {
      const std::shared_ptr<const Listing> listing = context_.directories.list(directory);
      if (const auto found = listing->by_inode.find(id.inode); found != listing->by_inode.end())
        paths.push_back(directory + found->second);
    }
    if (std::error_code ignored; open)
      paths.push_back(std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(open->get()), ignored));
    for (const std::string& path : paths) {
      if (state_of(path).value_or(FileState{}).id == id) return candidates_.add(path);
    }
    return nullptr;
  }

  /// A deleted file is read to its end, and for as long as a writer has it.
  void keep_if_open(Match& match) {
    const Generation& generation = *match.generation;
    FileContent* const own = generation.content();
    if (match.log == nullptr || own == nullptr || !own->file().descriptor() || own->is_disturbed()) return;
    if (candidates_.with_id(own->file().id()) != nullptr) return;
    if (!own->is_compressed() && !has_signature(*own, generation.saved())) return;
    const FileState state = own->file().state().value_or(FileState{.deleted = true});
    if (state.deleted && generation.saved().finished_size == state.size) return;
    // A whole copy is better, as its name shows which other files came after it.
    if (state.deleted && !own->is_compressed() && own->file().has_writer() == false) {
      find_copy_with(match, own->fingerprint(state.size).value_or(Fingerprint{}));
      if (match.kind != Match::Kind::gone) return;
    }
    match.kind = Match::Kind::nameless;
  }

  void find_copy(Match& match) { find_copy_with(match, {}); }

  void find_copy_with(Match& match, const Fingerprint& end) {
    if (may_be_header_only(match)) return;
    Candidate* best = nullptr;
    for (Candidate& file : candidates_.all()) {
      if (holds_copy(file, match, end) && (best == nullptr || is_better_copy(file, *best, match)))
        best = &file;
    }
    if (best != nullptr) return give(*best, match, Match::Kind::found);
    if (match.log == nullptr || compression_named(match.generation->saved().path)) return;
    for (const std::string& path : unrelated_files_near(match)) {
      if (context_.claims.is_followed(path)) continue;
      const std::unique_ptr<FileContent> content = open_content(path);
      if (!content || !has_signature(*content, match.generation->saved()) || !content->has(end)) continue;
      Candidate* const file = candidates_.add(path);
      // The file is sealed since it may be anything, even this job's own output.
      if (file != nullptr && file->holds == nullptr && file->content() != nullptr)
        return give(*file, match, Match::Kind::sealed);
    }
  }

  bool holds_copy(Candidate& file, const Match& match, const Fingerprint& end = {}) {
    if (!may_hold_copy(file, match)) return false;
    const SavedGeneration& saved = match.generation->saved();
    const bool holds =
        file.content() != nullptr && has_signature(*file.content(), saved) && file.content()->has(end);
    file.rest();
    return holds;
  }

  bool may_hold_copy(const Candidate& file, const Match& match) const {
    if (file.holds != nullptr || file.reserved_for != nullptr) return false;
    if (match.log == nullptr && file.log != nullptr && file.log->is_unread_initial()) return false;
    return group_.scheme.may_be_rotated(file.path()) || file.path() == match.generation->saved().path;
  }

  /// A rotated file comes before a new one that starts alike, and the whole before a part.
  static bool is_better_copy(Candidate& file, Candidate& other, const Match& match) {
    const auto rank = [&](Candidate& copy) {
      const bool is_rotated = copy.log == nullptr || copy.log != match.log;
      const std::tuple result{is_rotated, copy.content()->size(), !copy.content()->is_compressed()};
      copy.rest();
      return result;
    };
    return rank(file) > rank(other);
  }

  /// Lines may be written, and read, after a file has been copied and before it is truncated or deleted.
  void find_short_copy(Match& match) {
    if (match.log == nullptr || may_be_header_only(match)) return;
    const SavedGeneration& saved = match.generation->saved();
    const bool was_written_to = saved.path.empty() || saved.path == match.log->path ||
                                (saved.end && !match.generation->is_finished());
    Candidate* best = nullptr;
    for (Candidate& file : candidates_.all()) {
      if (file.log == match.log || !may_hold_copy(file, match) || file.sample().empty()) continue;
      if (!was_written_to && (compression_named(saved.path) || !file.content()->is_compressed())) continue;
      if (is_short_copy(file, saved) && (best == nullptr || is_better_copy(file, *best, match))) best = &file;
    }
    if (best != nullptr) give(*best, match, Match::Kind::sealed);
  }

  static bool is_short_copy(Candidate& file, const SavedGeneration& saved) {
    const std::optional<std::size_t> common = saved.signature.lines_in_common(file.signature());
    const bool reaches_head = file.sample().size() >= saved.signature.head.end;
    if (!common || (reaches_head && !is_in_sample(saved.signature.head, file.sample()))) return false;
    // One line in common may be no more than a header.
    if (*common < (file.rotated_from ? 1U : 2U) && !(reaches_head && file.rotated_from)) return false;
    const bool is_short = file.content()->size() < saved.signature.tail.end;
    file.rest();
    return is_short;
  }

  /// Whether all that is known of it may be a header, with which any file of the log would begin.
  static bool may_be_header_only(const Match& match) {
    const SavedGeneration& saved = match.generation->saved();
    if (match.generation->is_blank()) return true;
    return (!saved.has_records || saved.end) && saved.signature.lines.size() == 1 &&
           saved.signature.lines[0] == saved.signature.tail;
  }

  void find_header_only(Match& match) {
    if (!may_be_header_only(match)) return;
    bool may_live_on = match.generation->is_blank();
    for (Candidate& file : candidates_.all()) {
      const Fingerprint& tail = match.generation->saved().signature.tail;
      if (match.generation->is_blank() || !is_in_sample(tail, file.sample())) continue;
      const bool is_same = file.sample().size() == tail.end;
      if (is_same && file.rotated_from && may_hold_copy(file, match))
        return give(file, match, Match::Kind::found);
      may_live_on = true;
    }
    if (may_live_on && match.log != nullptr) match.kind = Match::Kind::forgotten;
  }

  /// Where rotation may have put a file: beside it, or in a directory there.
  std::set<std::string> directories_near(const Match& match) {
    std::set<std::string> directories = group_.scheme.directories_of(*match.log);
    for (const std::string& directory : std::set(directories)) {
      const std::shared_ptr<const Listing> listing = context_.directories.list(directory);
      if (listing->directories.size() > most_subdirectories) continue;
      for (const std::string& name : listing->directories) directories.insert(directory + name + '/');
    }
    const std::string& last = match.generation->saved().path;
    if (!last.empty()) directories.insert(directory_of(last));
    return directories;
  }

  std::vector<std::string> unrelated_files_near(const Match& match) {
    const std::string own_name = file_name_of(match.log->path);
    std::vector<std::string> paths;
    for (const std::string& directory : directories_near(match)) {
      const std::shared_ptr<const Listing> listing = context_.directories.list(directory);
      for (const std::string& prefix : rotated_prefixes(own_name)) {
        for (const std::string& name : listing->starting_with(prefix)) {
          if (name != own_name) paths.push_back(directory + name);
        }
      }
    }
    const std::string directory = directory_of(match.log->path);
    const std::shared_ptr<const Listing> listing = context_.directories.list(directory);
    if (match.generation->saved().path == match.log->path && listing->files.size() <= most_unrelated_files) {
      for (const std::string& name : listing->files) paths.push_back(directory + name);
    }
    return paths;
  }

  void give(Candidate& file, Match& match, Match::Kind kind) {
    match.kind = kind;
    match.file = &file;
    file.holds = match.generation;
    file.held_for = match.log;
    learn(match, file);
  }

  void learn(const Match& match, const Candidate& file) {
    if (match.log == nullptr || file.log == match.log) return;
    if (file.rotated_from && file.rotated_from->log == match.log) return;
    has_learnt_ = group_.scheme.learn(*match.log, file.path()) || has_learnt_;
  }

  LogGroup& group_;
  Candidates& candidates_;
  Context& context_;
  bool has_learnt_ = false;
};

/// The 2 of `app.log.2.gz`.
std::optional<std::int64_t> counter_of(const Candidate& file, const FollowedLog& log) {
  if (!file.rotated_from || file.rotated_from->log != &log) return std::nullopt;
  const RotatedName& name = file.rotated_from->name;
  if (!name.is_certain || name.stamp != RotatedName::Stamp::counter) return std::nullopt;
  return name.numbers.front();
}

}  // namespace

std::optional<std::vector<Match>> match_generations(LogGroup& group, Candidates& candidates,
                                                    Context& context) {
  return Matcher(group, candidates, context).run();
}

std::optional<std::string> missing_generation(const FollowedLog& log, const std::vector<Match>& matches,
                                              const std::vector<const Candidate*>& added,
                                              Candidates& candidates) {
  // After a reset, what is missing may well have been read.
  if (!log.has_begun) return std::nullopt;
  const Candidate* latest = nullptr;
  for (const Match& match : matches) {
    if (match.log == &log && match.kind != Match::Kind::forgotten) latest = match.file;
  }
  const std::optional<std::int64_t> known = latest != nullptr ? counter_of(*latest, log) : std::nullopt;
  if (latest != nullptr && !known) return std::nullopt;

  std::set<std::int64_t> bounds;
  std::string root;
  if (known) bounds.insert(*known);
  for (const Candidate* file : added) {
    const std::optional<std::int64_t> counter = counter_of(*file, log);
    if (!file->rotated_from || !counter || (known && *counter > *known)) continue;
    bounds.insert(*counter);
    root = file->rotated_from->name.root;
  }
  if (bounds.size() < 2) return std::nullopt;

  std::set<std::int64_t> present;
  for (const Candidate& file : candidates.all()) {
    if (const std::optional<std::int64_t> counter = counter_of(file, log)) present.insert(*counter);
  }
  for (std::int64_t counter = *bounds.rbegin(); counter > *bounds.begin(); --counter) {
    if (!present.contains(counter)) return root + '.' + std::to_string(counter);
  }
  return std::nullopt;
}

}  // namespace tidemark::sources::follow
