#include "follow/survey.hpp"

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

#include "follow/gap.hpp"
#include "follow/matching.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/advice.hpp"

namespace tidemark::io::detail::follow {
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
  return file.descent ? recency_of(file.descent->name, file.state.modified_ns) : Recency{3};
}

class Survey {
 public:
  Survey(Family& family, Shared& shared, const std::string& asked)
      : family_(family), shared_(shared), candidates_(family, shared) {
    if (const std::optional<FileState> state = state_of(asked)) asked_ = candidates_.with_id(state->id);
  }

  /// Returns false, having changed no generation, if it must be tried again.
  bool run(const Log* polled) {
    std::optional<std::vector<Match>> matches = match_generations(family_, candidates_, shared_);
    if (!matches) return false;
    matches_ = std::move(*matches);
    judge_new_files();
    if (!candidates_.stand() || !account_for_gaps(polled != nullptr)) return false;

    for (Match& match : matches_) apply(match);
    drop_generations();
    adopt_new_files();
    family_.has_baseline = true;
    family_.kinship.settle();
    for (Log& log : family_.logs) {
      const Candidates::Place& place = candidates_.place_of(log);
      log.surveyed = place.path;
      log.undecided = std::move(undecided_[&log]);
      if (&log != polled && log.wake && (stirred_.contains(&log) || !log.undecided.empty())) log.wake();
      if (place.directory) log.undecided.push_back(*place.directory);
    }
    for (const std::string& notice : remarks_) shared_.say_once(notice);
    return true;
  }

  Verdict verdict(const std::string& path) {
    if (asked_ == nullptr || in_doubt_.contains(asked_)) return Verdict::unsure;
    if (asked_->held_for != nullptr) shared_.say_once(Shared::not_read_again(path, asked_->held_for->path));
    if (asked_->holds != nullptr || is_asked_accounted_for_) return Verdict::accounted_for;
    return asked_->sample().empty() ? Verdict::unsure : Verdict::unrelated;
  }

 private:
  struct Adoption {
    Candidate* file;
    Log* log;  // Null for the baseline.
  };

  /// For how long a file that is the start of another is taken for a copy of it.
  enum class Likeness : std::uint8_t { none, for_now, lasting };

  // Files that hold no known generation.

  void judge_new_files() {
    std::vector<Candidate*> unknown;
    for (Candidate& file : candidates_.all()) {
      if (file.holds == nullptr) unknown.push_back(&file);
    }
    // An original comes before its copies.
    std::ranges::sort(unknown, {}, [](const Candidate* file) {
      return std::tuple{file->descent.has_value(), packing_named(file->path()).has_value(), file->path()};
    });
    for (Candidate* file : unknown) judge(*file);
  }

  void judge(Candidate& file) {
    Log* const reader = reader_of(file);
    const bool is_history = reader == nullptr && file.descent;
    if (reader == nullptr && !is_history && &file != asked_) return;
    const bool must_wait = is_to_wait(file, reader);
    if (&file == asked_)
      is_asked_accounted_for_ = reader != nullptr || is_history || (must_wait && !file.sample().empty());
    if (must_wait && reader != nullptr) {
      undecided_[reader].push_back(file.sighting);
    } else if (!must_wait && (reader != nullptr || is_history)) {
      adoptions_.push_back({&file, reader});
    }
  }

  /// Null if it is no log's.
  Log* reader_of(Candidate& file) {
    if (file.heir != nullptr) return file.heir;
    if (!file.descent) return file.log;
    const bool is_founders = file.log != nullptr && file.log->is_founding() && file.log->generations.empty();
    if (is_founders && family_.has_baseline) return file.log;
    if ((family_.has_baseline && file.descent->is_in_baseline) || is_newer_than_known(file, *file.descent))
      return file.descent->log;
    return is_founders || family_.has_baseline ? file.log : nullptr;
  }

  /// Whether a rotated file was written after one of its log's generations.
  bool is_newer_than_known(const Candidate& file, const Kinship::Descent& descent) {
    return std::ranges::any_of(candidates_.all(), [&](const Candidate& known) {
      return (known.held_for == descent.log || known.heir == descent.log) && known.descent &&
             recency_of(file) > recency_of(known);
    });
  }

  /// Whether it is not to be read as it stands.
  bool is_to_wait(Candidate& file, const Log* reader) {
    const bool is_original = reader != nullptr && file.log == reader && !file.descent;
    if (file.content() == nullptr) {
      remarks_.push_back(file.path() +
                         " may not be read, so any lines that were rotated into it wait until it may");
      return true;
    }
    if (const auto rival = shared_.claims.rival(file.state.id, &family_, file.sample())) {
      remarks_.push_back(Shared::not_read_again(file.path(), *rival));
      return true;
    }
    if (file.sample().empty()) return !is_original && !file.content()->is_damaged();
    if (is_original && (reader->is_founding() || !family_.kinship.is_kin(file.path()))) return false;
    const std::optional<std::string> original = original_of(file);
    if (in_doubt_.contains(&file)) {
      file.sighting.is_uncertain = true;
    } else if (original && (file.log != nullptr || &file == asked_)) {
      remarks_.push_back(Shared::not_read_again(file.path(), *original));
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
      const Mark& mark = match.generation->mark();
      const std::string path = match.file != nullptr ? match.file->path() : "";
      if (match.file == nullptr && match.kind != Match::Kind::nameless) continue;
      const Likeness likeness = likeness_of(file, path, match.log, mark.born_ns, mark.signature);
      if (likeness == Likeness::none) continue;
      const bool is_copy =
          is_start_of(file, match.file != nullptr ? match.file->content() : match.generation->content());
      if (match.file != nullptr) match.file->rest();
      if (is_copy && likeness == Likeness::for_now) in_doubt_.insert(&file);
      if (is_copy) return match.log != nullptr ? match.log->path : path;
    }
    return std::nullopt;
  }

  std::optional<std::string> original_among_adoptions(Candidate& file) {
    for (const auto& [other, log] : adoptions_) {
      const Likeness likeness =
          likeness_of(file, other->path(), log, other->state.id.born_ns, other->signature());
      if (likeness == Likeness::none) continue;
      const bool is_copy = is_start_of(file, other->content());
      other->rest();
      if (is_copy && likeness == Likeness::for_now) in_doubt_.insert(&file);
      if (is_copy) return other->path();
    }
    return std::nullopt;
  }

  /// Whether the file may be a copy of what `log` has at `path`. Two files may well start alike, or be alike.
  Likeness likeness_of(Candidate& file, const std::string& path, const Log* log, std::int64_t born_ns,
                       const Signature& signature) const {
    if (!signature.lines_in_common(file.signature())) return Likeness::none;
    if (without_packing(file.path()) == without_packing(path)) return Likeness::lasting;
    if (file.state.modified_ns < born_ns || (has_counter(file.path()) && has_counter(path)))
      return Likeness::none;
    if (file.descent) return Likeness::lasting;
    // A name such as `app-2.log` is rotation's only if the original is then truncated or deleted.
    if (log == nullptr || !family_.kinship.may_descend_from(file.path(), *log)) return Likeness::none;
    if (path.empty()) return Likeness::lasting;
    return has_outlasted_rotation(file.state) ? Likeness::none : Likeness::for_now;
  }

  static bool is_start_of(Candidate& file, Content* whole) {
    if (whole == nullptr || !whole->sample().starts_with(file.sample())) return false;
    if (whole->is_packed() || file.content()->is_packed()) return true;
    const std::optional<Fingerprint> end = file.content()->fingerprint(file.state.size);
    file.rest();
    return !end || whole->has(*end);
  }

  // Files that are missing.

  /// Returns whether reading may go on. Throws `Error` at a loss if `may_fail`.
  bool account_for_gaps(bool may_fail) {
    std::map<const Log*, std::vector<const Candidate*>> added;
    for (const auto& [file, log] : adoptions_) added[log].push_back(file);
    for (Log& log : family_.logs) {
      const auto own = added.find(&log);
      const std::optional<std::string> path =
          own != added.end() ? missing_generation(log, matches_, own->second, candidates_) : std::nullopt;
      if (!path) {
        log.gap.reset();
        continue;
      }
      std::vector<FileId> among;
      for (const Candidate* file : own->second) among.push_back(file->state.id);
      const auto now = std::chrono::steady_clock::now();
      auto& gap = log.gap;
      if (!gap || gap->path != *path || gap->among != among) gap = {*path, std::move(among), now};
      if (now - gap->since < longest_passing_gap || !(may_fail || shared_.skips_lost)) return false;
      const std::string loss = fmt::format(
          "{} is missing from among the rotated files of {}, so its lines were deleted before they were read",
          *path, log.path);
      if (!shared_.skips_lost)
        throw Error(loss +
                    in_users_terms(
                        "; put it back, keep rotated files longer, or accept such losses with --skip-lost"));
      shared_.say_once(loss + ", and are skipped");
    }
    return true;
  }

  // Carrying it out.

  void apply(Match& match) {
    Generation& generation = *match.generation;
    const Mark& mark = generation.mark();
    Log* const log = match.log;
    if (log != nullptr) {
      if (mark.path == log->path && (match.file == nullptr || match.file->log != log))
        report_departure(match);
      if (mark.file) shared_.claims.release(*mark.file, &family_);
      if (match.file == nullptr || !match.keeps_content) stirred_.insert(log);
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
    if (log != nullptr && mark.file)
      shared_.claims.set(*mark.file, {&family_, log->path, mark.signature.head});
  }

  void report_departure(const Match& match) {
    Log& log = *match.log;
    const Generation& generation = *match.generation;
    if (match.kind == Match::Kind::forgotten || family_.kinship.descent_of(log.path)) return;
    const std::optional<FileState>& now = candidates_.place_of(log).path.state;
    const auto say = [&](const std::string& what) { shared_.say(log.path + ' ' + what); };
    const std::string other = match.file != nullptr ? match.file->path() : "";
    if (!generation.found_as()) {
      if (!other.empty())
        return say("has become " + other + " since the last checkpoint; finishing that first");
      say(fmt::format(
          "was {} since the last checkpoint, and no file beside it has what it held, so any lines that it "
          "gained meanwhile are lost; {}",
          now ? "truncated or replaced" : "deleted",
          now ? "reading it from its start" : "waiting for a new file of that name"));
    } else if (now && now->id == generation.mark().file) {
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
      std::erase_if(match.log != nullptr ? match.log->generations : family_.baseline,
                    [&](const auto& generation) { return generation.get() == match.generation; });
    }
  }

  void adopt_new_files() {
    std::ranges::sort(adoptions_, {}, [](const Adoption& adoption) { return recency_of(*adoption.file); });
    for (const auto& [file, log] : adoptions_) {
      const Signature& signature = file->signature();
      if (log != nullptr &&
          shared_.claims.take(file->state.id, {&family_, log->path, signature.head}, file->sample()))
        continue;
      auto generation = std::make_unique<Generation>(Mark{.file = file->state.id,
                                                          .born_ns = file->state.id.born_ns,
                                                          .signature = signature,
                                                          .known = file->sample().size()});
      generation->settle(
          {file->path(), file->state, file->take_content(), log != nullptr && file->log == log});
      if (log == nullptr) {
        generation->content()->close();
        family_.baseline.push_back(std::move(generation));
        continue;
      }
      generation->rest(true);
      file->held_for = log;
      stirred_.insert(log);
      if (file->log == log && std::exchange(log->is_replaced, false))
        shared_.say(log->path + " was replaced; reading the new file from its start");
      log->generations.push_back(std::move(generation));
    }
    for (Log& log : family_.logs) {
      Generations& all = log.generations;
      const auto current =
          std::ranges::find(all, log.path, [](const auto& each) { return each->mark().path; });
      if (current != all.end()) std::rotate(current, current + 1, all.end());
    }
  }

  Family& family_;
  Shared& shared_;
  Candidates candidates_;
  Candidate* asked_ = nullptr;
  bool is_asked_accounted_for_ = false;

  std::vector<Match> matches_;
  std::vector<Adoption> adoptions_;
  std::map<const Log*, std::vector<Sighting>> undecided_;
  std::set<const Candidate*> in_doubt_;  // Time alone may show that these are no copies.
  std::set<const Log*> stirred_;
  std::vector<std::string> remarks_;
};

}  // namespace

bool survey(Family& family, Shared& shared, const Log& polled) {
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    if (Survey(family, shared, "").run(&polled)) return true;
  }
  return false;
}

Verdict survey_for(Family& family, Shared& shared, const std::string& path) {
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    if (Survey one(family, shared, path); one.run(nullptr)) return one.verdict(path);
  }
  return Verdict::unsure;
}

}  // namespace tidemark::io::detail::follow
