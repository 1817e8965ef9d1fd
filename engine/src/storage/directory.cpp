#include "storage/directory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <set>
#include <system_error>
#include <utility>

#include "storage/database.hpp"
#include "tidemark/error.hpp"

// A state directory has the file FORMAT and the database `checkpoints`.
// FORMAT is made empty first and filled last, so a crash in between leaves a directory that is known to hold
// nothing.

namespace tidemark::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view format_name = "tidemark-state";
constexpr int format_version = 1;

std::string name_of_state(const std::string& path) { return "the state directory " + path; }

[[noreturn]] void refuse_directory(const std::string& path, const fs::filesystem_error& error) {
  throw Error(fmt::format("cannot use {} as a state directory: {}", path, error.code().message()));
}

void require_named(const std::string& path) {
  if (path.empty()) throw InvalidPipeline("the state has no directory; name one");
}

OpenFile make_state_directory(const std::string& path) try {
  require_named(path);
  fs::create_directories(path);
  return {path, O_RDONLY | O_DIRECTORY};
} catch (const fs::filesystem_error& error) {
  refuse_directory(path, error);
}

/// Returns false for a directory that has no state yet.
bool check_format(const fs::path& directory, const std::string& name) {
  const fs::path file = directory / "FORMAT";
  if (!fs::exists(file)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
      if (entry.path().filename() == "lost+found") continue;
      throw InvalidPipeline(fmt::format("{} has files, but no FORMAT; give a new or empty directory", name));
    }
    return false;
  }
  if (fs::file_size(file) == 0) return false;
  std::ifstream text(file);
  std::string word;
  int version = 0;
  if (!(text >> word >> version) || word != format_name || version < 1) {
    throw Error(fmt::format("{} is damaged (its FORMAT is not Tidemark's); restore it from a copy", name));
  }
  if (version > format_version) {
    throw Error(
        fmt::format("{} has format {}, and this Tidemark reads up to {}; use the release that wrote it", name,
                    version, format_version));
  }
  return true;
}

/// Opens the database, and checks that it has a log. RocksDB would take a missing log for an empty one, and
/// go back to an earlier checkpoint.
std::unique_ptr<Store> open_to_read(const fs::path& directory, const std::string& name) {
  std::unique_ptr<Store> database = open_database(directory / "checkpoints", StoreAccess::read, name);
  for (const fs::directory_entry& entry : fs::directory_iterator(directory / "checkpoints")) {
    if (entry.path().extension() == ".log") return database;
  }
  throw Error(
      fmt::format("{} is damaged (checkpoints/ has lost its .log file); restore it from a copy", name));
}

/// Lists a directory's files, or none if it cannot be listed.
std::set<fs::path> files_in(const fs::path& directory) {
  std::error_code ignored;
  return {fs::directory_iterator(directory, ignored), {}};
}

/// A run may delete a file while RocksDB opens its database to read, which then fails or misses a part. So an
/// opening counts, whether it worked or not, only if no file went meanwhile.
std::unique_ptr<Store> open_to_inspect(const fs::path& directory, const std::string& name) {
  constexpr int most_attempts = 100;
  const fs::path path = directory / "checkpoints";
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const std::set<fs::path> before = files_in(path);
    const auto is_undisturbed = [&] { return std::ranges::includes(files_in(path), before); };
    try {
      auto database = attempt == 0 ? open_to_read(directory, name) : open_busy_database(path, name);
      if (is_undisturbed()) return database;
    } catch (const Error&) {
      if (is_undisturbed()) throw;
    }
  }
  throw Error(name + " changes faster than it can be read; try again, or stop the job");
}

/// A database, and the lock on its directory, which ends with the process however that ends.
class StateDirectory final : public Store {
 public:
  StateDirectory(const fs::path& path, OpenFile locked, const std::string& name)
      : path_(path), directory_(std::move(locked)), is_backup_(fs::exists(path / backup_marker)) {
    const bool has_state = check_format(path, name);
    // Opening to write would repair and rewrite, so damage must be found before.
    if (has_state) static_cast<void>(open_to_read(path, name));
    static_cast<void>(OpenFile(path / "FORMAT", O_WRONLY | O_CREAT));
    if (!has_state) sync_names(path);
    // Release 0.1.0 left this behind if it was killed while it spilled.
    fs::remove_all(path / "scratch");
    database_ = open_database(path / "checkpoints", StoreAccess::write, name);
    if (has_state) return;
    sync_names(path / "checkpoints");
    sync_names(path);
    sync_ancestors(path);
    const OpenFile format(path / "FORMAT.new", O_WRONLY | O_CREAT | O_TRUNC);
    format.write(fmt::format("{} {}\n", format_name, format_version));
    format.sync();
    fs::rename(path / "FORMAT.new", path / "FORMAT");
    sync_names(path);
  }

  [[nodiscard]] std::string name() const override { return database_->name(); }
  [[nodiscard]] std::optional<std::string> get(std::string_view key) const override {
    return database_->get(key);
  }
  void scan(std::string_view from, std::string_view to, const Visit& visit) const override {
    database_->scan(from, to, visit);
  }
  void write(const WriteBatch& changes) override {
    database_->write(changes);
    if (!is_backup_.exchange(false)) return;
    // A marker that stays only makes the next run look at its outputs more closely.
    std::error_code ignored;
    fs::remove(path_ / backup_marker, ignored);
  }
  [[nodiscard]] bool is_backup() const override { return is_backup_; }
  [[nodiscard]] ScratchSpace scratch_space() const override { return {path_}; }

 private:
  fs::path path_;
  OpenFile directory_;
  std::atomic<bool> is_backup_;
  std::unique_ptr<Store> database_;
};

}  // namespace

Lease::Lease(const std::string& path) : path_(path), directory_(make_state_directory(path)) {}

std::unique_ptr<Store> Lease::take() const {
  if (std::unique_ptr<Store> store = try_open()) return store;
  throw Error(name_of_state(path_) + " is in use by another run; stop that, or give another directory");
}

std::unique_ptr<Store> Lease::try_take() const {
  if (directory_.is_marked_by_another()) return nullptr;
  // What is at the path now may be no state at all, and the job would start afresh.
  if (!directory_.is_at_its_path()) {
    throw Error(name_of_state(path_) +
                " was moved or deleted while this run stood by; start it again once the state is in place");
  }
  return try_open();
}

std::unique_ptr<Store> Lease::try_open() const try {
  OpenFile lock(path_, O_RDONLY | O_DIRECTORY);
  if (!lock.try_lock()) return nullptr;
  directory_.mark();
  return std::make_unique<StateDirectory>(path_, std::move(lock), name_of_state(path_));
} catch (const fs::filesystem_error& error) {
  refuse_directory(path_, error);
}

std::unique_ptr<Store> Lease::peek() const {
  std::error_code absent;
  const bool is_set_up = fs::file_size(fs::path(path_) / "FORMAT", absent) > 0 && !absent;
  return is_set_up ? open_state_directory(path_, StoreAccess::read) : nullptr;
}

bool is_state_in_use(const std::string& path) try {
  return OpenFile(path, O_RDONLY | O_DIRECTORY).is_marked_by_another();
} catch (const fs::filesystem_error& error) {
  refuse_directory(path, error);
}

void require_state(const std::string& path) try {
  require_named(path);
  if (!check_format(path, name_of_state(path))) throw NoState(name_of_state(path) + " has no checkpoint yet");
} catch (const fs::filesystem_error& error) {
  refuse_directory(path, error);
}

std::unique_ptr<Store> open_state_copy(const fs::path& copy, const std::string& original) {
  return open_to_read(copy, name_of_state(original));
}

std::unique_ptr<Store> open_state_directory(const std::string& path, StoreAccess access) try {
  if (access == StoreAccess::write) return Lease(path).take();
  require_state(path);
  return open_to_inspect(path, name_of_state(path));
} catch (const fs::filesystem_error& error) {
  refuse_directory(path, error);
}

}  // namespace tidemark::detail
