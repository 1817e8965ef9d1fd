#pragma once

#include <optional>
#include <string>

#include "tidemark/jobs/option.hpp"
#include "tidemark/windows.hpp"

namespace tidemark::jobs {

/// How a step windows its input, as users spell it.
struct WindowingSpec {
  std::optional<std::string> window;  ///< The text that `parse_windows` takes.
  Duration offset{};
  Firing firing;

  [[nodiscard]] bool is_windowed() const { return window && *window != "global"; }
};

/// `window`, `window-offset`, `timestamp`, `lateness`, `trigger`, `mode`, `on-time` and `closing`.
[[nodiscard]] Options options(WindowingSpec& spec);

/// The windows of `spec`, global if it names none, with calendars in `zone`. Throws `InvalidPipeline`.
[[nodiscard]] Windows make_windows(const WindowingSpec& spec, const std::string& zone = "UTC");

}  // namespace tidemark::jobs
