#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// Scanning many bytes at a time. All of it may look into a record's padding.

namespace tidemark::io::detail {

using Word = std::uint64_t;

constexpr Word each_byte(std::uint8_t byte) { return 0x0101'0101'0101'0101ULL * byte; }

/// A byte is marked by its top bit.
inline constexpr Word all_marks = each_byte(0x80);

inline Word load_word(const char* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// Marks the first byte that is below an ASCII `limit`. Its borrow may mark later bytes too.
constexpr Word mark_below(Word word, char limit) { return (word - each_byte(limit)) & ~word & all_marks; }

constexpr Word mark_equal(Word word, char byte) { return mark_below(word ^ each_byte(byte), 1); }

/// How many bytes come before the first mark.
constexpr std::size_t unmarked(Word marks) { return static_cast<std::size_t>(std::countr_zero(marks)) / 8; }

/// To the next quote, backslash, control character or byte beyond ASCII, or else to `end` or beyond.
inline const char* skip_plain_text(const char* at, const char* end) {
#ifdef __SSE2__
  for (; at < end; at += sizeof(__m128i)) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
    // The comparison is signed, so bytes beyond ASCII are below a space too.
    const auto marks = static_cast<unsigned>(_mm_movemask_epi8(_mm_cmplt_epi8(bytes, _mm_set1_epi8(' ')) |
                                                               _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')) |
                                                               _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'))));
    if (marks != 0) return at + std::countr_zero(marks);
  }
#else
  for (; at < end; at += sizeof(Word)) {
    const Word word = load_word(at);
    const Word marks =
        mark_equal(word, '"') | mark_equal(word, '\\') | mark_below(word, ' ') | (word & all_marks);
    if (marks != 0) return at + unmarked(marks);
  }
#endif
  return at;
}

/// True only of ASCII, but not of all: a few bytes beyond the text count too.
inline bool is_surely_ascii(std::string_view text) {
  Word seen = 0;
  for (std::size_t at = 0; at < text.size(); at += sizeof(Word)) seen |= load_word(text.data() + at);
  return (seen & all_marks) == 0;
}

}  // namespace tidemark::io::detail
