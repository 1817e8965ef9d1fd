#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

namespace tidemark::python::beam {

/// The combiners that the engine computes itself, for as long as that gives Python's result. The value of an
/// element that is only counted says for how many others it stands too.
enum class Arithmetic : std::uint8_t { sum, count, mean, min, max };

/// Returns false, and changes nothing, where only Python knows the result: for a sum beyond 64 bits, and for
/// the order of a NaN.
template <class Number>
bool accumulate(Arithmetic arithmetic, Number& into, Number number) {
  if (arithmetic == Arithmetic::min || arithmetic == Arithmetic::max) {
    if (std::isnan(into) || std::isnan(number)) return false;
    into = arithmetic == Arithmetic::min ? std::min(into, number) : std::max(into, number);
  } else if constexpr (std::is_integral_v<Number>) {
    Number sum = 0;
    if (__builtin_add_overflow(into, number, &sum)) return false;
    into = sum;
  } else {
    into += number;
  }
  return true;
}

}  // namespace tidemark::python::beam
