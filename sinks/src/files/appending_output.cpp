// Writes lines to files that grow or roll, so that each line appears exactly once, whatever crashes.
//
// What a file gains between two checkpoints is a *piece*, which goes through a two-phase commit:
//
//   write     the piece goes to a hidden staging file beside the output
//   prepare   the staging file is synced, and the checkpoint records where the piece begins and ends
//   commit    the piece is appended to the output, and the staging file is removed
//
// After a crash, the next run repeats the last checkpoint's commit and removes any later staging files, whose
// lines it will write again. With at-least-once delivery, or without checkpoints, pieces are written in
// place.
//
// The rest of this file refuses to wipe or double the output of another run. file_series.cpp has the
// operations on files, and saved_output.cpp the transaction and its recovery.

#include "files/appending_output.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "commit/output_lock.hpp"
#include "commit/recovery.hpp"
#include "files/saved_output.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/byte_stream.hpp"
#include "tidemark/io/detail/deadline.hpp"

namespace tidemark::sinks {

using io::detail::ByteTransform;
using io::detail::compressor_for;
using io::detail::DiskFile;
using io::detail::fail_to_write;
using io::detail::is_absent;

namespace {

constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

/// Is told each byte from the start of a line on, and says which end one.
class LineEnds {
 public:
  explicit LineEnds(const WriteOptions& options) : has_quotes_(options.format == Format::csv) {}

  bool operator()(char byte) {
    if (has_quotes_ && byte == '"') in_quotes_ = !in_quotes_;
    return byte == '\n' && !in_quotes_;
  }

 private:
  bool has_quotes_;
  bool in_quotes_ = false;
};

/// The fewest whole lines that have `size` bytes, or else all.
std::string_view lines_reaching(std::uint64_t size, std::string_view lines, LineEnds ends_line) {
  for (std::size_t i = 0; size < lines.size() && i < lines.size(); ++i) {
    if (ends_line(lines[i]) && i + 1 >= size) return lines.substr(0, i + 1);
  }
  return lines;
}

std::uint64_t end_of_whole_lines(const Descriptor& file, std::uint64_t start, LineEnds ends_line,
                                 const std::string& name) {
  std::string buffer(std::size_t{64} << 10U, '\0');
  for (std::uint64_t at = start, end = start;;) {
    const ssize_t count = pread(file.get(), buffer.data(), buffer.size(), static_cast<off_t>(at));
    if (count < 0) fail_to_write(name);
    if (count == 0) return end;
    for (const char byte : std::string_view(buffer.data(), count)) {
      ++at;
      if (ends_line(byte)) end = at;
    }
  }
}

Fingerprint last_bytes(const DiskFile& file, const std::string& name) {
  const std::optional<Fingerprint> last = Fingerprint::of(file.descriptor(), file.size());
  if (!last) fail_to_write(name, EIO);
  return *last;
}

/// Writes a piece. A compressed one is an archive by itself, and archives end to end are one archive.
class PieceWriter {
 public:
  PieceWriter(const FileSeries& files, const FilePiece& piece)
      : piece_(piece),
        name_(files.file(piece.file)),
        final_name_(files.final_name(piece.file)),
        staging_file_(piece.staging_file ? files.staging_file(*piece.staging_file) : fs::path()),
        file_(open_file()) {}
  PieceWriter(const PieceWriter&) = delete;
  PieceWriter& operator=(const PieceWriter&) = delete;
  ~PieceWriter() {
    if (!staging_file_.empty()) unlink(staging_file_.c_str());
  }

  [[nodiscard]] bool compresses() const { return compressor_ != nullptr; }

  void write(std::string_view bytes, bool last = false) {
    if (!compressor_) return file_.write(bytes);
    compressed_.clear();
    compressor_->append(compressed_, bytes, last);
    file_.write(compressed_);
  }

  FilePiece finish() {
    write("", true);
    piece_.to = last_bytes(file_, name_);
    if (piece_.staging_file) piece_.to.end += piece_.from.end;
    // A staging file that was deleted while it was being written is still open here.
    if (piece_.staging_file && is_absent(staging_file_))
      DiskFile::successor(staging_file_, final_name_).copy_in(file_, 0);
    staging_file_.clear();
    return piece_;
  }

 private:
  DiskFile open_file() const {
    if (piece_.staging_file) return DiskFile::successor(staging_file_, final_name_);
    if (piece_.from.end == 0 && name_ != final_name_) {
      unlink(name_.c_str());
      return DiskFile::successor(name_, final_name_);
    }
    return {name_, piece_.from.end == 0 ? O_CREAT | O_TRUNC : O_APPEND, name_};
  }

  FilePiece piece_;
  std::string name_;
  std::string final_name_;
  fs::path staging_file_;  // Empty if there is none to remove.
  DiskFile file_;
  std::unique_ptr<ByteTransform> compressor_ = compressor_for(name_);
  std::string compressed_;
};

class AppendingOutput final : public LineOutput {
 public:
  /// An output for a run without checkpoints. No earlier file is at stake, so it writes in place.
  AppendingOutput(const std::string& path, WriteOptions options, bool is_live, const Clock& clock)
      : clock_(clock),
        options_(std::move(options)),
        is_provisional_(!is_live),
        lock_(path, true),
        files_(path, true, ""),
        saved_{.in_place = true} {
    files_.require_writable();
    if (!is_live) files_.require_vacant("this run reads its input from the start");
    saved_.last_file = files_.last_rolled();
  }

  AppendingOutput(const std::string& path, const WriteOptions& options, const Recovery& recovery,
                  bool is_live, const Clock& clock, Access access)
      : clock_(clock),
        options_(options),
        has_checkpoints_(true),
        lock_(access == Access::write ? OutputLock(path, rolls(options)) : OutputLock()),
        files_(path, rolls(options), owner_of(recovery)) {
    RecoveredOutput recovered = recover_output(path, rolls(options), recovery, access);
    saved_ = std::move(recovered.saved);
    why_vacant_ = why_vacant(recovery, recovered.is_new_place, is_live);
    if (PathClaim claim(saved_.absolute_path, recovery, access); !why_vacant_.empty() && !claim.is_staked()) {
      files_.require_vacant(why_vacant_);
      new_place_ = std::move(claim);
    }
    // A batch replaces an earlier file only with the whole of its output.
    if (recovered.has_draft ||
        (!is_live && !saved_.has_begun && why_vacant_.empty() && files_.would_replace()))
      files_.use_draft();
    if (recovered.has_draft && is_live) refuse_to_leave_draft(files_, recovery);
    if (recovery.from_backup && !recovered.is_new_place && !saved_.in_place) require_nothing_later();
    if (access == Access::read) {
      inspect(recovery);
      return;
    }
    files_.remove_staging_files();
    const bool in_place = recovery.delivery == Delivery::at_least_once;
    const std::uint64_t last_rolled = files_.last_rolled();
    if (std::exchange(saved_.in_place, in_place) || (in_place && saved_.has_begun)) mend(last_rolled);
    if (last_rolled > saved_.last_file || is_over()) saved_.current.reset();
    if (saved_.current) files_.require_intact(saved_.last_file, saved_.current->end, saved_.current->end.end);
    saved_.last_file = std::max(saved_.last_file, last_rolled);
    files_.require_writable();
  }

  AppendingOutput(const AppendingOutput&) = delete;
  AppendingOutput& operator=(const AppendingOutput&) = delete;

  ~AppendingOutput() override {
    if (!is_provisional_) return;
    for (std::uint64_t number = saved_.last_file; number > 0; --number) unlink(files_.file(number).c_str());
  }

  Heading earlier_heading() const override { return saved_.heading; }

  void set_heading(Heading heading) override {
    if (saved_.current && saved_.current->size > 0 && heading.line != saved_.heading.line) {
      if (!rolls(options_)) refuse_heading(heading.line);
      end_file();
    }
    saved_.heading = std::move(heading);
  }

  void write(std::string_view lines) override {
    take_place();
    while (!lines.empty()) {
      if (is_over() || is_taken_away()) end_file();
      const std::uint64_t size = begin_piece().size;
      const std::uint64_t limit = options_.roll.size.value_or(unlimited);
      const std::string_view fitting =
          lines_reaching(limit - std::min(size, limit), lines, LineEnds(options_));
      put(fitting);
      lines.remove_prefix(fitting.size());
      if (size + fitting.size() >= limit) end_file();
    }
  }

  bool writes_promptly() const override { return writer_ && !writer_->compresses() && !rolls(options_); }

  std::unique_ptr<Transaction> cut(const Checkpoint& checkpoint) override {
    take_place();
    if (checkpoint.settles_output() && !saved_.has_begun) begin_piece();
    end_piece();
    std::unique_ptr<Transaction> transaction = make_transaction(files_, saved_, checkpoint.settles_output());
    saved_.pieces.clear();
    return transaction;
  }

  void prepare() override {
    if (!has_checkpoints_) cut({.last = true})->prepare();
  }

  void commit() override {
    is_provisional_ = false;
    lock_ = {};
  }

 private:
  /// Why nothing at the path can be this output's own. Empty if it may go on with what is there, or replace
  /// it as a batch does.
  [[nodiscard]] std::string why_vacant(const Recovery& recovery, bool is_new_place, bool is_live) const {
    if (recovery.checkpoint == 0 && !recovery.prepared) {
      if (!is_live && !rolls(options_)) return "";
      return recovery.directory.empty()
                 ? "the job's state is new"
                 : fmt::format("the state in {} is new (check that it is the right directory)",
                               recovery.directory);
    }
    if (is_new_place) return is_live && rolls(options_) ? "" : "this output starts afresh";
    const bool has_written = saved_.has_begun || saved_.in_place;
    return is_live && !has_written && !rolls(options_) ? "this job has yet to write to it" : "";
  }

  /// A job that has gone back to a backup writes all that followed it again.
  void require_nothing_later() const {
    std::vector<std::string> remedies;
    if (const std::uint64_t last = files_.last_rolled(); last > saved_.last_file)
      remedies.push_back(fmt::format("move away the files from {} to {}", files_.file(saved_.last_file + 1),
                                     files_.file(last)));
    const std::string name = files_.file(saved_.last_file);
    std::error_code absent;
    if (saved_.current && fs::file_size(name, absent) > saved_.current->end.end && !absent)
      remedies.push_back(fmt::format("truncate {} to {} bytes", name, saved_.current->end.end));
    if (remedies.empty()) return;
    throw InvalidPipeline(
        fmt::format("{} has output from after the backup, which would be doubled; {}, or give another path",
                    saved_.path, fmt::join(remedies, " and ")));
  }

  /// Looks at the current file as it is. Unless the last run stopped cleanly, the checkpoint's pieces may not
  /// be in it yet, and a run that is still under way may have added more.
  void inspect(const Recovery& recovery) {
    if (files_.last_rolled() > saved_.last_file || is_over()) saved_.current.reset();
    if (!saved_.current) return;
    const auto piece = std::ranges::find(saved_.pieces, saved_.last_file, &FilePiece::file);
    const bool may_wait = !recovery.committed && piece != saved_.pieces.end();
    const Fingerprint& known = may_wait ? piece->from : saved_.current->end;
    const bool may_have_more =
        !recovery.committed || saved_.in_place || recovery.delivery == Delivery::at_least_once;
    if (known.end > 0) files_.require_intact(saved_.last_file, known, may_have_more ? unlimited : known.end);
  }

  /// Looks again, since a sink that recovered after this one may have completed a commit to the same path.
  void take_place() {
    if (!new_place_) return;
    files_.require_vacant(why_vacant_);
    if (saved_.in_place) new_place_->stake();
    new_place_.reset();
  }

  [[nodiscard]] bool is_over() const {
    const std::optional<Duration> period = options_.roll.every;
    return period && saved_.current &&
           clock_.system_time().time_since_epoch() / *period !=
               saved_.current->began.time_since_epoch() / *period;
  }

  /// Whether the current file of a series has been deleted or moved. Its first staging file becomes the file,
  /// so it is looked for first.
  [[nodiscard]] bool is_taken_away() const {
    return rolls(options_) && saved_.current &&
           (!first_staging_file_ || is_absent(files_.staging_file(*first_staging_file_))) &&
           is_absent(files_.file(saved_.last_file));
  }

  /// Does nothing if one is under way.
  CurrentFile& begin_piece() {
    if (!saved_.current) {
      saved_.current = {.began = clock_.system_time()};
      saved_.has_begun = true;
      ++saved_.last_file;
    }
    CurrentFile& current = *saved_.current;
    if (writer_) return current;
    const auto staging_file = saved_.in_place ? std::nullopt : std::optional{++saved_.staging_files};
    if (current.end.end == 0) first_staging_file_ = staging_file;
    if (!staging_file && current.end.end > 0)
      files_.require_intact(saved_.last_file, current.end, current.end.end);
    writer_ = std::make_unique<PieceWriter>(files_, FilePiece{saved_.last_file, staging_file, current.end});
    if (current.size == 0) put(saved_.heading.line);
    return current;
  }

  void put(std::string_view bytes) {
    writer_->write(bytes);
    if (saved_.current) saved_.current->size += bytes.size();
  }

  void end_piece() {
    if (!writer_ || !saved_.current) return;
    const FilePiece piece = std::exchange(writer_, nullptr)->finish();
    saved_.current->end = piece.to;
    saved_.pieces.push_back(piece);
  }

  void end_file() {
    end_piece();
    saved_.current.reset();
    // Without checkpoints nothing else would sync a file before its reader takes it away.
    if (!has_checkpoints_) cut({})->prepare();
  }

  /// Keeps the whole lines that were written in place after the checkpoint, since they may have been seen.
  void mend(std::uint64_t last_rolled) {
    const bool was_taken_away = is_over() && last_rolled < saved_.last_file;
    if (last_rolled > saved_.last_file) {
      if (cut_back(last_rolled, 0).end == 0) unlink(files_.file(last_rolled).c_str());
    } else if (saved_.current && !was_taken_away) {
      CurrentFile& current = *saved_.current;
      files_.require_intact(saved_.last_file, current.end, unlimited);
      // With no heading in the checkpoint, nothing says which columns such lines have.
      const Fingerprint end = cut_back(saved_.last_file, current.end.end, current.size > 0);
      current.size += end.end - current.end.end;
      current.end = end;
    }
  }

  /// To its last whole line, which in an archive is known only at `sound`.
  Fingerprint cut_back(std::uint64_t number, std::uint64_t sound, bool keeps_lines = true) {
    const std::string name = files_.file(number);
    DiskFile file(name, 0, name);
    keeps_lines = keeps_lines && !compressor_for(name);
    file.truncate(keeps_lines ? end_of_whole_lines(file.descriptor(), sound, LineEnds(options_), name)
                              : sound);
    file.sync();
    return last_bytes(file, name);
  }

  [[noreturn]] void refuse_heading(std::string_view line) const {
    const auto shown = [](std::string_view text) {
      return text.empty() ? std::string("none") : fmt::format("'{}'", text.substr(0, text.size() - 1));
    };
    throw InvalidPipeline(
        fmt::format("the header of {} is {}, but the job's is now {}; give the output another path",
                    saved_.path, shown(saved_.heading.line), shown(line)));
  }

  const Clock& clock_;
  WriteOptions options_;
  bool has_checkpoints_ = false;
  bool is_provisional_ = false;  // The whole series is this run's, and no later run could finish it.
  OutputLock lock_;
  FileSeries files_;
  SavedOutput saved_;
  std::string why_vacant_;
  std::optional<PathClaim> new_place_;               // Until the output has taken it.
  std::optional<std::uint64_t> first_staging_file_;  // Of the current file, if this run staged it.
  std::unique_ptr<PieceWriter> writer_;              // Null between pieces.
};

}  // namespace

std::unique_ptr<LineOutput> appending_output(const std::string& path, const WriteOptions& options,
                                             const std::optional<Recovery>& recovery, bool is_live,
                                             const Clock& clock, Access access) {
  return recovery ? std::make_unique<AppendingOutput>(path, options, *recovery, is_live, clock, access)
                  : std::make_unique<AppendingOutput>(path, options, is_live, clock);
}

}  // namespace tidemark::sinks
