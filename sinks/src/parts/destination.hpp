#pragma once

#include <boost/describe/class.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "output_lock.hpp"
#include "tidemark/checkpoint.hpp"
#include "tidemark/io/detail/disk.hpp"
#include "tidemark/io/detail/file_system.hpp"
#include "tidemark/io/stores.hpp"

namespace tidemark::io::detail {

/// Tells readers that a folder is complete.
inline constexpr std::string_view success_marker = "_SUCCESS";

/// A whole file that waits under a hidden name.
struct Staged {
  std::uint64_t stage = 0;
  std::string name;  ///< From the folder that the output is, or is in.
};
BOOST_DESCRIBE_STRUCT(Staged, (), (stage, name))

/// Where the parts of one output go, on this machine or in a store, and the stages where they wait. Its const
/// members are safe on several threads at once.
class Destination {
 public:
  enum class Kind : std::uint8_t { one_file, rolled_files, folder };

  /// What is there already.
  struct Survey {
    std::optional<std::string> example;
    std::uint64_t last_number = 0;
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

  /// Comes before all below. Throws `InvalidPipeline` if another process is writing there.
  void claim(const std::optional<Recovery>& recovery);
  void release() { lock_ = {}; }

  [[nodiscard]] Survey survey() const;

  [[nodiscard]] fs::path stage(std::uint64_t number) const;
  [[nodiscard]] DiskFile create(const Staged& file) const;
  void make_durable(std::span<const Staged> files) const;

  /// It can be repeated, wherever a crash cut it short.
  void publish(std::span<const Staged> files) const;
  void remove_stages() const;

 private:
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
  fs::path stages_;
  std::string stage_prefix_;
  bool owns_stages_ = false;  // No later run could publish them.
  bool made_folder_ = false;
};

}  // namespace tidemark::io::detail
