#pragma once

#include <functional>
#include <string>
#include <vector>

namespace tidemark::report {

// Numbers for people, to three digits.
[[nodiscard]] std::string as_number(double number);     ///< `950`, `12.5 k`, `3 M`.
[[nodiscard]] std::string as_duration(double seconds);  ///< `40 µs`, `1.25 ms`, `3 s`, `20 min`, `1.5 h`.
[[nodiscard]] std::string as_percent(double share);     ///< `5%` for 0.05. Only 1 gives `100%`.

struct Axis {
  std::string title;
  std::function<std::string(double)> label = as_number;
  bool logarithmic = false;   ///< Points that are not above zero are then left out.
  bool from_zero = true;      ///< If it is not logarithmic.
  std::vector<double> ticks;  ///< By default round numbers. It reaches from the first to the last at least.
  bool is_duration = false;   ///< Its values are seconds, so whole minutes and hours are round too.
};

/// An axis that has been fitted to its values.
class Scale {
 public:
  Scale(const Axis& axis, std::vector<double> values);

  [[nodiscard]] bool can_show(double value) const;

  /// Where a value lies on the axis, from 0 at the low end to 1 at the high end.
  [[nodiscard]] double place(double value) const;

  [[nodiscard]] const std::vector<double>& ticks() const { return ticks_; }

 private:
  bool logarithmic_;
  std::vector<double> ticks_;
  double low_ = 0;
  double high_ = 1;
};

}  // namespace tidemark::report
