#include "read/json_envelope.hpp"

#include <cstring>
#include <string_view>

#include "read/json_scalars.hpp"
#include "read/strides.hpp"

namespace tidemark::io::detail {

bool JsonEnvelope::extend() {
  if (known_ == capacity) return false;
  with_best_strides([this]<class Strides>(Strides /*strides*/) {
    typename Strides::Bounds bounds;
    const char* const text = text_ + known_;
#pragma GCC unroll 4
    for (const JsonCursor cursor : cursors_) bounds.take(text + cursor.at());
    std::memcpy(&lowest_[known_], &bounds.lowest, sizeof bounds.lowest);
    std::memcpy(&highest_[known_], &bounds.highest, sizeof bounds.highest);
    known_ += sizeof bounds.lowest;
  });
  // What lies beyond is read with the last of these, and must pass no test.
  std::memset(&lowest_[known_], 0, lane_count);
  std::memset(&highest_[known_], 0, lane_count);
  return true;
}

template <class Test>
std::optional<std::size_t> JsonEnvelope::count_while(std::size_t offset, Test test) {
  for (std::size_t at = offset; at < known_ || extend();) {
    const std::size_t count =
        lowest_bit(~Word{bits_of(test(load_lanes(&lowest_[at]), load_lanes(&highest_[at])))});
    at += count;
    if (count < lane_count && at < known_) return at - offset;
  }
  return std::nullopt;
}

bool JsonEnvelope::has(const JsonGraph::Edge& edge, std::size_t offset) {
  if (edge.size > JsonGraph::Edge::Head::size) return false;
  while (known_ < offset + edge.size) {
    if (!extend()) return false;
  }
  const std::string_view text(reinterpret_cast<const char*>(edge.head.lanes.data()), edge.size);
  return std::string_view(&lowest_[offset], edge.size) == text &&
         std::string_view(&highest_[offset], edge.size) == text;
}

std::optional<std::size_t> JsonEnvelope::integer_size(std::size_t offset) {
  const auto size =
      count_while(offset, [](Lanes lowest, Lanes highest) { return (lowest >= '0') & (highest <= '9'); });
  const bool is_usual = size && lowest_[offset + *size] == highest_[offset + *size] && *size > 0 &&
                        size_of_usual_integer(&lowest_[offset]) == *size;
  return is_usual ? size : std::nullopt;
}

std::optional<std::size_t> JsonEnvelope::text_size(std::size_t offset) {
  const auto size = count_while(offset, [](Lanes lowest, Lanes highest) {
    return ((lowest > '"') | ((lowest >= ' ') & (highest < '"'))) & ((lowest > '\\') | (highest < '\\'));
  });
  return size && lowest_[offset + *size] == '"' && highest_[offset + *size] == '"' ? size : std::nullopt;
}

}  // namespace tidemark::io::detail
