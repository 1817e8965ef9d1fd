#pragma once

#include <boost/describe/class.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "files/file_series.hpp"
#include "tidemark/checkpoint.hpp"
#include "tidemark/io/detail/schemes.hpp"
#include "tidemark/sinks/detail/line_output.hpp"

namespace tidemark::sinks {

using detail::Heading;
using io::detail::Access;

/// The file that the next lines go to.
struct CurrentFile {
  Fingerprint end;
  std::uint64_t size = 0;  ///< Before compression.
  Timestamp began;
};
BOOST_DESCRIBE_STRUCT(CurrentFile, (), (end, size, began))

/// How far an output has come, as a checkpoint keeps it.
struct SavedOutput {
  std::string path;  ///< As it was given, so that a job's directory can move.
  std::string absolute_path;
  bool rolls = false;
  bool in_place = false;  ///< Its pieces are not staged.
  Heading heading;

  bool has_begun = false;
  std::uint64_t last_file = 0;
  std::optional<CurrentFile> current;  ///< None between files.

  std::uint64_t staging_files = 0;  ///< So far. No number is used twice, as a checkpoint may still name it.
  std::vector<FilePiece> pieces;    ///< Since the checkpoint before.
};
BOOST_DESCRIBE_STRUCT(SavedOutput, (),
                      (path, absolute_path, rolls, in_place, heading, has_begun, last_file, current,
                       staging_files, pieces))

/// Commits `saved.pieces`. If the output `is_complete`, its draft then takes the earlier file's place.
[[nodiscard]] std::unique_ptr<Transaction> make_transaction(FileSeries files, SavedOutput saved,
                                                            bool is_complete);

/// An output that writes in place does so before a checkpoint knows of its file. This note in the state
/// directory tells the next run that what is at the path is its own. It holds until the next checkpoint.
class PathClaim {
 public:
  /// To write, it removes the output's other claims.
  PathClaim(const std::string& absolute_path, const Recovery& recovery, Access access);

  [[nodiscard]] bool is_staked() const;
  void stake() const;

 private:
  fs::path note_;  // Empty if the state has no directory.
};

struct RecoveredOutput {
  SavedOutput saved;
  bool is_new_place = false;  ///< The job has run before, but this sink knows nothing of what is at the path.
  bool has_draft = false;     ///< What has been committed waits in a draft for the job to finish.
};

/// Throws `StateMismatch`, for a job that has changed so that its draft would never be complete.
[[noreturn]] void refuse_to_leave_draft(const FileSeries& files, const Recovery& recovery);

/// Completes the last checkpoint's commit, and discards what was staged after it. Returns what an output to
/// `path` starts from: a new beginning, unless the checkpoint's output is the same. With `Access::read` it
/// changes nothing, and the result still has the pieces of that commit.
[[nodiscard]] RecoveredOutput recover_output(const std::string& path, bool rolls, const Recovery& recovery,
                                             Access access = Access::write);

}  // namespace tidemark::sinks
