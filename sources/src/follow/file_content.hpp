#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tidemark/io/detail/compression.hpp"
#include "tidemark/io/detail/fingerprint.hpp"
#include "tidemark/io/detail/held_file.hpp"

namespace tidemark::sources::follow {

using io::detail::Compression;
using io::detail::Fingerprint;
using io::detail::HeldFile;

/// What a file holds, decompressed. A compressed file is quick only if it is read in order.
class FileContent {
 public:
  explicit FileContent(HeldFile file);
  FileContent(const FileContent&) = delete;
  FileContent& operator=(const FileContent&) = delete;
  ~FileContent();

  [[nodiscard]] HeldFile& file() { return file_; }
  [[nodiscard]] bool is_compressed() const { return compression_.has_value(); }

  /// Fills `buffer`, unless there is no more for now. Throws `BadInput` if the compressed data is damaged.
  [[nodiscard]] std::string_view read(std::uint64_t offset, std::span<char> buffer);

  // `sample`, `size` and `fingerprint` take damaged compressed data for the end of the file.

  [[nodiscard]] std::string sample();
  [[nodiscard]] std::uint64_t size();
  [[nodiscard]] std::optional<Fingerprint> fingerprint(std::uint64_t end,
                                                       std::size_t count = Fingerprint::most_bytes);

  [[nodiscard]] bool has(const Fingerprint& place) { return fingerprint(place.end, place.size) == place; }

  /// Whether the file's own bytes have the place, compressed as they may be.
  [[nodiscard]] bool has_on_disk(const Fingerprint& place);

  /// The last bytes that were taken from a compressed file.
  [[nodiscard]] const Fingerprint& compressed_tail() const { return compressed_tail_; }

  /// For when all has been read: whether compressed data stops short of its proper end.
  [[nodiscard]] bool is_cut_off();

  [[nodiscard]] bool is_damaged() const { return is_damaged_; }

  /// Whether a read has found the file gone from its path, or its compressed bytes changed.
  [[nodiscard]] bool is_disturbed() const { return is_disturbed_; }

  /// Lets go of the descriptor and of all buffers, until the next read.
  void close();

 private:
  struct Decompression;

  [[nodiscard]] std::string_view read_on_disk(std::uint64_t offset, std::span<char> buffer);
  [[nodiscard]] std::string_view read_if_sound(std::uint64_t offset, std::span<char> buffer);
  [[nodiscard]] std::size_t decompress(Decompression& decompression, std::span<char> buffer);

  HeldFile file_;
  std::optional<Compression> compression_;
  std::unique_ptr<Decompression> decompression_;
  Fingerprint compressed_tail_;
  bool is_damaged_ = false;
  bool is_disturbed_ = false;
};

}  // namespace tidemark::sources::follow
