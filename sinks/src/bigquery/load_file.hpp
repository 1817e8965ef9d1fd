#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tidemark/io/detail/disk.hpp"

namespace tidemark::sinks {

using io::detail::Descriptor;
using io::detail::DiskFile;

/// The file in which the rows of one load wait.
class LoadFile {
 public:
  /// The file is `prefix` and the id. One that need not outlive the run has no name.
  LoadFile(const std::string& prefix, bool durable);

  /// An earlier one. It is not open if it is gone.
  [[nodiscard]] static Descriptor reopen(const std::string& prefix, const std::string& id);

  /// Deletes all earlier ones.
  static void remove_all(const std::string& prefix);

  /// Random, and fit to begin the id of a BigQuery job.
  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

  void write(std::string_view bytes);
  void sync();
  void remove() const;

  /// With all that was written.
  [[nodiscard]] const Descriptor& file();

 private:
  void flush();

  std::string id_;
  std::string path_;
  DiskFile file_;
  std::string unwritten_;
  std::uint64_t size_ = 0;
};

}  // namespace tidemark::sinks
