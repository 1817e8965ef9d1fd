#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tidemark/io/detail/disk.hpp"

namespace tidemark::sinks {

namespace fs = std::filesystem;
using io::detail::Descriptor;
using io::detail::DiskFile;

/// Reads a spool in pieces, each of which is one or more whole appends. A copy reads on by itself. It must
/// not outlive what it reads.
class SpoolReader {
 public:
  /// Reads bytes that are all in memory.
  explicit SpoolReader(std::string_view bytes = {}) : in_memory_(bytes) {}

  /// Reads `in_file` appended bytes from a file, and then those in memory. A file that is not open fails only
  /// when it is read.
  SpoolReader(const Descriptor& file, std::string name, std::uint64_t in_file,
              std::string_view in_memory = {});

  [[nodiscard]] bool at_end() const { return in_file_ == 0 && in_memory_.empty(); }

  /// Valid until the next call, and empty at the end. Throws `Error` if the file is not as it was written.
  [[nodiscard]] std::string_view next();

 private:
  void read(char* bytes, std::size_t size);
  [[noreturn]] void refuse(std::string_view how) const;

  const Descriptor* file_ = nullptr;
  std::string name_;
  std::uint64_t offset_ = 0;
  std::uint64_t in_file_ = 0;  // Still to be read.
  std::string_view in_memory_;
  std::string piece_;
};

/// Output that waits for its commit: in memory while it is little, and else in a file that only its owner can
/// read. Its members throw `Error`, as when the disk is full.
class Spool {
 public:
  static constexpr std::size_t most_in_memory = std::size_t{2} << 20U;

  /// A spool for a run without state. Its file is in TMPDIR and has no name, so it goes with the process.
  Spool();

  /// A spool whose file is in the state directory, and is removed with the spool unless it is kept. State
  /// that has no directory is all in memory, and then so is the spool.
  explicit Spool(const std::string& state_directory);

  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  void append(std::string_view bytes);

  [[nodiscard]] std::uint64_t size() const { return in_file_ + buffer_.size(); }
  [[nodiscard]] std::string_view in_memory() const { return buffer_; }

  /// Reads the spool from its start. Nothing may be appended while it is in use.
  [[nodiscard]] SpoolReader read() const;

  /// If it has outgrown memory, makes all of it durable for this checkpoint, and returns the file's path.
  [[nodiscard]] std::optional<fs::path> keep(std::uint64_t checkpoint);

 private:
  void spill(std::string_view piece);

  fs::path directory_;  // Empty unless the file belongs to a state.
  std::string name_;    // For messages.
  std::string id_;
  fs::path unkept_;  // Empty if there is no file to remove.
  std::optional<DiskFile> file_;
  std::uint64_t in_file_ = 0;
  std::string buffer_;
};

}  // namespace tidemark::sinks
