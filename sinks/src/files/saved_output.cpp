#include "files/saved_output.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <exception>

#include "commit/recovery.hpp"
#include "parts/saved_parts.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/disk.hpp"
#include "tidemark/io/detail/saved.hpp"
#include "tidemark/sinks/detail/output.hpp"

namespace tidemark::sinks {

using detail::is_output_stream;
using io::detail::directory_of;
using io::detail::files_starting;
using io::detail::from_saved;
using io::detail::OutputGone;
using io::detail::Tag;
using io::detail::to_saved;

namespace {

constexpr Tag tag{"file output"};
constexpr Tag draft_tag{"draft of a file output"};

/// What a checkpoint keeps of an output that has a draft.
struct SavedDraft {
  SavedOutput output;
  bool is_complete = false;
};
BOOST_DESCRIBE_STRUCT(SavedDraft, (), (output, is_complete))

/// Each piece is of another file, so one whose file is gone holds no other back.
void publish(const FileSeries& files, const std::vector<FilePiece>& pieces) {
  std::exception_ptr gone;
  for (const FilePiece& piece : pieces) {
    try {
      files.publish(piece);
    } catch (const OutputGone&) {
      if (!gone) gone = std::current_exception();
    }
  }
  if (!pieces.empty()) files.sync_names();
  if (gone) std::rethrow_exception(gone);
}

void complete_files(const FileSeries& files, SavedOutput& saved, bool adopts_draft,
                    const Recovery& recovery) {
  publish(files, std::exchange(saved.pieces, {}));
  // The job's newer state may still need them, if going back is refused.
  if (!recovery.from_backup) files.remove_staging_files();
  if (adopts_draft) files.adopt_draft();
}

/// Where the output of an earlier run is now. If its directory is gone, the job has moved, and has taken
/// along whatever it named by a relative path.
std::string earlier_path(const SavedOutput& saved) {
  std::error_code ignored;
  return fs::exists(directory_of(saved.absolute_path), ignored) ? saved.absolute_path : saved.path;
}

bool has_moved_to(const std::string& path, const SavedOutput& saved) {
  if (saved.rolls || !saved.current || saved.current->end.end == 0 || is_output_stream(path)) return false;
  return saved.current->end.is_in(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)));
}

class FileTransaction final : public Transaction {
 public:
  FileTransaction(FileSeries files, SavedOutput saved, bool is_complete)
      : files_(std::move(files)), saved_(std::move(saved)), is_complete_(is_complete) {}
  FileTransaction(const FileTransaction&) = delete;
  FileTransaction& operator=(const FileTransaction&) = delete;

  ~FileTransaction() override {
    for (const FilePiece& piece : saved_.pieces) {
      if (piece.staging_file && !is_prepared_) unlink(files_.staging_file(*piece.staging_file).c_str());
    }
  }

  std::string prepare() override {
    for (const FilePiece& piece : saved_.pieces) files_.make_durable(piece);
    if (!saved_.pieces.empty()) files_.sync_names();
    is_prepared_ = true;
    return has_draft() ? to_saved(draft_tag, SavedDraft{saved_, is_complete_}) : to_saved(tag, saved_);
  }

  void commit() override {
    publish(files_, saved_.pieces);
    if (has_draft() && is_complete_) files_.adopt_draft();
  }

 private:
  [[nodiscard]] bool has_draft() const { return files_.has_draft() && saved_.has_begun; }

  FileSeries files_;
  SavedOutput saved_;
  bool is_complete_;
  bool is_prepared_ = false;
};

}  // namespace

std::unique_ptr<Transaction> make_transaction(FileSeries files, SavedOutput saved, bool is_complete) {
  return std::make_unique<FileTransaction>(std::move(files), std::move(saved), is_complete);
}

void refuse_to_leave_draft(const FileSeries& files, const Recovery& recovery) {
  throw StateMismatch(
      recovery.step, fmt::format("the output of step '{}' waits in {} to replace {} when the input ends. Let "
                                 "the job finish as it was, or reset the step to go on without that output",
                                 recovery.step, files.file(1), files.final_name(1)));
}

PathClaim::PathClaim(const std::string& absolute_path, const Recovery& recovery, Access access) {
  if (recovery.directory.empty()) return;
  const std::string prefix = fmt::format("claim-{}-", owner_of(recovery));
  note_ = fs::path(recovery.directory) /
          fmt::format("{}{}-{:08x}", prefix, recovery.checkpoint, checksum(absolute_path));
  if (access == Access::read) return;
  for (const fs::path& other : files_starting(recovery.directory, prefix)) {
    if (other.filename() != note_.filename()) unlink(other.c_str());
  }
}

bool PathClaim::is_staked() const { return access(note_.c_str(), F_OK) == 0; }

void PathClaim::stake() const {
  if (note_.empty()) return;
  DiskFile(note_, O_CREAT, note_).sync();
  sync_directory(directory_of(note_), note_);
}

RecoveredOutput recover_output(const std::string& path, bool rolls, const Recovery& recovery, Access access) {
  std::error_code ignored;  // A pipe's name leads nowhere.
  SavedOutput fresh{
      .path = path, .absolute_path = fs::weakly_canonical(fs::absolute(path), ignored), .rolls = rolls};
  auto saved = recovery.prepared ? from_saved<SavedOutput>(tag, *recovery.prepared) : std::nullopt;
  const auto draft = recovery.prepared ? from_saved<SavedDraft>(draft_tag, *recovery.prepared) : std::nullopt;
  if (draft) saved = draft->output;
  if (recovery.prepared && !saved && !recovery.committed) refuse_uncommitted(recovery);
  if (const auto parts = saved_parts_in(recovery); parts && !parts->open.empty())
    refuse_to_leave_parts(recovery, *parts);
  if (!saved) return {fresh, recovery.checkpoint > 0};

  const bool has_same_path = saved->path == path || saved->absolute_path == fresh.absolute_path;
  FileSeries files(has_same_path ? path : earlier_path(*saved), saved->rolls, owner_of(recovery));
  if (draft) files.use_draft();
  if (access == Access::write) complete_files(files, *saved, draft && draft->is_complete, recovery);
  const bool has_draft = draft && !draft->is_complete;
  if (has_draft && (rolls || !has_same_path)) refuse_to_leave_draft(files, recovery);

  fresh.staging_files = saved->staging_files;
  if (saved->rolls != rolls || !(has_same_path || has_moved_to(path, *saved))) return {fresh, true};
  const bool has_bytes = saved->current && saved->current->end.end > 0;
  const bool is_new_place = !has_bytes && saved->absolute_path != fresh.absolute_path;
  saved->path = path;
  saved->absolute_path = fresh.absolute_path;
  return {*saved, is_new_place, has_draft};
}

}  // namespace tidemark::sinks
