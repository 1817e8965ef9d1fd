#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/store.hpp"

namespace tidemark::detail {

/// A file of blocks that has no name, so that it is private and goes with the process however that ends. It
/// is made by the first write. Reads and writes throw `Error`.
class ScratchFile {
 public:
  using Block = std::uint32_t;

  explicit ScratchFile(ScratchSpace space) : space_(std::move(space)) {}
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  [[nodiscard]] std::size_t block_size() const { return space_.block_size; }

  /// The bytes in the blocks that are in use, or spare and not yet given back.
  [[nodiscard]] std::size_t disk_size() const { return (blocks_ - holes_.size()) * block_size(); }

  [[nodiscard]] Block allocate();
  void release(Block block) { spare_.push_back(block); }

  /// Gives some spare blocks back to the file system, if there are many.
  void shrink();

  void write(Block block, std::size_t offset, std::string_view bytes);
  void read(Block block, std::size_t offset, char* out, std::size_t size) const;

 private:
  void create();
  [[noreturn]] void fail(int code) const;

  ScratchSpace space_;
  int descriptor_ = -1;
  Block blocks_ = 0;
  std::vector<Block> spare_;
  std::vector<Block> holes_;
};

/// Bytes in a scratch file, which must outlive them. Appending is not buffered.
class Tape {
 public:
  explicit Tape(ScratchFile& file) : file_(&file) {}
  Tape(Tape&& other) noexcept : file_(other.file_) { *this = std::move(other); }
  Tape& operator=(Tape&& other) noexcept;
  ~Tape() { clear(); }

  [[nodiscard]] std::size_t size() const { return size_; }

  void append(std::string_view bytes);
  void read(std::size_t offset, char* out, std::size_t size) const;
  void clear();

 private:
  ScratchFile* file_;
  std::vector<ScratchFile::Block> blocks_;
  std::size_t size_ = 0;
};

/// A buffer for reading one tape. It reads further ahead, up to a limit, for as long as reads go forward.
class TapeReader {
 public:
  explicit TapeReader(std::size_t most_ahead) : most_ahead_(most_ahead) {}

  /// The result lasts until the next call.
  [[nodiscard]] std::string_view read(const Tape& tape, std::size_t offset, std::size_t size);

  /// Empties the buffer, which must be done before reading another tape.
  void forget() { size_ = 0; }

 private:
  std::size_t most_ahead_;
  std::string buffer_;
  std::size_t offset_ = 0;
  std::size_t size_ = 0;
};

}  // namespace tidemark::detail
