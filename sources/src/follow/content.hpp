#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tidemark/io/detail/fingerprint.hpp"
#include "tidemark/io/detail/held_file.hpp"
#include "tidemark/io/detail/unpack.hpp"

namespace tidemark::io::detail::follow {

/// What a file holds, decompressed. A compressed file is quick only if it is read in order.
class Content {
 public:
  explicit Content(HeldFile file);
  Content(const Content&) = delete;
  Content& operator=(const Content&) = delete;
  ~Content();

  [[nodiscard]] HeldFile& file() { return file_; }
  [[nodiscard]] bool is_packed() const { return packing_.has_value(); }

  /// Fills `buffer`, unless there is no more for now. Throws `BadInput` if the compressed data is damaged.
  [[nodiscard]] std::string_view read(std::uint64_t offset, std::span<char> buffer);

  // These three take damage for the end.

  [[nodiscard]] std::string sample();
  [[nodiscard]] std::uint64_t size();
  [[nodiscard]] std::optional<Fingerprint> fingerprint(std::uint64_t end,
                                                       std::size_t count = Fingerprint::most_bytes);

  [[nodiscard]] bool has(const Fingerprint& place) { return fingerprint(place.end, place.size) == place; }

  /// Whether the file's own bytes have the place, compressed as they may be.
  [[nodiscard]] bool has_on_disk(const Fingerprint& place);

  /// The last bytes that were taken from a compressed file.
  [[nodiscard]] const Fingerprint& packed_tail() const { return packed_tail_; }

  /// For when all has been read: whether compressed data stops short of its proper end.
  [[nodiscard]] bool is_cut_off();

  [[nodiscard]] bool is_damaged() const { return is_damaged_; }

  /// Whether a read has found the file gone from its path, or its compressed bytes changed.
  [[nodiscard]] bool is_disturbed() const { return is_disturbed_; }

  /// Lets go of the descriptor and of all buffers, until the next read.
  void close();

 private:
  struct Unpacking;

  [[nodiscard]] std::string_view read_on_disk(std::uint64_t offset, std::span<char> buffer);
  [[nodiscard]] std::string_view read_if_sound(std::uint64_t offset, std::span<char> buffer);
  [[nodiscard]] std::size_t unpack(Unpacking& unpacking, std::span<char> buffer);

  HeldFile file_;
  std::optional<Packing> packing_;
  std::unique_ptr<Unpacking> unpacking_;
  Fingerprint packed_tail_;
  bool is_damaged_ = false;
  bool is_disturbed_ = false;
};

}  // namespace tidemark::io::detail::follow
