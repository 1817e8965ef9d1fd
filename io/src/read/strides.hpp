#pragma once

#include <cstddef>
#include <cstring>

#include "text/words.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

// A stride is 64 bytes, and a test of one gives a word with a bit for each. The loops that look at every byte
// of an input are written once over these tests, and compiled a second time for the processors that have
// AVX2.

namespace tidemark::io::detail {

inline constexpr std::size_t stride_size = 64;

/// The bits of a stride's first bytes, which may be all of them.
constexpr Word first_bits(std::size_t count) {
  return count < stride_size ? (Word{1} << count) - 1 : ~Word{};
}

/// What ends the plain text of a JSON string: a quote, a backslash or a control character.
inline std::uint32_t string_stops_in(Lanes bytes) {
  // Flipping that bit swaps a quote with a space, and so puts it next to the control characters.
  return bits_of(((bytes ^ 2) <= ' ') | (bytes == '\\'));
}

/// The lowest and the highest byte at each offset, among texts of which one register is read.
template <class Register>
struct ByteBounds {
  [[gnu::always_inline]] void take(const char* at) {
    Register bytes;
    std::memcpy(&bytes, at, sizeof bytes);
    lowest = bytes < lowest ? bytes : lowest;
    highest = bytes > highest ? bytes : highest;
  }

  Register lowest = ~Register{};
  Register highest{};
};

/// For any processor.
struct PlainStrides {
  using Bounds = ByteBounds<Lanes>;

  static Word equal(const char* at, char byte) {
    return join(at, [wanted = each_lane(byte)](Lanes bytes) { return bits_of(bytes == wanted); });
  }

  static Word string_stops(const char* at) {
    return join(at, [](Lanes bytes) { return string_stops_in(bytes); });
  }

 private:
  template <class Test>
  static Word join(const char* at, Test test) {
    const auto part = [&](std::size_t offset) { return Word{test(load_lanes(at + offset))} << offset; };
    return part(0) | part(lane_count) | part(2 * lane_count) | part(3 * lane_count);
  }
};

#ifdef __x86_64__
class Avx2Strides {
  static constexpr std::size_t half = stride_size / 2;
  using Half = unsigned char __attribute__((vector_size(half)));
  using HalfTruths = decltype(Half{} == 0);

 public:
  using Bounds = ByteBounds<Half>;

  static bool are_supported() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi"); }

  [[gnu::target("avx2")]] static Word equal(const char* at, char byte) {
    const auto wanted = static_cast<unsigned char>(byte);
    return join(load(at) == wanted, load(at + half) == wanted);
  }

  [[gnu::target("avx2")]] static Word string_stops(const char* at) {
    const Half first = load(at);
    const Half second = load(at + half);
    return join(((first ^ 2) <= ' ') | (first == '\\'), ((second ^ 2) <= ' ') | (second == '\\'));
  }

  template <class Loop>
  [[gnu::target("avx2,bmi"), gnu::flatten]] static auto run(Loop loop) {
    return loop(Avx2Strides{});
  }

 private:
  [[gnu::target("avx2")]] static Half load(const char* at) {
    return reinterpret_cast<Half>(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(at)));
  }

  [[gnu::target("avx2")]] static Word join(HalfTruths first, HalfTruths second) {
    return static_cast<std::uint32_t>(_mm256_movemask_epi8(reinterpret_cast<__m256i>(first))) |
           static_cast<Word>(_mm256_movemask_epi8(reinterpret_cast<__m256i>(second))) << half;
  }
};
#endif

/// Returns `loop(strides)`, with the best that this processor has.
template <class Loop>
auto with_best_strides(Loop loop) {
#ifdef __x86_64__
  if (Avx2Strides::are_supported()) return Avx2Strides::run(loop);
#endif
  return loop(PlainStrides{});
}

}  // namespace tidemark::io::detail
