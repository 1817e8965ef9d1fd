#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "spill/scratch_file.hpp"
#include "tidemark/detail/byte_log.hpp"

namespace tidemark::detail {

/// The long logs of a shard's spilled keys. Each is a chain of extents in a scratch file, and stays there
/// while its key comes and goes, so that adding to it costs the same however long it is.
class LogStore final : public LogWriter {
 public:
  explicit LogStore(const ScratchSpace& space) : file_(space) {}

  /// Moves the log's bytes into the store and the encoding. The log may then only be destroyed.
  void put(const ByteLog& log, Encoder& out) override;

  /// Reads what `put` wrote, once.
  [[nodiscard]] ByteLog get(Decoder& in);

  // Reads the chain that ends with the extent `last`.
  void read(std::uint32_t last, std::span<char> out) const;
  void release(std::uint32_t last);

 private:
  static constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

  struct Extent {
    ScratchFile::Block block;
    std::uint32_t offset;
    std::uint32_t size;
    std::uint32_t previous;
  };

  /// Appends bytes to a chain, and returns the chain's new end.
  std::uint32_t extend(std::uint32_t last, std::string_view bytes);

  ScratchFile file_;
  std::vector<Extent> extents_;
  std::uint32_t unused_ = none;  ///< The end of a chain of extents that hold nothing.
  /// For each block, how many of its bytes are in a chain or are yet to be written.
  std::vector<std::uint32_t> live_;
  ScratchFile::Block open_block_ = 0;
  std::size_t room_ = 0;  ///< The bytes that are free in the open block.
};

}  // namespace tidemark::detail
