#include "tidemark/report/axis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string_view>

namespace tidemark::report {
namespace {

constexpr double most_intervals = 5;

struct Unit {
  double size;
  std::string_view name;
};

/// `units` are in rising order.
std::string in_units(double value, std::span<const Unit> units) {
  constexpr double rounds_up = 0.9995;
  Unit unit = units.front();
  for (const Unit& larger : units) {
    if (std::abs(value) >= larger.size * rounds_up) unit = larger;
  }
  const double count = value / unit.size;
  return std::abs(count) < 1000 * rounds_up ? fmt::format("{:.3g}{}", count, unit.name)
                                            : fmt::format("{:.0f}{}", count, unit.name);
}

std::vector<double> multiples_around(double low, double high, double step) {
  const double first = std::floor(low / step);
  std::vector<double> ticks(static_cast<std::size_t>(std::max(std::ceil(high / step) - first, 1.0)) + 1);
  for (std::size_t i = 0; i < ticks.size(); ++i) ticks[i] = (first + static_cast<double>(i)) * step;
  return ticks;
}

std::vector<double> round_numbers(double low, double high) {
  if (low == high) return low > 0 ? round_numbers(0, high) : round_numbers(low, std::max(-low, 1.0));
  const double least_step = (high - low) / most_intervals;
  const double power = std::pow(10, std::floor(std::log10(least_step)));
  const double ratio = least_step / power;
  constexpr std::array factors{1.0, 2.0, 5.0, 10.0};
  return multiples_around(low, high, power * *std::ranges::lower_bound(factors, std::min(ratio, 10.0)));
}

std::vector<double> round_durations(double low, double high) {
  constexpr auto steps =
      std::to_array<double>({10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21'600, 43'200, 86'400});
  const double least_step = (high - low) / most_intervals;
  if (least_step < steps.front() || least_step > steps.back()) return round_numbers(low, high);
  return multiples_around(low, high, *std::ranges::lower_bound(steps, least_step));
}

std::vector<double> powers_of_ten(double low, double high) {
  const double step = std::max(std::ceil(std::log10(high / low) / most_intervals), 1.0);
  std::vector<double> ticks = multiples_around(std::log10(low), std::log10(high), step);
  for (double& tick : ticks) tick = std::pow(10, tick);
  return ticks;
}

}  // namespace

std::string as_number(double number) {
  return in_units(number, std::to_array<Unit>({{1, ""}, {1e3, " k"}, {1e6, " M"}, {1e9, " G"}}));
}

std::string as_duration(double seconds) {
  constexpr auto units = std::to_array<Unit>(
      {{1e-9, " ns"}, {1e-6, " µs"}, {1e-3, " ms"}, {1, " s"}, {60, " min"}, {3600, " h"}, {86'400, " d"}});
  return seconds == 0 ? "0" : in_units(seconds, units);
}

std::string as_percent(double share) {
  const bool nearly_all = share > 0.99 && share < 1;
  const int digits = nearly_all ? 3 + static_cast<int>(-std::log10(100 - 100 * share)) : 3;
  return fmt::format("{:.{}g}%", 100 * share, digits);
}

Scale::Scale(const Axis& axis, std::vector<double> values)
    : logarithmic_(axis.logarithmic), ticks_(axis.ticks) {
  values.insert(values.end(), ticks_.begin(), ticks_.end());
  if (axis.from_zero) values.push_back(0);
  std::erase_if(values, [this](double value) { return !can_show(value); });
  if (values.empty()) values.push_back(1);
  const auto [low, high] = std::ranges::minmax(values);
  const auto linear = axis.is_duration ? round_durations : round_numbers;
  if (ticks_.empty()) ticks_ = logarithmic_ ? powers_of_ten(low, high) : linear(low, high);
  low_ = std::min(low, ticks_.front());
  high_ = std::max(high, ticks_.back());
}

bool Scale::can_show(double value) const { return std::isfinite(value) && (!logarithmic_ || value > 0); }

double Scale::place(double value) const {
  if (low_ == high_) return 0.5;
  return logarithmic_ ? std::log(value / low_) / std::log(high_ / low_) : (value - low_) / (high_ - low_);
}

}  // namespace tidemark::report
