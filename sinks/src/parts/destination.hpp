#pragma once

#include <boost/describe/class.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "commit/output_lock.hpp"
#include "tidemark/checkpoint.hpp"
#include "tidemark/io/detail/disk.hpp"
#include "tidemark/io/detail/file_system.hpp"
#include "tidemark/io/stores.hpp"

namespace tidemark::sinks {

namespace fs = std::filesystem;
using io::detail::DiskFile;
using io::detail::File;
using io::detail::FileSystem;
using io::detail::is_absent;

/// Tells readers that a folder is complete.
inline constexpr std::string_view success_marker = "_SUCCESS";

/// A whole file that waits under a hidden name.
struct StagedFile {
  std::uint64_t staging_file = 0;
  std::string name;  ///< From the folder that the output is, or is in.
};
BOOST_DESCRIBE_STRUCT(StagedFile, (), (staging_file, name))

/// Where the parts of one output go, on this machine or in a store, and the staging files where they wait.
/// Its const members are safe on several threads at once.
class Destination {
 public:
  enum class Kind : std::uint8_t { one_file, rolled_files, folder };

  /// The partitions of a file, as `Folders::describe` gives them, and its extension.
  using Partitioning = std::pair<std::string, std::string>;

  /// What is there already.
  struct Contents {
    std::optional<std::string> example;
    std::uint64_t last_number = 0;

    // The rest is only set for a folder.
    std::string last_part;
    std::set<std::string> marked;  ///< The folders in it that have a marker. Its own is empty.
    std::map<Partitioning, std::string> partitionings;  ///< With a file that has each.
  };

  /// Looks at nothing yet. Throws `InvalidPipeline` if the path could name no output.
  Destination(std::string path, bool rolls, const Stores& stores);
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  ~Destination();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string absolute_path() const;
  [[nodiscard]] Kind kind() const { return kind_; }

  /// `folder` is empty, or ends with a slash. Only a folder's parts need the `extension`.
  [[nodiscard]] std::string part_name(std::string_view folder, std::uint64_t number,
                                      std::string_view extension) const;

  /// As `list_contents`, for a dry run, which does not `claim` the destination.
  [[nodiscard]] Contents list_contents_unclaimed();

  /// Comes before all below. Throws `InvalidPipeline` if another process is writing there.
  void claim(const std::optional<Recovery>& recovery);
  void release() { lock_ = {}; }

  [[nodiscard]] Contents list_contents() const;
  [[nodiscard]] std::unique_ptr<File> file_at(const std::string& address) const;

  [[nodiscard]] fs::path staging_file(std::uint64_t number) const;
  [[nodiscard]] DiskFile create(const StagedFile& file) const;
  void make_durable(std::span<const StagedFile> files) const;

  /// Gives staged files their names. It can be repeated, wherever a crash cut it short.
  void publish(std::span<const StagedFile> files) const;
  void remove_staging_files() const;

  /// Whether it is still to be published.
  [[nodiscard]] bool waits(const StagedFile& file) const {
    return !is_absent(staging_file(file.staging_file));
  }

  /// Finds a free name for a part that has waited since an earlier run. If another run has taken its name
  /// meanwhile, it gets one like `part-000002-1.csv`, and the same again if a crash comes between.
  void avoid_others(StagedFile& part) const;

  void remove_markers(std::span<const std::string> folders) const;

 private:
  void note_in_folder(const std::string& address, Contents& found) const;
  [[nodiscard]] bool is_taken(const StagedFile& part) const;
  void visit_files(const std::function<void(const std::string&)>& visit) const;
  void visit_objects(const std::function<void(const std::string&)>& visit) const;
  [[nodiscard]] std::uint64_t number_in(std::string_view address) const;

  std::string path_;
  Kind kind_;
  bool is_local_;
  std::shared_ptr<FileSystem> files_;

  // The path is these three, and a part's number goes before the last.
  std::string base_;
  std::string stem_;
  std::string extensions_;

  OutputLock lock_;
  fs::path staging_directory_;
  std::string staging_prefix_;
  bool owns_staging_files_ = false;  // No later run could publish them.
  bool made_folder_ = false;
};

}  // namespace tidemark::sinks
