#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "tidemark/io/detail/descriptor.hpp"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

// A segment is a file of checksummed blocks, which together are one zstd frame: see docs/recordings.md.

namespace tidemark::sources::recording {

using io::detail::Descriptor;

inline constexpr std::uint32_t format_version = 1;

[[nodiscard]] std::string segment_path(const std::string& directory, std::uint64_t number);

/// The number in a segment's path. None unless the path is one that `segment_path` could give.
[[nodiscard]] std::optional<std::uint64_t> segment_number(const std::string& path);

[[noreturn]] void refuse_damaged(const std::string& segment, std::string_view fault);

/// Writes a new segment. Every failure throws `Error`, and nothing is written after one.
class SegmentWriter {
 public:
  explicit SegmentWriter(std::string path);

  /// On return the block is safe from a crash of the process, and about a second later from one of the
  /// machine.
  void write_block(std::string_view plain, bool last = false);

  /// Waits until the file, and its name, are on the disk.
  void sync();

  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  void append(std::string_view bytes);
  void sync_now_and_then(const std::stop_token& stop);
  void check(bool succeeded);

  std::string path_;
  Descriptor file_;
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> compressor_;
  std::string block_;
  std::uint64_t checksum_ = 0;  // Of all so far. It seeds the next.
  std::size_t size_ = 0;

  std::mutex mutex_;
  std::condition_variable_any written_;
  bool unsynced_ = false;
  int error_ = 0;
  std::jthread syncer_;
};

/// Throws `Error` if the segment cannot be read, is damaged or is of a newer version.
class SegmentReader {
 public:
  explicit SegmentReader(std::string path);

  /// Appends what the next block holds. Returns false from when no whole block is left.
  bool read_block(std::string& plain);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::size_t offset() const { return offset_; }

 private:
  bool read_preface();
  bool read_exactly(std::size_t count);
  bool verify(bool sound, std::string_view fault);
  void decompress(std::string_view stored, std::string& plain);

  std::string path_;
  std::ifstream file_;
  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> decompressor_;
  std::string bytes_;  // The last that were read.
  std::string piece_;
  std::uint64_t checksum_ = 0;
  std::size_t offset_ = 0;  // Of the block in hand.
};

}  // namespace tidemark::sources::recording
