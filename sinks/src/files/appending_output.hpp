#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tidemark/io/detail/deadline.hpp"
#include "tidemark/io/detail/schemes.hpp"
#include "tidemark/sinks/detail/line_output.hpp"

namespace tidemark::sinks {

using detail::LineOutput;
using io::detail::Access;
using io::detail::Clock;

/// Regular files that grow checkpoint by checkpoint, or roll, or both.
[[nodiscard]] std::unique_ptr<LineOutput> appending_output(const std::string& path,
                                                           const WriteOptions& options,
                                                           const std::optional<Recovery>& recovery,
                                                           bool is_live, const Clock& clock,
                                                           Access access = Access::write);

[[nodiscard]] inline bool rolls(const WriteOptions& options) {
  return options.roll.size || options.roll.every;
}

}  // namespace tidemark::sinks
