#include "exec/dropped_files.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include "tidemark/detail/sync_directory.hpp"
#include "tidemark/io/detail/disk.hpp"
#include "tidemark/jobs/drops.hpp"
#include "tidemark/sinks/files.hpp"

// The files in which a live job keeps late and bad records when the user has named no place for them. The
// user may delete them at any moment, and that must not stop the job.

namespace tidemark::jobs {
namespace {

namespace fs = std::filesystem;
using io::detail::OutputGone;

constexpr Rolling rolling_of_drops{.size = 64'000'000, .every = std::chrono::hours{1}};
constexpr int most_tries = 5;

/// The XDG specification has a relative path ignored.
std::optional<fs::path> absolute_path_in(const char* variable) {
  const char* value = secure_getenv(variable);
  return value != nullptr && *value == '/' ? std::optional<fs::path>{value} : std::nullopt;
}

/// Such as `20250131T120000123Z`, so that names sort by age.
std::string compact_time(Timestamp time) {
  std::string text = to_string(Value::time(time));
  std::erase_if(text, [](char letter) { return letter == '-' || letter == ':' || letter == '.'; });
  return text;
}

void make_private_directories(const fs::path& path) {
  if (fs::is_directory(path)) return;
  const fs::path parent = path.has_parent_path() ? path.parent_path() : ".";
  make_private_directories(parent);
  if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST)
    throw fs::filesystem_error("", path, {errno, std::generic_category()});
  if (const std::error_code error = tidemark::detail::sync_directory(parent))
    throw fs::filesystem_error("", parent, error);
}

}  // namespace

/// The directory that a job's sinks share. Without state it is a new one for each run.
class DroppedFiles::Root {
 public:
  explicit Root(const JobSpec& job)
      : base_(dropped_directory(job)),
        is_of_state_(job.run.engine.state.has_value()),
        run_name_(compact_time(job.run.clock->system_time())) {}

  [[nodiscard]] const std::string& run_name() const { return run_name_; }

  [[nodiscard]] bool seems_writable() const {
    fs::path path = base_;
    for (std::error_code ignored; path.has_relative_path() && !fs::exists(path, ignored);)
      path = path.parent_path();
    return is_of_state_ || access(path.c_str(), W_OK) == 0;
  }

  /// Safe on any thread. Throws `Error`.
  fs::path make(const std::string& name, const std::string& kind) try {
    const std::scoped_lock lock{mutex_};
    if (base_.empty()) throw Error(failure(kind, "neither XDG_STATE_HOME nor HOME is set"));
    if (path_.empty()) path_ = is_of_state_ ? base_ : make_own();
    make_private_directories(path_ / name);
    return path_ / name;
  } catch (const fs::filesystem_error& error) {
    const std::string message =
        failure(kind, fmt::format("{}: {}", error.path1().native(), error.code().message()));
    if (error.code() == std::errc::no_such_file_or_directory) throw OutputGone(message);
    throw Error(message);
  }

  /// Rows cannot be added to a file that has been taken away, so their stages become files of their own.
  /// Safe on any thread.
  void reveal(const std::vector<fs::path>& stages) {
    for (const fs::path& stage : stages) {
      const fs::path directory = stage.parent_path();
      std::error_code error;
      fs::rename(stage, directory / fmt::format("{}-left-{}.jsonl", run_name_, ++revealed_), error);
      if (!error) error = tidemark::detail::sync_directory(directory);
      if (error && error != std::errc::no_such_file_or_directory) {
        throw Error(fmt::format("cannot keep dropped records in {}: {}; mend that, and start the job again",
                                directory.native(), error.message()));
      }
    }
  }

 private:
  [[nodiscard]] fs::path make_own() const {
    make_private_directories(base_);
    std::string path = base_ / (run_name_ + "-XXXXXX");
    if (mkdtemp(path.data()) == nullptr)
      throw fs::filesystem_error("", base_, {errno, std::generic_category()});
    return path;
  }

  [[nodiscard]] static std::string failure(const std::string& kind, const std::string& cause) {
    return fmt::format(
        "cannot keep the {0} records: {1}; give --{0}-output another place, or --{0}-output none "
        "to discard them",
        kind, cause);
  }

  fs::path base_;
  bool is_of_state_;
  std::string run_name_;
  std::mutex mutex_;
  fs::path path_;
  std::atomic<int> revealed_ = 0;
};

namespace {

/// The hidden files in which rows wait for their checkpoint.
std::vector<fs::path> stages_in(const fs::path& directory) {
  std::error_code absent;
  std::vector<fs::path> files{fs::directory_iterator(directory, absent), {}};
  std::erase_if(files, [](const fs::path& file) { return file.extension() != ".tmp"; });
  return files;
}

/// A file output's transaction, whose files the user may delete at any moment.
class DroppedTransaction final : public Transaction {
 public:
  DroppedTransaction(std::unique_ptr<Transaction> files, std::vector<fs::path> stages,
                     std::shared_ptr<DroppedFiles::Root> root)
      : files_(std::move(files)), stages_(std::move(stages)), root_(std::move(root)) {}

  /// Gives nothing if a stage has been deleted, as no later run could complete the commit.
  std::string prepare() override try { return files_->prepare(); } catch (const OutputGone&) {
    lacks_stage_ = true;
    return {};
  }

  void commit() override try {
    lacks_stage_ ? root_->reveal(stages_) : files_->commit();
  } catch (const OutputGone&) {
    root_->reveal(stages_);
  }

 private:
  std::unique_ptr<Transaction> files_;
  std::vector<fs::path> stages_;
  std::shared_ptr<DroppedFiles::Root> root_;
  bool lacks_stage_ = false;
};

/// A rolled file that begins with its first row. Each run has names of its own, so it needs no earlier file.
class DroppedSink final : public Sink<Row> {
 public:
  DroppedSink(std::shared_ptr<DroppedFiles::Root> root, std::string name, std::string kind,
              std::vector<OutputColumn> columns, Notify notify)
      : root_(std::move(root)),
        name_(std::move(name)),
        kind_(std::move(kind)),
        columns_(std::move(columns)),
        notify_(std::move(notify)) {}

  void recover(const Recovery& recovery) override {
    recovery_ = recovery;
    if (recovery.prepared && recovery.prepared->empty()) recovery_->prepared.reset();
  }

  void open(const StreamTraits& /*traits*/) override {
    if (recovery_ && recovery_->prepared) finish_last_commit();
    if (root_->seems_writable()) return;
    notify_(
        fmt::format("WARNING: there is no place to keep {0} records, so the first will end the run; give "
                    "--state or --{0}-output, or set XDG_STATE_HOME",
                    kind_));
  }

  void write(const Elements<Row>& rows, std::string_view /*encoded*/) override {
    in_directory([&] {
      if (!files_) begin_files();
      std::string lines;
      files_->encode(rows, lines);
      files_->write(rows, lines);
    });
    has_uncut_rows_ = true;
    if (!std::exchange(has_written_, true))
      notify_(Notice::info(fmt::format("keeping {} records in {}", kind_, directory_.native())));
  }

  std::unique_ptr<Transaction> cut(const Checkpoint& checkpoint) override {
    if (!has_written_) return nullptr;
    if (!std::exchange(has_uncut_rows_, false)) return files_->cut(checkpoint);
    std::unique_ptr<Transaction> transaction;
    in_directory([&] { transaction = files_->cut(checkpoint); });
    // The transaction before is complete, so all the stages are this one's.
    return std::make_unique<DroppedTransaction>(std::move(transaction), stages_in(directory_), root_);
  }

  void prepare() override {
    if (has_written_) in_directory([&] { files_->prepare(); });
  }

  void commit() override {
    if (has_written_) files_->commit();
  }

 private:
  /// The directory may have been deleted, and may be again between its making and its use.
  void in_directory(const std::function<void()>& use) {
    for (int tries = 1;; ++tries) {
      try {
        directory_ = root_->make(name_, kind_);
        use();
        return;
      } catch (const OutputGone&) {
        if (tries == most_tries) throw;
      }
    }
  }

  void begin_files() {
    directory_ = root_->make(name_, kind_);
    auto files =
        row_output_file(directory_ / (root_->run_name() + ".jsonl"), columns_, {.roll = rolling_of_drops});
    if (recovery_) files->recover(*recovery_);
    files->open({.endless = true});
    files_ = std::move(files);
  }

  void finish_last_commit() try { begin_files(); } catch (const OutputGone&) {
    const std::vector<fs::path> stages = stages_in(directory_);
    if (stages.empty()) throw;
    root_->reveal(stages);
    begin_files();
  }

  std::shared_ptr<DroppedFiles::Root> root_;
  std::string name_;
  std::string kind_;
  std::vector<OutputColumn> columns_;
  Notify notify_;
  std::optional<Recovery> recovery_;
  fs::path directory_;
  std::unique_ptr<Sink<Row>> files_;
  bool has_written_ = false;
  bool has_uncut_rows_ = false;
};

}  // namespace

std::string dropped_directory(const JobSpec& job) {
  if (const auto& state = job.run.engine.state) return fs::path(state->directory) / "dropped";
  if (const auto home = absolute_path_in("XDG_STATE_HOME")) return *home / "tidemark/dropped";
  if (const auto home = absolute_path_in("HOME")) return *home / ".local/state/tidemark/dropped";
  return {};
}

DroppedFiles::DroppedFiles(const JobSpec& job, Notify notify)
    : root_(std::make_shared<Root>(job)), notify_(std::move(notify)) {}

std::unique_ptr<Sink<Row>> DroppedFiles::sink(std::string name, std::string kind,
                                              std::vector<OutputColumn> columns) const {
  std::ranges::replace(name, '/', '_');
  return std::make_unique<DroppedSink>(root_, std::move(name), std::move(kind), std::move(columns), notify_);
}

}  // namespace tidemark::jobs
