// Brings what is known of a group of logs into line with the disk, while rotation may still be going on.
//
// A rescan lists the candidate files, matches each known generation to one of them, and judges the rest: a
// file is a new generation, part of the baseline, or a copy of something that is read already. It then checks
// that no file has changed meanwhile and that no rotated file is missing. Only after that does it change any
// generation, so a rescan that saw half of a rotation can simply be tried again.

#include "follow/rescan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "follow/matching.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/advice.hpp"

namespace tidemark::sources::follow {

using io::detail::compression_named;
using io::detail::file_clock_ns;
using io::detail::in_users_terms;
using io::detail::state_of;

namespace {

constexpr int most_attempts = 8;

/// A rotation leaves a gap among the numbers while it renames one file after another.
constexpr std::chrono::seconds longest_passing_gap{2};

/// Whether there has been time to flush a copy to the disk, and to truncate its original.
bool has_outlasted_rotation(const FileState& copy) {
  constexpr std::int64_t least_wait_ns = 5'000'000'000;
  constexpr std::int64_t wait_per_byte_ns = 100;
  return std::abs(file_clock_ns() - copy.modified_ns) >
         least_wait_ns + wait_per_byte_ns * static_cast<std::int64_t>(copy.size);
}

bool has_counter(const std::string& path) {
  return std::ranges::any_of(rotated_names(path), [](const RotatedName& name) {
    return name.is_certain && name.stamp == RotatedName::Stamp::counter;
  });
}

/// A file that holds no generation, at a followed path, is the newest.
Recency recency_of(const Candidate& file) {
  return file.rotated_from ? recency_of(file.rotated_from->name, file.state.modified_ns) : Recency{3};
}

class Rescan {
 public:
  Rescan(LogGroup& group, Context& context, const std::string& asked)
      : group_(group), context_(context), candidates_(group, context) {
    if (const std::optional<FileState> state = state_of(asked)) asked_ = candidates_.with_id(state->id);
  }

  /// Returns false, having changed no generation, if it must be tried again.
  bool run(const FollowedLog* polled) {
    std::optional<std::vector<Match>> matches = match_generations(group_, candidates_, context_);
    if (!matches) return false;
    matches_ = std::move(*matches);
    judge_new_files();
    if (!candidates_.are_still_valid() || !account_for_gaps(polled != nullptr)) return false;

    for (Match& match : matches_) apply(match);
    drop_generations();
    adopt_new_files();
    group_.has_baseline = true;
    group_.scheme.settle();
    for (FollowedLog& log : group_.logs) {
      const Candidates::Place& place = candidates_.place_of(log);
      log.scanned = place.path;
      log.undecided = std::move(undecided_[&log]);
      if (&log != polled && log.wake && (changed_logs_.contains(&log) || !log.undecided.empty())) log.wake();
      if (place.directory) log.undecided.push_back(*place.directory);
    }
    for (const std::string& notice : notices_) context_.say_once(notice);
    return true;
  }

  Verdict verdict(const std::string& path) {
    if (asked_ == nullptr || in_doubt_.contains(asked_)) return Verdict::unsure;
    if (asked_->held_for != nullptr) context_.say_once(Context::not_read_again(path, asked_->held_for->path));
    if (asked_->holds != nullptr || is_asked_accounted_for_) return Verdict::accounted_for;
    return asked_->sample().empty() ? Verdict::unsure : Verdict::unrelated;
  }

 private:
  struct Adoption {
    Candidate* file;
    FollowedLog* log;  // Null for the baseline.
  };

  /// For how long a file that is the start of another is taken for a copy of it.
  enum class CopyEvidence : std::uint8_t { none, for_now, lasting };

  // Files that hold no known generation.

  void judge_new_files() {
    std::vector<Candidate*> unknown;
    for (Candidate& file : candidates_.all()) {
      if (file.holds == nullptr) unknown.push_back(&file);
    }
    // An original comes before its copies.
    std::ranges::sort(unknown, {}, [](const Candidate* file) {
      return std::tuple{file->rotated_from.has_value(), compression_named(file->path()).has_value(),
                        file->path()};
    });
    for (Candidate* file : unknown) judge(*file);
  }

  void judge(Candidate& file) {
    FollowedLog* const reader = reader_of(file);
    const bool is_history = reader == nullptr && file.rotated_from;
    if (reader == nullptr && !is_history && &file != asked_) return;
    const bool must_wait = is_to_wait(file, reader);
    if (&file == asked_)
      is_asked_accounted_for_ = reader != nullptr || is_history || (must_wait && !file.sample().empty());
    if (must_wait && reader != nullptr) {
      undecided_[reader].push_back(file.snapshot);
    } else if (!must_wait && (reader != nullptr || is_history)) {
      adoptions_.push_back({&file, reader});
    }
  }

  /// The log that is to read a new file, or null if none is.
  FollowedLog* reader_of(Candidate& file) {
    if (file.reserved_for != nullptr) return file.reserved_for;
    if (!file.rotated_from) return file.log;
    const bool is_of_initial_log =
        file.log != nullptr && file.log->is_unread_initial() && file.log->generations.empty();
    if (is_of_initial_log && group_.has_baseline) return file.log;
    if ((group_.has_baseline && file.rotated_from->is_in_baseline) ||
        is_newer_than_known(file, *file.rotated_from))
      return file.rotated_from->log;
    return is_of_initial_log || group_.has_baseline ? file.log : nullptr;
  }

  /// Whether a rotated file was written after one of its log's generations.
  bool is_newer_than_known(const Candidate& file, const RotationScheme::RotatedFrom& rotated_from) {
    return std::ranges::any_of(candidates_.all(), [&](const Candidate& known) {
      return (known.held_for == rotated_from.log || known.reserved_for == rotated_from.log) &&
             known.rotated_from && recency_of(file) > recency_of(known);
    });
  }

  /// Whether it is not to be read as it stands.
  bool is_to_wait(Candidate& file, const FollowedLog* reader) {
    const bool is_original = reader != nullptr && file.log == reader && !file.rotated_from;
    if (file.content() == nullptr) {
      notices_.push_back(file.path() +
                         " may not be read, so any lines that were rotated into it wait until it may");
      return true;
    }
    if (const auto other_reader = context_.claims.other_reader(file.state.id, &group_, file.sample())) {
      notices_.push_back(Context::not_read_again(file.path(), *other_reader));
      return true;
    }
    if (file.sample().empty()) return !is_original && !file.content()->is_damaged();
    if (is_original && (reader->is_unread_initial() || !group_.scheme.may_be_rotated(file.path())))
      return false;
    const std::optional<std::string> original = original_of(file);
    if (in_doubt_.contains(&file)) {
      file.snapshot.is_uncertain = true;
    } else if (original && (file.log != nullptr || &file == asked_)) {
      notices_.push_back(Context::not_read_again(file.path(), *original));
    }
    return original.has_value();
  }

  /// The path of what the file is a copy of, whole or still being made.
  std::optional<std::string> original_of(Candidate& file) {
    const std::optional<std::string> known = original_among_matches(file);
    return known ? known : original_among_adoptions(file);
  }

  std::optional<std::string> original_among_matches(Candidate& file) {
    for (const Match& match : matches_) {
      const SavedGeneration& saved = match.generation->saved();
      const std::string path = match.file != nullptr ? match.file->path() : "";
      if (match.file == nullptr && match.kind != Match::Kind::nameless) continue;
      const CopyEvidence evidence = copy_evidence(file, path, match.log, saved.born_ns, saved.signature);
      if (evidence == CopyEvidence::none) continue;
      const bool is_copy =
          is_start_of(file, match.file != nullptr ? match.file->content() : match.generation->content());
      if (match.file != nullptr) match.file->rest();
      if (is_copy && evidence == CopyEvidence::for_now) in_doubt_.insert(&file);
      if (is_copy) return match.log != nullptr ? match.log->path : path;
    }
    return std::nullopt;
  }

  std::optional<std::string> original_among_adoptions(Candidate& file) {
    for (const auto& [other, log] : adoptions_) {
      const CopyEvidence evidence =
          copy_evidence(file, other->path(), log, other->state.id.born_ns, other->signature());
      if (evidence == CopyEvidence::none) continue;
      const bool is_copy = is_start_of(file, other->content());
      other->rest();
      if (is_copy && evidence == CopyEvidence::for_now) in_doubt_.insert(&file);
      if (is_copy) return other->path();
    }
    return std::nullopt;
  }

  /// Whether the file may be a copy of what `log` has at `path`. Two files may well start alike, or be alike.
  CopyEvidence copy_evidence(Candidate& file, const std::string& path, const FollowedLog* log,
                             std::int64_t born_ns, const Signature& signature) const {
    if (!signature.lines_in_common(file.signature())) return CopyEvidence::none;
    if (without_compression(file.path()) == without_compression(path)) return CopyEvidence::lasting;
    if (file.state.modified_ns < born_ns || (has_counter(file.path()) && has_counter(path)))
      return CopyEvidence::none;
    if (file.rotated_from) return CopyEvidence::lasting;
    // A name such as `app-2.log` is rotation's only if the original is then truncated or deleted.
    if (log == nullptr || !group_.scheme.may_be_rotated_from(file.path(), *log)) return CopyEvidence::none;
    if (path.empty()) return CopyEvidence::lasting;
    return has_outlasted_rotation(file.state) ? CopyEvidence::none : CopyEvidence::for_now;
  }

  static bool is_start_of(Candidate& file, FileContent* whole) {
    if (whole == nullptr || !whole->sample().starts_with(file.sample())) return false;
    if (whole->is_compressed() || file.content()->is_compressed()) return true;
    const std::optional<Fingerprint> end = file.content()->fingerprint(file.state.size);
    file.rest();
    return !end || whole->has(*end);
  }

  // Files that are missing.

  /// Returns whether reading may go on. Throws `Error` at a loss if `may_fail`.
  bool account_for_gaps(bool may_fail) {
    std::map<const FollowedLog*, std::vector<const Candidate*>> added;
    for (const auto& [file, log] : adoptions_) added[log].push_back(file);
    for (FollowedLog& log : group_.logs) {
      const auto own = added.find(&log);
      const std::optional<std::string> path =
          own != added.end() ? missing_generation(log, matches_, own->second, candidates_) : std::nullopt;
      if (!path) {
        log.gap.reset();
        continue;
      }
      std::vector<FileId> among;
      for (const Candidate* file : own->second) among.push_back(file->state.id);
      const auto now = context_.clock.steady_time();
      auto& gap = log.gap;
      if (!gap || gap->path != *path || gap->among != among) gap = {*path, std::move(among), now};
      if (now - gap->since < longest_passing_gap || !(may_fail || context_.skips_lost)) return false;
      const std::string loss = fmt::format(
          "{} is missing from among the rotated files of {}, so its lines were deleted before they were read",
          *path, log.path);
      if (!context_.skips_lost)
        throw Error(loss +
                    in_users_terms(
                        "; put it back, keep rotated files longer, or accept such losses with --skip-lost"));
      context_.say_once(loss + ", and are skipped");
    }
    return true;
  }

  // Carrying it out.

  void apply(Match& match) {
    Generation& generation = *match.generation;
    const SavedGeneration& saved = generation.saved();
    FollowedLog* const log = match.log;
    if (log != nullptr) {
      if (saved.path == log->path && (match.file == nullptr || match.file->log != log))
        report_departure(match);
      if (saved.file) context_.claims.release(*saved.file, &group_);
      if (match.file == nullptr || !match.keeps_content) changed_logs_.insert(log);
    }
    if (match.kind == Match::Kind::nameless) {
      generation.settle({.state = generation.content()->file().state().value_or(FileState{})});
    } else if (match.file == nullptr) {
      generation.lose();
    } else if (match.keeps_content || match.file->content() != nullptr) {
      Candidate& file = *match.file;
      generation.settle({file.path(), file.state, match.keeps_content ? nullptr : file.take_content(),
                         log != nullptr && file.log == log, match.kind == Match::Kind::sealed});
      log != nullptr ? generation.rest(true) : generation.content()->close();
    }
    if (log != nullptr && saved.file)
      context_.claims.set(*saved.file, {&group_, log->path, saved.signature.head});
  }

  void report_departure(const Match& match) {
    FollowedLog& log = *match.log;
    const Generation& generation = *match.generation;
    if (match.kind == Match::Kind::forgotten || group_.scheme.source_of(log.path)) return;
    const std::optional<FileState>& now = candidates_.place_of(log).path.state;
    const auto say = [&](const std::string& what) { context_.say(log.path + ' ' + what); };
    const std::string other = match.file != nullptr ? match.file->path() : "";
    if (!generation.found_as()) {
      if (!other.empty())
        return say("has become " + other + " since the last checkpoint; finishing that first");
      say(fmt::format(
          "was {} since the last checkpoint, and no file beside it has what it held, so any lines that it "
          "gained meanwhile are lost; {}",
          now ? "truncated or replaced" : "deleted",
          now ? "reading it from its start" : "waiting for a new file of that name"));
    } else if (now && now->id == generation.saved().file) {
      say(other.empty() ? "was truncated or rewritten; reading it again from its start"
                        : "was copied to " + other + " and truncated; finishing that first");
    } else if (!now && other.empty()) {
      say("was deleted; waiting for a new file of that name");
    } else {
      log.is_replaced = true;
    }
  }

  /// A log's generation that is gone stays until its split has taken stock of it.
  void drop_generations() {
    for (const Match& match : matches_) {
      if (match.kind != (match.log != nullptr ? Match::Kind::forgotten : Match::Kind::gone)) continue;
      std::erase_if(match.log != nullptr ? match.log->generations : group_.baseline,
                    [&](const auto& generation) { return generation.get() == match.generation; });
    }
  }

  void adopt_new_files() {
    std::ranges::sort(adoptions_, {}, [](const Adoption& adoption) { return recency_of(*adoption.file); });
    for (const auto& [file, log] : adoptions_) {
      const Signature& signature = file->signature();
      if (log != nullptr &&
          context_.claims.take(file->state.id, {&group_, log->path, signature.head}, file->sample()))
        continue;
      auto generation = std::make_unique<Generation>(SavedGeneration{.file = file->state.id,
                                                                     .born_ns = file->state.id.born_ns,
                                                                     .signature = signature,
                                                                     .known = file->sample().size()});
      generation->settle(
          {file->path(), file->state, file->take_content(), log != nullptr && file->log == log});
      if (log == nullptr) {
        generation->content()->close();
        group_.baseline.push_back(std::move(generation));
        continue;
      }
      generation->rest(true);
      file->held_for = log;
      changed_logs_.insert(log);
      if (file->log == log && std::exchange(log->is_replaced, false))
        context_.say(log->path + " was replaced; reading the new file from its start");
      log->generations.push_back(std::move(generation));
    }
    for (FollowedLog& log : group_.logs) {
      Generations& all = log.generations;
      const auto current =
          std::ranges::find(all, log.path, [](const auto& each) { return each->saved().path; });
      if (current != all.end()) std::rotate(current, current + 1, all.end());
    }
  }

  LogGroup& group_;
  Context& context_;
  Candidates candidates_;
  Candidate* asked_ = nullptr;
  bool is_asked_accounted_for_ = false;

  std::vector<Match> matches_;
  std::vector<Adoption> adoptions_;
  std::map<const FollowedLog*, std::vector<FileSnapshot>> undecided_;
  std::set<const Candidate*> in_doubt_;  // Time alone may show that these are no copies.
  std::set<const FollowedLog*> changed_logs_;
  std::vector<std::string> notices_;
};

}  // namespace

bool rescan(LogGroup& group, Context& context, const FollowedLog& polled) {
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    if (Rescan(group, context, "").run(&polled)) return true;
  }
  return false;
}

Verdict rescan_for(LogGroup& group, Context& context, const std::string& path) {
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    if (Rescan one(group, context, path); one.run(nullptr)) return one.verdict(path);
  }
  return Verdict::unsure;
}

}  // namespace tidemark::sources::follow
