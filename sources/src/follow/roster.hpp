#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "follow/family.hpp"
#include "follow/saved_logs.hpp"
#include "follow/survey.hpp"

namespace tidemark::io::detail::follow {

/// A path that is to have a split. A pipe has no family and no log.
struct Found {
  std::string path;
  std::string pattern;
  Family* family = nullptr;
  Log* log = nullptr;
};

/// Turns the paths that a source's patterns match into logs, and those into families. It is for one thread at
/// a time, except that `save` may be called at any time after `open`.
class Roster {
 public:
  Roster(std::vector<std::string> patterns, Shared& shared)
      : patterns_(std::move(patterns)), shared_(shared) {}

  void restore(SavedLogs saved) { earlier_ = std::move(saved); }

  /// For state without `SavedLogs`. `read_earlier` has the files that were read to their ends, with their
  /// paths.
  void restore_without_baseline(const std::map<FileId, std::string>& read_earlier);

  [[nodiscard]] std::vector<Found> open();

  /// The paths that have come to match since. It surveys, so all splits must have resumed.
  [[nodiscard]] std::vector<Found> discover();

  /// All but its `format`.
  [[nodiscard]] SavedLogs save() const;

 private:
  /// The last run's logs, less those of patterns that are no longer given and do not match any more.
  [[nodiscard]] std::vector<Found> restore_families();
  /// What the patterns match, each path once. One that the last run has followed may match nothing for now.
  [[nodiscard]] std::vector<Found> list(const std::vector<Found>& restored);
  /// Takes out those that need no split, as an empty one would hold the watermark.
  void add_logs(std::vector<Found>& listed);
  /// Whether it was rotated from one of the family's logs since the last run.
  [[nodiscard]] bool is_read_by_its_root(const Found& found, const Family& family,
                                         const std::set<const Log*>& new_logs) const;
  void pass_over_those_read_earlier(const std::vector<Found*>& added);
  [[nodiscard]] std::optional<std::int64_t> since_ns(const std::string& pattern) const;
  [[nodiscard]] Family* kindred_family(const std::string& path);
  [[nodiscard]] Family& add_family(const std::string& root);
  void add_log(Found& found, Family& family, bool is_founder);
  void restore_log(Found& found, Family& family, const SavedLog& saved);
  void consider(Found match, std::vector<Found>& found);
  [[nodiscard]] Verdict verdict_on_stranger(const std::string& path, const Family* family);

  std::vector<std::string> patterns_;
  Shared& shared_;
  std::map<std::string, std::int64_t> followed_since_ns_;
  std::set<std::string> hiding_patterns_;               // Those that have been said to pass over some file.
  std::unordered_map<std::string, Family*> family_of_;  ///< By its root, and by each of its logs' paths.
  std::map<std::string, FileState> passed_over_;        ///< Matches that need no split while they stay so.

  // From the last run.
  SavedLogs earlier_;
  std::map<std::string, SavedLog> of_other_patterns_;
  bool lacks_baseline_ = false;
  std::map<std::pair<std::uint64_t, std::int64_t>, std::string> read_earlier_;  ///< By inode and birth.

  mutable std::mutex mutex_;  ///< For `families_`.
  std::vector<std::unique_ptr<Family>> families_;
};

}  // namespace tidemark::io::detail::follow
