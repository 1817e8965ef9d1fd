#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

// Most text is ASCII, for which a loop over bytes does what ICU or RE2 would.

namespace tidemark::jobs {

[[nodiscard]] inline bool is_ascii(std::string_view text) {
  std::uint64_t bits = 0;
  std::size_t at = 0;
  for (std::uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, &text[at], sizeof word);
    bits |= word;
  }
  for (; at < text.size(); ++at) bits |= static_cast<std::uint8_t>(text[at]);
  return (bits & 0x8080'8080'8080'8080U) == 0;
}

/// The text with its letters from A to Z in one case. The result lasts until the thread's next call.
[[nodiscard]] inline std::string_view in_ascii_case(std::string_view text, bool upper) {
  static thread_local std::string buffer;
  using Bytes = std::uint8_t __attribute__((vector_size(16)));
  if (buffer.size() < text.size() + sizeof(Bytes)) buffer.resize(text.size() + sizeof(Bytes));
  char* const out = buffer.data();
  const std::uint8_t first = upper ? 'a' : 'A';
  const auto change = [&](std::size_t at, std::size_t size) {
    Bytes bytes{};
    std::memcpy(&bytes, &text[at], size);
    bytes ^= std::bit_cast<Bytes>(static_cast<Bytes>(bytes - first) < 26) & 0x20;
    std::memcpy(out + at, &bytes, sizeof bytes);
  };
  for (std::size_t at = 0; at + sizeof(Bytes) < text.size(); at += sizeof(Bytes)) change(at, sizeof(Bytes));
  if (text.size() >= sizeof(Bytes)) {
    change(text.size() - sizeof(Bytes), sizeof(Bytes));
  } else if (!text.empty()) {
    change(0, text.size());
  }
  return {out, text.size()};
}

[[nodiscard]] inline std::string ascii_lower(std::string_view text) {
  return std::string(in_ascii_case(text, false));
}

/// As `text.find(word)`, which stops at every copy of the word's first letter. This passes over sixteen
/// places at a time while none has both its first letter and its last.
[[nodiscard]] inline std::size_t find_word(std::string_view text, std::string_view word) {
  using Bytes = char __attribute__((vector_size(16)));
  const auto load = [text](std::size_t at) {
    Bytes bytes;
    std::memcpy(&bytes, &text[at], sizeof bytes);
    return bytes;
  };
  std::size_t at = 0;
  for (; !word.empty() && at + word.size() - 1 + sizeof(Bytes) <= text.size(); at += sizeof(Bytes)) {
    const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(
        (load(at) == word.front()) & (load(at + word.size() - 1) == word.back()));
    if ((low | high) != 0) break;
  }
  return text.find(word, at);
}

/// A buffer for a function to build its result in. It is empty, and stays as it is left until the thread asks
/// again.
[[nodiscard]] inline std::string& text_buffer() {
  static thread_local std::string buffer;
  buffer.clear();
  return buffer;
}

}  // namespace tidemark::jobs
