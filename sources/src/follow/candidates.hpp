#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "follow/log_group.hpp"

namespace tidemark::sources::follow {

/// Null if the path has no regular file, or may not be read.
[[nodiscard]] std::unique_ptr<FileContent> open_content(const std::string& path);

/// A file that may hold one of a group's generations. It is opened only if it must be.
class Candidate {
 public:
  Candidate(FileSnapshot seen, FollowedLog* followed_as, const RotationScheme& scheme);

  [[nodiscard]] const std::string& path() const { return snapshot.path; }

  /// The file's content, or null if it cannot be read. Call `rest` after using it.
  [[nodiscard]] FileContent* content();
  [[nodiscard]] std::unique_ptr<FileContent> take_content();
  void rest();

  /// The file's first bytes, as they were when first asked for.
  [[nodiscard]] const std::string& sample();
  [[nodiscard]] const Signature& signature();

  /// Whether it is still the file that was seen, and has lost nothing.
  [[nodiscard]] bool is_still_valid();

  FileSnapshot snapshot;
  FileState state;
  FollowedLog* log;  ///< The one whose path it has, or null.
  std::optional<RotationScheme::RotatedFrom> rotated_from;

  bool is_unchanged = false;  ///< It is at a log's path, and as the last rescan saw it.
  const Generation* holds = nullptr;
  const FollowedLog* held_for = nullptr;  ///< Null if it holds nothing, or part of the baseline.
  FollowedLog* reserved_for = nullptr;    ///< The log of a blank generation that it held.

 private:
  std::unique_ptr<FileContent> content_;
  std::optional<std::string> sample_;
  std::optional<Signature> signature_;
};

/// A group's files at one moment, each once.
class Candidates {
 public:
  Candidates(LogGroup& group, Context& context);

  /// Adds a file whose name does not look rotated. Null if there is none.
  Candidate* add(const std::string& path);

  /// The candidate that is this file, or null.
  [[nodiscard]] Candidate* with_id(const FileId& id);

  [[nodiscard]] std::deque<Candidate>& all() { return all_; }

  /// A log's path, and its directory if there was nothing at the path.
  struct Place {
    FileSnapshot path;
    std::optional<FileSnapshot> directory;
  };
  [[nodiscard]] const Place& place_of(const FollowedLog& log) const { return places_.at(&log); }

  /// Whether no step of a rotation has come since they were listed, so that what was read of them fits
  /// together.
  [[nodiscard]] bool are_still_valid();

 private:
  Candidate* add(FileSnapshot snapshot, FollowedLog* log);

  LogGroup& group_;
  Context& context_;
  std::map<const FollowedLog*, Place> places_;
  std::vector<std::string> rotated_paths_;
  std::deque<Candidate> all_;
  std::map<FileId, Candidate*> by_id_;
  bool has_missed_one_ = false;
};

}  // namespace tidemark::sources::follow
