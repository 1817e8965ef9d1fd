#pragma once

#include <boost/describe/class.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "tidemark/io/detail/disk.hpp"

namespace tidemark::sinks {

namespace fs = std::filesystem;
using io::detail::DiskFile;

/// The places in a log of one part's first and last chunk, or zeros. Each chunk names the one before it.
struct ChunkChain {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};
BOOST_DESCRIBE_STRUCT(ChunkChain, (), (first, last))

/// Where the rows of all open parts wait, so that one file is open however many parts there are. Its const
/// members may run on other threads while it is appended to, on what has been flushed.
///
/// The log is a series of segments, and each run begins a new one. So what a crash left after the last
/// checkpoint is in no chain, and goes with its segment.
class RowLog {
 public:
  /// A log for a run without a state directory. Its file is in TMPDIR and has no name.
  RowLog();

  /// `owner` keeps its segments apart from those of other logs in the directory.
  RowLog(fs::path directory, const std::string& owner);

  void append(ChunkChain& chain, std::string_view chunk);
  void flush();

  /// Flushes, and leaves what follows to a new segment, so that this one can be dropped.
  void end_segment();

  /// The place of the next chunk. Places rise.
  [[nodiscard]] std::uint64_t end() const { return end_; }

  /// Gives a chain's chunks in order. Throws `Error` if they are not as they were written.
  void read(const ChunkChain& chain, const std::function<void(std::string_view)>& use) const;

  /// Throws `Error` unless the segments at both ends of the chain are there.
  void require(const ChunkChain& chain) const;

  void sync(std::uint64_t from, std::uint64_t to) const;

  /// Removes the segments that end before this place.
  void drop_before(std::uint64_t place) const;

 private:
  [[nodiscard]] fs::path segment_at(std::uint64_t place) const;
  [[nodiscard]] std::uint64_t start_of(const fs::path& segment) const;
  [[nodiscard]] DiskFile open_at(std::uint64_t place) const;
  [[noreturn]] void refuse(std::uint64_t place, std::string_view how) const;

  fs::path directory_;  // Empty if its one file has no name.
  std::string prefix_;
  std::string name_;  // For messages.
  std::optional<DiskFile> file_;
  std::uint64_t end_;
  std::string unflushed_;
};

/// TMPDIR. Throws `Error` if there is no such directory.
[[nodiscard]] fs::path temporary_directory();

/// Part of a file's name that no other process will choose.
[[nodiscard]] std::string random_name();

}  // namespace tidemark::sinks
