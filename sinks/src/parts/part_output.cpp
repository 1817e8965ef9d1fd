// Writes output that cannot grow a line at a time, such as Parquet or objects in a store, as *parts*: whole
// files that each appear at once. A part goes through four states:
//
//   open        its rows wait in the row log, which checkpoints keep
//   sealed      it is full, its period is over, or the watermark has passed its folder
//   staged      a checkpoint has made a hidden file of its rows
//   published   the checkpoint's commit has given that file its name
//
// So a reader never sees half a file, and a restart finds each row in the log, in a staging file or in its
// place. A run without state is one such checkpoint. A folder gets its `_SUCCESS` marker after its parts, and
// loses it before another part is added.

#include <algorithm>
#include <atomic>
#include <limits>
#include <set>
#include <utility>

#include "commit/recovery.hpp"
#include "parts/earlier_parts.hpp"
#include "parts/row_encoder.hpp"
#include "parts/saved_parts.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/deadline.hpp"
#include "tidemark/io/detail/schemes.hpp"
#include "tidemark/sinks/detail/output.hpp"

namespace tidemark::sinks {

using detail::is_folder;
using detail::PartOutput;
using io::detail::advice;
using io::detail::Clock;
using io::detail::in_users_terms;
using io::detail::real_clock;
using io::detail::Scheme;
using io::detail::scheme_of;

namespace {

constexpr std::uint64_t usual_part_size = std::uint64_t{128} << 20U;
constexpr Duration usual_part_period = std::chrono::minutes{5};

/// Rows gather in memory up to this, so that each folder's are logged in chunks of some length.
constexpr std::size_t most_unlogged = std::size_t{8} << 20U;

/// The folders that a path lies in, starting with the output's own, whose name is empty.
std::vector<std::string> folders_over(const std::string& path) {
  std::vector<std::string> folders{""};
  for (std::size_t at = path.find('/'); at != std::string::npos; at = path.find('/', at + 1))
    folders.push_back(path.substr(0, at + 1));
  return folders;
}

class Parts final : public PartOutput {
 public:
  Parts(const std::string& path, WriteOptions options, OutputOptions output, const Clock& clock)
      : clock_(clock),
        options_(std::move(options)),
        output_(std::move(output)),
        destination_(path, options_.roll.size || options_.roll.every, output_.stores),
        part_size_(options_.roll.size.value_or(
            kind() == Kind::folder ? usual_part_size : std::numeric_limits<std::uint64_t>::max())),
        period_(options_.roll.every) {}

  void set_columns(const PartColumns& columns) override {
    encoder_ = std::make_unique<RowEncoder>(path(), options_, output_, columns);
  }

  void recover(const Recovery& recovery) override { recovery_ = recovery; }

  void begin_dry_run(const Recovery& recovery) override {
    recovery_ = recovery;
    is_dry_run_ = true;
  }

  void open(const StreamTraits& traits) override {
    is_live_ = traits.endless;
    if (recovery_ && kind() == Kind::one_file && (is_live_ || recovery_->directory.empty())) {
      throw InvalidPipeline(
          advice("{} is written once, whole, but this job would add to it later; give a folder that ends "
                 "with /, or --roll-every",
                 path()));
    }
    if (recovery_ && is_live_ && !period_ && kind() == Kind::folder) period_ = usual_part_period;
    if (is_dry_run_ && recovery_) return dry_run(*recovery_, traits);
    destination_.claim(recovery_);
    log_ = recovery_ && has_state_directory()
               ? std::make_unique<RowLog>(recovery_->directory, owner_of(*recovery_))
               : std::make_unique<RowLog>();
    synced_to_ = log_->end();
    if (recovery_) resume(*recovery_);
    destination_.remove_staging_files();
    encoder_->open(traits, saved_.format);
    // Even a job that goes on must look, since another may have added parts and markers meanwhile.
    const Destination::Contents found = destination_.list_contents();
    saved_.last_number = std::max(saved_.last_number, found.last_number);
    marked_ = found.marked;
    for (const auto& [folder, part] : saved_.open) defer_markers_over(folder, saved_);
    if (!saved_.open.empty() && !encoder_->format().continues(saved_.format)) seal_as_they_were();
    if (!saved_.has_begun) take_place(found);
    saved_.path = path();
    saved_.absolute_path = destination_.absolute_path();
    saved_.kind = kind();
    saved_.partitions = encoder_->folders().describe();
    next_cut_ = sealed_.empty() ? saved_.period_end : clock_.system_time();
  }

  void encode(const EachRow& rows, std::string& encoded) const override {
    if (encoder_->is_ready()) encoder_->encode(rows, encoded);
  }

  void write(const EachRow& rows, std::string_view encoded) override {
    if (kind() == Kind::one_file && saved_.has_begun)
      throw Error(fmt::format("{} is complete, and more rows would replace it; give the output another path",
                              path()));
    std::string encoded_here;
    if (encoded.empty()) {
      if (!encoder_->is_ready()) encoder_->learn_columns(rows);
      encoder_->encode(rows, encoded_here);
      encoded = encoded_here;
    }
    seal_if_period_is_over();
    for (Decoder groups(encoded); !groups.at_end();) add(FolderRows::take(groups));
    if (unlogged_ > most_unlogged) log_all();
    if (period_ && !saved_.open.empty() && saved_.period_end == Timestamp::max()) {
      saved_.period_end = Timestamp{(clock_.system_time().time_since_epoch() / *period_ + 1) * *period_};
      next_cut_ = saved_.period_end;
    }
  }

  std::unique_ptr<Transaction> cut(const Checkpoint& checkpoint) override {
    if (recovery_) return transaction_for(checkpoint);
    only_transaction_ = transaction_for(checkpoint);
    return nullptr;
  }

  void prepare() override {
    if (recovery_) return;
    if (!only_transaction_) only_transaction_ = transaction_for({.last = true, .finished = !is_live_});
    only_transaction_->prepare();
  }

  void commit() override {
    if (only_transaction_) std::exchange(only_transaction_, nullptr)->commit();
    destination_.release();
  }

  bool follows_watermark() const override {
    return std::ranges::any_of(output_.partitions,
                               [](const Partition& each) { return !each.time_format.empty(); });
  }

  void see_watermarks(std::span<const Timestamp> watermarks) override {
    // The end of time also comes when a live run is cut off, which completes no folder.
    for (const Timestamp watermark : watermarks) {
      if (watermark < end_of_global_window) watermark_ = std::max(watermark_, watermark);
    }
  }

  Timestamp next_cut() const override { return next_cut_; }

 private:
  using Kind = Destination::Kind;
  using Open = std::map<std::string, OpenPart>::iterator;

  [[nodiscard]] Kind kind() const { return destination_.kind(); }
  [[nodiscard]] const std::string& path() const { return destination_.path(); }
  [[nodiscard]] bool has_state_directory() const { return recovery_ && !recovery_->directory.empty(); }

  [[nodiscard]] static bool has_staged(const SavedParts& saved) {
    return std::ranges::any_of(saved.staged,
                               [](const std::vector<StagedFile>& files) { return !files.empty(); });
  }

  std::unique_ptr<Transaction> transaction_for(const Checkpoint& checkpoint) {
    const bool seals_all =
        kind() == Kind::one_file ? checkpoint.settles_output() : checkpoint.last || !has_state_directory();
    seals_all ? seal_all() : seal_if_period_is_over();
    if (checkpoint.last) encoder_->tell_of_unused_types();
    // An output without rows still gets one part, whose header or schema tells readers so.
    const bool is_end = checkpoint.finished || !recovery_;
    if (is_end && !saved_.has_begun && sealed_.empty() && output_.partitions.empty())
      seal(saved_.open.try_emplace("").first);
    std::vector<StagedFile> markers = complete_folders(checkpoint.finished ? Timestamp::max() : watermark_);
    saved_.staged = {{}, std::move(markers), {}};
    for (const SealedPart& part : sealed_) saved_.staged.front().push_back(part.file);
    if (checkpoint.finished && kind() == Kind::folder) saved_.staged.back().push_back(marker_in(""));
    saved_.has_begun = saved_.has_begun || has_staged(saved_);
    saved_.format = encoder_->format();
    saved_.watermark = watermark_;
    const LogSpan span = finish_log();
    next_cut_ = saved_.period_end;
    NewParts parts{std::exchange(sealed_, {}), take_markers_over(saved_.staged.front())};
    if (!parts.sealed.empty() && !earlier_part_.empty()) {
      parts.inspect = [this, earlier = std::exchange(earlier_part_, {})](const fs::path& staging_file) {
        compare_schemas(destination_, earlier, staging_file, output_.notify);
      };
    }
    return parts_transaction(destination_, *log_, span, saved_, std::move(parts));
  }

  /// Returns the marked folders that these parts add to, which then no longer count as marked.
  std::vector<std::string> take_markers_over(std::span<const StagedFile> parts) {
    std::vector<std::string> taken;
    for (const StagedFile& part : parts) {
      for (std::string& folder : folders_over(part.name)) {
        if (marked_.erase(folder) > 0) taken.push_back(std::move(folder));
      }
    }
    return taken;
  }

  /// A folder that is to lose its marker gets it back when the job finishes, unless a watermark tells sooner.
  void defer_markers_over(const std::string& name, SavedParts& saved) const {
    for (const std::string& folder : folders_over(name)) {
      if (!folder.empty() && marked_.contains(folder)) saved.unmarked.try_emplace(folder, Timestamp::max());
    }
  }

  /// Publishes what a crash left waiting, around whatever another run has added since.
  void complete_commit(SavedParts& saved) {
    if (saved.staged.empty()) return;
    std::vector<StagedFile>& parts = saved.staged.front();
    std::erase_if(parts, [this](const StagedFile& part) { return !destination_.waits(part); });
    if (!parts.empty()) marked_ = destination_.list_contents().marked;
    for (StagedFile& part : parts) {
      destination_.avoid_others(part);
      defer_markers_over(part.name, saved);
    }
    destination_.remove_markers(take_markers_over(parts));
    for (const std::vector<StagedFile>& files : saved.staged) destination_.publish(files);
  }

  /// Completes the last checkpoint's commit, and goes on from there, unless that was for another place.
  void resume(const Recovery& recovery) {
    std::optional<SavedParts> saved = saved_parts_in(recovery);
    if (recovery.prepared && !saved && !recovery.committed) refuse_uncommitted(recovery);
    if (!saved) return;
    saved_.staging_files = saved->staging_files;
    if (saved->kind != kind() ||
        (saved->path != path() && saved->absolute_path != destination_.absolute_path())) {
      if (!saved->open.empty() || (!recovery.committed && has_staged(*saved)))
        refuse_to_leave_parts(recovery, *saved);
      return;
    }
    if (recovery.from_backup && !output_.append) require_no_part_after(saved->last_number);
    if (!is_dry_run_) complete_commit(*saved);
    const std::string partitions = encoder_->folders().describe();
    if (saved->partitions != partitions && (saved->has_begun || !saved->open.empty())) {
      throw StateMismatch(
          recovery.step,
          fmt::format("{} is partitioned by [{}], but the job's output now by [{}], and readers cannot mix "
                      "those. Stop the job as it was, and then give the output another folder{}",
                      path(), saved->partitions, partitions,
                      saved->open.empty()
                          ? ""
                          : ". Resetting the step gives up the checkpointed rows of its open parts"));
    }
    for (const auto& [folder, part] : saved->open) {
      if (!is_dry_run_) log_->require(part.rows);
    }
    saved_ = *std::move(saved);
    watermark_ = saved_.watermark;
  }

  /// A job that has gone back to a backup writes all that followed it again.
  void require_no_part_after(std::uint64_t number) const {
    if (kind() == Kind::one_file || destination_.list_contents().last_number <= number) return;
    throw InvalidPipeline(
        fmt::format("{} has output from after the backup, which would be doubled; move away the parts whose "
                    "numbers are above {}, and any {} in the folders over them",
                    path(), number, success_marker));
  }

  /// The refusals of `open`, without its changes.
  void dry_run(const Recovery& recovery, const StreamTraits& traits) {
    const Destination::Contents found = destination_.list_contents_unclaimed();
    resume(recovery);
    encoder_->open(traits, saved_.format);
    if (kind() == Kind::one_file && !saved_.open.empty() && !encoder_->format().continues(saved_.format))
      refuse_to_leave_parts(recovery, saved_);
    if (!saved_.has_begun) take_place(found);
  }

  /// Seals the open parts in the checkpoint's format, for a job whose columns or format have changed.
  void seal_as_they_were() {
    if (kind() == Kind::one_file && recovery_) refuse_to_leave_parts(*recovery_, saved_);
    const auto format = std::make_shared<const PartFormat>(saved_.format);
    while (!saved_.open.empty()) seal(saved_.open.begin(), format);
  }

  /// Refuses to wipe or double the output of another run, by the rules of other files.
  void take_place(const Destination::Contents& found) {
    const bool is_new_job = !recovery_ || recovery_->checkpoint == 0;
    const bool is_own_file = is_new_job || !saved_.path.empty();
    if (!found.example) return;
    if (kind() == Kind::one_file) {
      if (is_own_file && !is_live_) return;
      throw InvalidPipeline(fmt::format(
          "{} may hold output of an earlier run, which would be lost; move it away, or give another path",
          path()));
    }
    if (output_.append) {
      require_partitioning(found, {encoder_->folders().describe(), encoder_->format().extension});
      if (encoder_->format().is_parquet && output_.notify) earlier_part_ = found.last_part;
      return;
    }
    if (kind() == Kind::rolled_files && is_live_ && (!recovery_ || !is_new_job)) return;
    throw InvalidPipeline(fmt::format(
        "{} may be output of an earlier run, which would be doubled; move that away, or give another path{}",
        *found.example,
        kind() == Kind::folder ? in_users_terms(", or give --write append to add to the folder") : ""));
  }

  void add(const FolderRows& group) {
    if (group.may_widen && encoder_->widen(group.rows) && saved_.has_begun) {
      tell_once(has_told_of_shape_,
                advice("WARNING: new parts of {} have more columns or wider types than earlier ones; read "
                       "them with their schemas merged, or state the types with --column-type",
                       path()));
    }
    if (group.folder.marked_size > 0) await_watermark(group.folder);
    if (!marked_.empty()) defer_markers_over(group.folder.path, saved_);
    Decoder sizes(group.sizes);
    for (std::string_view rows = group.rows; !rows.empty();) {
      const Open open = saved_.open.try_emplace(group.folder.path).first;
      OpenPart& part = open->second;
      if (part.size == 0) part.size = encoder_->format().header.size();
      // A part ends with the row that fills it.
      std::size_t taken = part.size + rows.size() <= part_size_ ? rows.size() : sizes.get_count();
      while (taken < rows.size() && part.size + taken < part_size_) taken += sizes.get_count();
      part.unlogged += rows.substr(0, taken);
      part.size += taken;
      unlogged_ += taken;
      rows.remove_prefix(taken);
      if (part.size >= part_size_) seal(open);
    }
  }

  void await_watermark(const Folder& folder) {
    const auto waiting =
        saved_.unmarked.try_emplace(folder.path.substr(0, folder.marked_size), Timestamp::max()).first;
    const bool is_new = waiting->second == Timestamp::max();
    waiting->second = is_new ? folder.complete_at : std::max(waiting->second, folder.complete_at);
    if (!is_new || folder.complete_at > saved_.watermark) return;
    tell_once(has_told_of_late_,
              advice("WARNING: rows came for {}{} after the watermark had passed it, and are added as a new "
                     "part; raise --watermark-delay if its readers rely on {}",
                     path(), waiting->first, success_marker));
  }

  void tell_once(bool& has_told, const std::string& notice) const {
    if (!std::exchange(has_told, true) && output_.notify) output_.notify(notice);
  }

  /// Seals the parts in those that the watermark has passed, and returns their markers.
  std::vector<StagedFile> complete_folders(Timestamp watermark) {
    std::vector<StagedFile> markers;
    std::erase_if(saved_.unmarked, [&](const auto& waiting) {
      const auto& [folder, complete_at] = waiting;
      if (complete_at > watermark) return false;
      for (auto open = saved_.open.lower_bound(folder);
           open != saved_.open.end() && open->first.starts_with(folder);)
        open = seal(open);
      markers.push_back(marker_in(folder));
      return true;
    });
    return markers;
  }

  StagedFile marker_in(std::string folder) {
    return {++saved_.staging_files, std::move(folder.append(success_marker))};
  }

  /// Returns the next open part.
  Open seal(Open open, const std::shared_ptr<const PartFormat>& format = nullptr) {
    log(open->second);
    const std::string& extension = format ? format->extension : encoder_->format().extension;
    sealed_.push_back(
        {{++saved_.staging_files, destination_.part_name(open->first, ++saved_.last_number, extension)},
         open->second.rows,
         format});
    if (saved_.open.size() == 1) saved_.period_end = Timestamp::max();
    return saved_.open.erase(open);
  }

  void seal_all() {
    while (!saved_.open.empty()) seal(saved_.open.begin());
  }

  void seal_if_period_is_over() {
    if (clock_.system_time() >= saved_.period_end) seal_all();
  }

  void log(OpenPart& part) {
    if (part.unlogged.empty()) return;
    log_->append(part.rows, part.unlogged);
    unlogged_ -= part.unlogged.size();
    std::string().swap(part.unlogged);
  }

  void log_all() {
    for (auto& [folder, part] : saved_.open) log(part);
  }

  LogSpan finish_log() {
    log_all();
    log_->flush();
    if (saved_.open.empty()) log_->end_segment();
    LogSpan span{log_->end(), std::exchange(synced_to_, log_->end()), log_->end()};
    for (const auto& [folder, part] : saved_.open)
      span.needed_from = std::min(span.needed_from, part.rows.first);
    return span;
  }

  const Clock& clock_;
  WriteOptions options_;
  OutputOptions output_;
  Destination destination_;
  std::uint64_t part_size_;
  std::optional<Duration> period_;
  std::optional<Recovery> recovery_;
  bool is_live_ = false;
  bool is_dry_run_ = false;

  std::unique_ptr<RowEncoder> encoder_;
  std::unique_ptr<RowLog> log_;
  std::size_t unlogged_ = 0;
  std::uint64_t synced_to_ = 0;

  SavedParts saved_;
  std::vector<SealedPart> sealed_;  // Since the last cut.
  std::set<std::string> marked_;    // Folders with a marker of an earlier run, which have had no part since.
  std::string earlier_part_;        // Of another job, until a new one's schema has been compared with it.
  Timestamp watermark_ = min_time;
  std::atomic<Timestamp> next_cut_ = Timestamp::max();
  std::unique_ptr<Transaction> only_transaction_;  // Of a run without state.

  bool has_told_of_shape_ = false;
  bool has_told_of_late_ = false;
};

void check_part_compression(const std::string& path, const WriteOptions& options) {
  const std::string& name = options.compression;
  if (options.format == Format::parquet) return ParquetShape::check_compression(name);
  if (name.empty()) return;
  if (!is_folder(path))
    throw InvalidPipeline(advice(
        "--compression is for Parquet and for folders; to compress {}, end it with .gz or .zst", path));
  if (name != "gzip" && name != "zstd" && name != "none")
    throw InvalidPipeline(
        advice("only Parquet is compressed with `{}`; give --compression gzip, zstd or none", name));
}

}  // namespace

bool detail::needs_parts(const std::string& path, const WriteOptions& options, const OutputOptions& output) {
  const bool is_parquet = options.format == Format::parquet;
  const Scheme& scheme = scheme_of(path);
  if (!output.partitions.empty() && !is_folder(path))
    throw InvalidPipeline(
        advice("--partition-by writes folders; give the output a path that ends with /, such as out/"));
  if (!output.types.empty() && !is_parquet)
    throw InvalidPipeline("of all files, only Parquet has types for its columns; write that, or state none");
  check_part_compression(path, options);
  if (!is_parquet && !is_folder(path) && !scheme.is_object_store()) return false;
  if (scheme.holds != Scheme::Holds::files)
    throw InvalidPipeline(fmt::format("{} holds no files; give a path, or use its own sink", scheme.name));
  if (scheme.is_local() && !is_folder(path) && is_output_stream(path)) {
    throw InvalidPipeline(fmt::format(
        "Parquet is written as whole files, and {} is none; give a file, or a folder that ends with /",
        path == "-" ? "standard output" : path));
  }
  if (options.roll.size == 0U || (options.roll.every && *options.roll.every <= Duration{}))
    throw InvalidPipeline(fmt::format("{} cannot roll at zero; give a size or a period above that", path));
  return true;
}

std::unique_ptr<PartOutput> detail::part_output(const std::string& path, const WriteOptions& options,
                                                const OutputOptions& output) {
  return std::make_unique<Parts>(path, options, output, real_clock());
}

}  // namespace tidemark::sinks
