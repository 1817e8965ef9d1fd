// Copies a state directory while a job writes to it, without the job's help.
//
// A job survives a crash at any moment, so an image of its directory at one moment is a state to go on from.
// The database only appends to its files, or makes and removes whole ones. What a checkpoint needs of a
// sink's file is there before the checkpoint is stored, and goes only once it is committed. So it is enough
// to open every file and note its size, at a time when no name changes and nothing is stored. That takes an
// instant, however large the state. The bytes are then copied at leisure, since an open file outlasts its
// name.

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <map>
#include <optional>
#include <system_error>
#include <thread>
#include <vector>

#include "storage/directory.hpp"
#include "tidemark/detail/clock.hpp"
#include "tidemark/error.hpp"
#include "tidemark/state_report.hpp"

namespace tidemark {
namespace detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view draft_prefix = ".tidemark-backup-";

/// The paths within a state directory, each after its parent. The files that a checkpoint's write appends to
/// have their sizes, so two listings are equal only if nothing was stored between them.
using FileListing = std::map<fs::path, std::uintmax_t>;

bool is_database_log(const fs::path& path) {
  return path.parent_path() == "checkpoints" &&
         (path.extension() == ".log" || path.filename().native().starts_with("MANIFEST"));
}

FileListing listing_of(const fs::path& directory) {
  FileListing listing;
  for (fs::recursive_directory_iterator entry(directory, fs::directory_options::follow_directory_symlink);
       entry != end(entry); ++entry) {
    const fs::path path = entry->path().lexically_relative(directory);
    // To close RocksDB's lock file would unlock it, if the job runs in this process.
    if (path == "lost+found" || path == "checkpoints/LOCK") {
      entry.disable_recursion_pending();
    } else if (entry->is_directory() || entry->is_regular_file()) {
      listing[path] = is_database_log(path) ? entry->file_size() : 0;
    }
  }
  return listing;
}

struct PinnedFile {
  fs::path path;  ///< The path is relative to the state directory.
  OpenFile file;
  struct stat status;

  [[nodiscard]] bool is_directory() const { return S_ISDIR(status.st_mode); }
};

using Image = std::vector<PinnedFile>;

/// Opens every file of the directory. Returns nothing if the directory changed meanwhile.
std::optional<Image> try_to_pin(const fs::path& directory) try {
  const FileListing listing = listing_of(directory);
  Image image;
  for (const auto& [path, size] : listing) {
    OpenFile file(directory / path, O_RDONLY);
    const struct stat status = file.status();
    image.push_back({path, std::move(file), status});
  }
  if (listing_of(directory) != listing) return std::nullopt;
  return image;
} catch (const fs::filesystem_error& error) {
  if (error.code() != std::errc::no_such_file_or_directory || !fs::exists(directory)) throw;
  return std::nullopt;
}

Image pin(const std::string& directory, const Clock& clock) {
  using namespace std::chrono_literals;
  const auto deadline = clock.steady_time() + 1min;
  for (; clock.steady_time() < deadline; std::this_thread::sleep_for(1ms)) {
    if (std::optional<Image> image = try_to_pin(directory)) return *std::move(image);
  }
  throw Error(
      fmt::format("the state directory {} changes faster than it can be copied; take checkpoints less often, "
                  "or stop the job",
                  directory));
}

/// A hidden directory that becomes the backup once it is whole, and is removed otherwise.
class BackupDraft {
 public:
  explicit BackupDraft(fs::path target)
      : target_(std::move(target)), path_(make_in(target_.parent_path())), directory_(path_, O_RDONLY) {
    static_cast<void>(directory_.try_lock());
    remove_abandoned();
  }
  BackupDraft(const BackupDraft&) = delete;
  BackupDraft& operator=(const BackupDraft&) = delete;
  ~BackupDraft() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

  void fill(const Image& image) const {
    for (const PinnedFile& original : image) {
      const fs::path path = path_ / original.path;
      if (original.is_directory()) fs::create_directory(path);
      const OpenFile copy(path, original.is_directory() ? O_RDONLY : O_WRONLY | O_CREAT | O_EXCL, 0600);
      if (!original.is_directory()) copy.copy_from(original.file, original.status.st_size);
      copy.imitate(original.status);
      copy.sync();
    }
    OpenFile(path_ / backup_marker, O_RDONLY | O_CREAT).sync();
    for (const PinnedFile& original : image) {
      if (original.is_directory()) sync_names(path_ / original.path);
    }
  }

  /// Gives the draft its permissions and its name. Until now only this user could look inside.
  void publish(const struct stat& original) const {
    directory_.imitate(original);
    sync_names(path_);
    fs::rename(path_, target_);
    sync_ancestors(target_);
  }

 private:
  static fs::path make_in(const fs::path& parent) {
    fs::create_directories(parent);
    std::string path = parent / fmt::format("{}XXXXXX", draft_prefix);
    if (mkdtemp(path.data()) == nullptr)
      throw fs::filesystem_error("", parent, {errno, std::generic_category()});
    return path;
  }

  /// Removes the drafts of backups that were killed. A draft that is under way is locked, from before its
  /// first file.
  void remove_abandoned() const {
    for (const fs::directory_entry& entry : fs::directory_iterator(target_.parent_path())) {
      if (!entry.path().filename().native().starts_with(draft_prefix)) continue;
      try {
        if (fs::is_empty(entry)) continue;
        if (const OpenFile other(entry, O_RDONLY); other.try_lock()) fs::remove_all(entry);
      } catch (const fs::filesystem_error&) {
        continue;  // The draft has just gone, or is another user's.
      }
    }
  }

  fs::path target_;
  fs::path path_;
  OpenFile directory_;
};

fs::path checked_target(const std::string& directory, const std::string& to) {
  if (to.empty() || to == "-" || to.find("://") != std::string::npos)
    throw InvalidPipeline("a backup is a directory on this machine; give its path");
  fs::path target = fs::weakly_canonical(fs::absolute(to));
  if (!target.has_filename()) target = target.parent_path();
  const fs::path source = fs::canonical(directory);
  if (std::ranges::mismatch(source, target).in1 == source.end()) {
    throw InvalidPipeline(fmt::format(
        "{} is within the state directory {}; give the backup a place outside it", to, directory));
  }
  if (fs::exists(target) && !(fs::is_directory(target) && fs::is_empty(target)))
    throw InvalidPipeline(fmt::format("{} exists, and a backup replaces nothing; give a new name", to));
  return target;
}

}  // namespace
}  // namespace detail

StateReport back_up_state(const std::string& directory, const std::string& to) try {
  using namespace detail;
  require_state(directory);
  const BackupDraft draft(checked_target(directory, to));
  draft.fill(pin(directory, real_clock()));
  StateReport report = inspect_state({.store = open_state_copy(draft.path(), directory)});
  draft.publish(OpenFile(directory, O_RDONLY).status());
  return report;
} catch (const std::filesystem::filesystem_error& error) {
  throw Error(fmt::format("cannot back {} up to {}: {}: {}; mend that, and try again", directory, to,
                          error.path1().native(), error.code().message()));
}

}  // namespace tidemark
