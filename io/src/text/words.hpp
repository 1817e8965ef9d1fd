#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// Looking at many bytes at a time: eight in a word, or sixteen in the lanes of a vector register. All of it
// may read beyond the text that it is given, into a record's padding.

namespace tidemark::io::detail {

using Word = std::uint64_t;

constexpr Word each_byte(std::uint8_t byte) { return 0x0101'0101'0101'0101ULL * byte; }

/// The place of the lowest bit of a word that has one.
constexpr std::size_t lowest_bit(Word bits) { return static_cast<unsigned>(__builtin_ctzll(bits)); }

/// One or zero, from which the compiler cannot make a branch. For a truth that the processor could not guess.
inline std::size_t as_count(bool truth) {
  std::size_t count = truth ? 1 : 0;  // NOLINT(misc-const-correctness): it is an output below.
  asm("" : "+r"(count));
  return count;
}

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

constexpr bool are_digits(Word word) {
  const Word digits = word ^ each_byte('0');
  return ((digits | (digits + each_byte(0x80 - 10))) & all_marks) == 0;
}

/// The number that a word's first `count` bytes spell, which are one to eight digits.
constexpr Word value_of_digits(Word word, std::size_t count) {
  // With zeros shifted in front, neighbours combine into twos, then fours, then the whole.
  Word digits = (word & each_byte(0x0F)) << (64 - 8 * count);
  digits = (digits * (10 << 8U | 1U) >> 8U) & 0x00FF'00FF'00FF'00FFULL;
  digits = (digits * (100 << 16U | 1U) >> 16U) & 0x0000'FFFF'0000'FFFFULL;
  return digits * (Word{10'000} << 32U | 1U) >> 32U;
}

/// The number that one to sixteen digits spell.
inline std::int64_t value_of_digits(const char* at, std::size_t count) {
  if (count == 1) return *at - '0';
  if (count <= 8) return static_cast<std::int64_t>(value_of_digits(load_word(at), count));
#ifdef __SSE2__
  // The same steps for both words at once.
  const __m128i words = _mm_set_epi64x(static_cast<std::int64_t>(load_word(at + count - 8)),
                                       static_cast<std::int64_t>(load_word(at) << (128 - 8 * count)));
  const __m128i digits = _mm_and_si128(words, _mm_set1_epi8(0x0F));
  const __m128i twos = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(10 << 8U | 1U)), 8);
  const __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32(1 << 16U | 100U));
  const __m128i eights = _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16U | 10'000U));
  const auto both = static_cast<Word>(_mm_cvtsi128_si64(eights));
  return static_cast<std::int64_t>((both & 0xFFFF'FFFFU) * 100'000'000 + (both >> 32U));
#else
  return static_cast<std::int64_t>(value_of_digits(load_word(at), count - 8) * 100'000'000 +
                                   value_of_digits(load_word(at + count - 8), 8));
#endif
}

inline constexpr std::size_t lane_count = 16;

using Lanes = unsigned char __attribute__((vector_size(lane_count)));

/// What a comparison gives: all ones or zero in each lane.
using Truths = decltype(Lanes{} == 0);

inline Lanes load_lanes(const char* bytes) {
  Lanes lanes;
  std::memcpy(&lanes, bytes, sizeof lanes);
  return lanes;
}

inline Lanes each_lane(char byte) { return Lanes{} + static_cast<unsigned char>(byte); }

/// A bit for each lane of a comparison, with the first lane's lowest.
inline std::uint32_t bits_of(Truths truths) {
#ifdef __SSE2__
  return static_cast<std::uint32_t>(_mm_movemask_epi8(std::bit_cast<__m128i>(truths)));
#else
  using Halves = Word __attribute__((vector_size(lane_count)));
  // Each lane keeps a bit of its own, and the product adds a half's lanes up in its top byte.
  const Halves weights = std::bit_cast<Halves>(truths) & 0x8040'2010'0804'0201ULL;
  return static_cast<std::uint32_t>(weights[0] * each_byte(1) >> 56U |
                                    weights[1] * each_byte(1) >> 56U << 8U);
#endif
}

/// True only of ASCII, but not of all: a few bytes beyond the text count too.
inline bool is_surely_ascii(std::string_view text) {
  Lanes seen{};
  for (std::size_t at = 0; at < text.size(); at += lane_count) seen |= load_lanes(&text[at]);
  return bits_of(seen > 0x7F) == 0;
}

/// How many of the next sixteen bytes are digits, before one is not.
inline std::size_t count_digits(const char* at) {
  return lowest_bit(~Word{bits_of(load_lanes(at) - '0' <= 9)});
}

}  // namespace tidemark::io::detail
