#include "read/lines.hpp"

#include <bit>

#include "read/strides.hpp"

namespace tidemark::io::detail {

std::size_t count_byte(std::string_view text, char byte) {
  std::size_t count = 0;
  for (; text.size() >= stride_size; text.remove_prefix(stride_size))
    count += static_cast<std::size_t>(std::popcount(PlainStrides::equal(&text.front(), byte)));
  return count + static_cast<std::size_t>(std::ranges::count(text, byte));
}

std::optional<char> newline_of(std::string_view head, bool ended) {
  constexpr std::size_t enough = std::size_t{64} << 10U;
  head = head.substr(0, enough);
  if (head.find('\n') != std::string_view::npos) return '\n';
  if (!ended && head.size() < enough) return std::nullopt;
  return head.find('\r') == std::string_view::npos ? '\n' : '\r';
}

template <class Strides>
std::size_t ByteFinder::find_some(Strides /*strides*/) {
  const std::string_view text = text_;
  const char byte = byte_;
  std::size_t at = at_;
  std::size_t count = 0;
  for (; at < text.size() && count < enough; at += stride_size) {
    Word found = Strides::equal(&text[at], byte);
    const auto take_first = [&](Word bits) {
      places_[count] = static_cast<std::uint32_t>(at + lowest_bit(bits | Word{1} << (stride_size - 1)));
      count += bits != 0 ? 1 : 0;
      return bits & (bits - 1);
    };
    // No branch can foresee whether a stride has none, one or two, so that many are written in any case.
    found = take_first(take_first(found));
    while (found != 0) found = take_first(found);
  }
  at_ = at;
  return count;
}

std::span<const std::uint32_t> ByteFinder::next() {
  std::size_t count = with_best_strides([this](auto strides) { return find_some(strides); });
  while (count > 0 && places_[count - 1] >= text_.size()) --count;
  return std::span(places_).first(count);
}

}  // namespace tidemark::io::detail
