#include "tidemark/combiners.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <limits>

#include "tidemark/batch_combiner.hpp"

namespace tidemark {
namespace {

/// Rounds to ten significant bits. It takes no logarithm, so every machine agrees.
double rounded(double number) {
  constexpr std::uint64_t unit = 1ULL << (std::numeric_limits<double>::digits - 10U);
  const auto bits = std::bit_cast<std::uint64_t>(number + 0.0);
  const auto nearest = std::bit_cast<double>((bits + unit / 2) / unit * unit);
  return std::isinf(nearest) ? std::bit_cast<double>(bits / unit * unit) : nearest;
}

void add_count(std::int64_t& total, std::int64_t count) {
  if (__builtin_add_overflow(total, count, &total))
    throw Error("the counts of a quantile overflow a 64-bit integer; if they were stored, they are damaged");
}

}  // namespace

void detail::throw_sum_overflow() {
  throw Error("the sum overflows a 64-bit integer; sum the values as floating-point numbers instead");
}

void detail::check_extracted(std::size_t results, std::size_t partials) {
  if (results != partials)
    throw Error(fmt::format("extract() gave {} results for {} panes; give one for each", results, partials));
}

void QuantileSketch::add(double number, std::int64_t count) {
  if (std::isnan(number)) return;
  const auto bucket = counts.try_emplace(rounded(number)).first;
  add_count(bucket->second, count);
  if (bucket->second == 0) counts.erase(bucket);
}

void QuantileSketch::merge(const QuantileSketch& other) {
  for (const auto& [number, count] : other.counts) add(number, count);
}

double QuantileSketch::quantile(double fraction) const {
  std::int64_t total = 0;
  for (const auto& [number, count] : counts) add_count(total, count);
  std::int64_t seen = 0;
  for (const auto& [number, count] : counts) {
    seen += count;
    if (static_cast<double>(seen) / static_cast<double>(total) >= fraction) return number;
  }
  return std::numeric_limits<double>::quiet_NaN();
}

void QuantileSketch::check_fraction(double fraction) {
  if (std::isnan(fraction) || fraction < 0 || fraction > 1) {
    throw InvalidPipeline(
        fmt::format("there is no quantile {}; give a fraction from 0 to 1, such as 0.99", fraction));
  }
}

}  // namespace tidemark
