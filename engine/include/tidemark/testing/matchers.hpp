#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <string>

#include "tidemark/testing/capture.hpp"

// GoogleTest matchers for `Captured` elements, named in its style. They combine with `AllOf`:
//
//     EXPECT_THAT(*panes, ElementsAre(AllOf(HasResult("a", 2), InWindow(0s, 10s), IsOnTime())));

namespace tidemark::testing {

/// Matches the value, with a matcher or an equal value.
template <class Matcher>
auto HasValue(const Matcher& value) {
  return ::testing::ResultOf("value", [](const auto& element) { return element.value; }, value);
}

/// Matches both parts of a `Keyed` value.
template <class KeyMatcher, class ValueMatcher>
auto HasResult(KeyMatcher key, ValueMatcher value) {
  return ::testing::AllOf(
      ::testing::ResultOf(
          "key", [](const auto& element) { return element.value.key; }, key),
      ::testing::ResultOf("result", [](const auto& element) { return element.value.value; }, value));
}

inline auto InWindow(const Window& window) {
  return ::testing::ResultOf(
      "window", [](const auto& element) { return to_string(element.stamp.window); }, to_string(window));
}

/// The bounds count from 1970.
inline auto InWindow(Duration start, Duration end) { return InWindow({Timestamp{start}, Timestamp{end}}); }

inline auto HasTime(Timestamp time) {
  return ::testing::ResultOf(
      "time in milliseconds",
      [](const auto& element) { return element.stamp.time.time_since_epoch().count(); },
      time.time_since_epoch().count());
}

inline auto HasTiming(Timing timing) {
  return ::testing::ResultOf(
      "timing", [](const auto& element) { return std::string{to_string(element.stamp.pane.timing)}; },
      std::string{to_string(timing)});
}

inline auto IsEarly() { return HasTiming(Timing::early); }
inline auto IsOnTime() { return HasTiming(Timing::on_time); }
inline auto IsLate() { return HasTiming(Timing::late); }

inline auto HasPaneIndex(std::int64_t index) {
  return ::testing::ResultOf(
      "pane index", [](const auto& element) { return element.stamp.pane.index; }, index);
}

inline auto IsLastPane() {
  return ::testing::ResultOf(
      "last-pane flag", [](const auto& element) { return element.stamp.pane.last; }, true);
}

inline auto IsRetraction() {
  return ::testing::ResultOf(
      "retraction flag", [](const auto& element) { return element.stamp.retraction; }, true);
}

inline auto AtStep(std::uint64_t step) {
  return ::testing::ResultOf("step", [](const auto& element) { return element.step; }, step);
}

}  // namespace tidemark::testing
