#include "state/patch.hpp"

#include <algorithm>
#include <cstdint>

#include "tidemark/error.hpp"

namespace tidemark::detail {

Encoder& PatchWriter::begin() {
  new_bytes_.clear();
  new_bytes_.log_writer = this;
  parts_.clear();
  size_of_parts_ = 0;
  return new_bytes_;
}

PatchWriter::Body PatchWriter::finish() {
  if (parts_.size() == 0) return {new_bytes_.bytes(), false};
  end_part(0, 0);
  return {parts_.bytes(), true};
}

void PatchWriter::put(const ByteLog& log, Encoder& out) {
  out.put_byte(0);
  out.put_count(log.size());
  ByteLog::Trail& trail = log.trail();
  const std::size_t place = size_of_parts_ + out.size();
  if (trail.saved_size > 0) end_part(trail.saved_at, trail.saved_size);
  log.put_from(trail.saved_size, out);
  trail.saved_at = place;
  trail.saved_size = log.size();
}

void PatchWriter::end_part(std::size_t offset, std::size_t size) {
  parts_.put_blob(new_bytes_.bytes());
  parts_.put_count(offset);
  parts_.put_count(size);
  size_of_parts_ += new_bytes_.size() + size;
  new_bytes_.clear();
}

Pieces patched(const Pieces& earlier, std::string_view patch) {
  std::vector<std::size_t> ends;
  ends.reserve(earlier.size());
  for (const std::string_view piece : earlier)
    ends.push_back((ends.empty() ? 0 : ends.back()) + piece.size());

  Pieces pieces;
  for (Decoder in{patch}; !in.at_end();) {
    pieces.push_back(in.get_blob());
    std::uint64_t offset = in.get_count();
    auto index = static_cast<std::size_t>(std::ranges::upper_bound(ends, offset) - ends.begin());
    for (std::uint64_t left = in.get_count(); left > 0; ++index) {
      if (index == earlier.size()) throw Error("a stored change of a key does not fit its earlier record");
      const std::string_view piece = earlier[index];
      pieces.push_back(piece.substr(piece.size() - (ends[index] - offset), left));
      offset += pieces.back().size();
      left -= pieces.back().size();
    }
  }
  return pieces;
}

}  // namespace tidemark::detail
