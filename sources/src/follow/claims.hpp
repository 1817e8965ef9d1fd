#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_set>

#include "tidemark/io/detail/file_state.hpp"
#include "tidemark/io/detail/fingerprint.hpp"

namespace tidemark::sources::follow {

using io::detail::FileId;
using io::detail::Fingerprint;

struct LogGroup;

/// Who reads which file, so that one that is renamed or linked to an unrelated name is not read twice. Safe
/// on several threads.
class Claims {
 public:
  struct Claim {
    const LogGroup* group = nullptr;
    std::string read_as;
    Fingerprint head;  ///< An inode may have been given to another file since.
  };

  void set(const FileId& file, Claim claim);
  void release(const FileId& file, const LogGroup* group);

  /// The path as which another group reads the file that starts with `sample`.
  [[nodiscard]] std::optional<std::string> other_reader(const FileId& file, const LogGroup* group,
                                                        std::string_view sample) const;

  /// As `other_reader`, but if there is none the claim is set.
  [[nodiscard]] std::optional<std::string> take(const FileId& file, Claim claim, std::string_view sample);

  /// Notes a path that has a split, and the file that it had then.
  void note_followed(const std::string& path);
  [[nodiscard]] bool is_followed(const std::string& path) const;
  [[nodiscard]] std::optional<std::string> followed_path_of(const FileId& file) const;

 private:
  mutable std::recursive_mutex mutex_;
  std::map<FileId, Claim> claims_;
  std::unordered_set<std::string> followed_;
  std::map<FileId, std::string> first_paths_;
};

}  // namespace tidemark::sources::follow
