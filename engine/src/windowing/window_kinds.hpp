#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "tidemark/windows.hpp"
#include "time/arithmetic.hpp"

namespace tidemark::detail {

/// Windows of one size that start every period. Fixed windows are those whose size is their period.
class SlidingWindows final : public WindowFunction {
 public:
  SlidingWindows(Duration size, Duration period, Duration offset)
      : size_(size), period_(period), offset_(offset) {}

  void assign(Timestamp time, std::vector<Window>& windows) const override;
  [[nodiscard]] std::string describe() const override;

  [[nodiscard]] std::optional<Timestamp> latest_end(Timestamp time) const override {
    return floor_to(time, period_, offset_) + size_;
  }

  [[nodiscard]] bool overlap() const { return size_ > period_; }

  [[nodiscard]] std::size_t most_per_element() const {
    return static_cast<std::size_t>((size_ + period_ - tick) / period_);
  }

  /// The earliest window that ends after `time`.
  [[nodiscard]] Window first_ending_after(Timestamp time) const {
    const Timestamp start = ceil_to(time - size_ + tick, period_, offset_);
    return {start, start + size_};
  }

  [[nodiscard]] Window next(const Window& window) const {
    return {window.start + period_, window.end + period_};
  }

  /// The span around `time` in which no window starts or ends, so that all its times are in the same windows.
  [[nodiscard]] Window slice_of(Timestamp time) const {
    const auto [earlier, later] =
        std::minmax({floor_to(time, period_, offset_), floor_to(time, period_, offset_ + size_)});
    return {later, earlier + period_};
  }

 private:
  Duration size_;
  Duration period_;
  Duration offset_;
};

/// Some functions give an element that is inside a key's window only that window, lengthened if need be to
/// some way past the element. Returns that distance, or nothing for any other function.
[[nodiscard]] std::optional<Duration> reach_of(const WindowFunction& function);

/// The window function of sessions whose bounds a typed step has already put on each element.
[[nodiscard]] Windows element_sessions();

/// Calls `assign`, and throws `Error` for windows that a function must not give.
void assign_checked(const WindowFunction& function, Timestamp time, std::vector<Window>& windows);

}  // namespace tidemark::detail
