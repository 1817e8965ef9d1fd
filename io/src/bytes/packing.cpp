#include <algorithm>
#include <array>

#include "tidemark/io/detail/paths.hpp"
#include "tidemark/io/detail/unpack.hpp"

namespace tidemark::io::detail {
namespace {

struct FramedPacking {
  Packing packing;
  std::string_view extension;
  std::string_view magic;
};

constexpr auto framed_packings = std::to_array<FramedPacking>({
    {Packing::gzip, ".gz", "\x1F\x8B\x08"},
    {Packing::zstandard, ".zst", "\x28\xB5\x2F\xFD"},
    {Packing::bzip2, ".bz2", "BZh"},
    {Packing::xz, ".xz", "\xFD\x37zXZ"},
    {Packing::lz4, ".lz4", "\x04\x22\x4D\x18"},
});

/// Text can start with `BZh` too, so the mark of the first block, or of the end, must follow.
bool has_bzip2_mark(std::string_view head) {
  const std::string_view mark = head.substr(std::min<std::size_t>(head.size(), 4), 6);
  return mark == "1AY&SY" || mark == "\x17rE8P\x90";
}

}  // namespace

std::optional<Packing> packing_shown_by(std::string_view head) {
  for (const auto& [packing, extension, magic] : framed_packings) {
    if (head.starts_with(magic) && (packing != Packing::bzip2 || has_bzip2_mark(head))) return packing;
  }
  return std::nullopt;
}

std::optional<Packing> packing_named(std::string_view path) {
  const auto* const named =
      std::ranges::find(framed_packings, last_extension(path), &FramedPacking::extension);
  return named == framed_packings.end() ? std::nullopt : std::optional{named->packing};
}

}  // namespace tidemark::io::detail
