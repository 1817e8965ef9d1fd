#pragma once

#include <string>
#include <string_view>

#include "tidemark/jobs/parse.hpp"
#include "tidemark/sources/clicks.hpp"

// The spellings of the click generator's options, for the verbs that use it.

namespace tidemark::cli {

/// A mean such as `20m`, or a range such as `1s..10m`.
[[nodiscard]] inline clicks::Delay parse_delay(std::string_view text) {
  const std::size_t dots = text.find("..");
  if (dots == std::string_view::npos) return clicks::ExponentialDelay{jobs::parse_duration(text)};
  return clicks::UniformDelay{jobs::parse_duration(text.substr(0, dots)),
                              jobs::parse_duration(text.substr(dots + 2))};
}

[[nodiscard]] inline std::int64_t parse_users(std::string_view text) {
  return jobs::parse_integer(text, 1, clicks::max_users);
}

}  // namespace tidemark::cli
