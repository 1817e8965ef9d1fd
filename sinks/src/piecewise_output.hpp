#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tidemark/io/detail/schemes.hpp"
#include "tidemark/sinks/detail/line_output.hpp"

namespace tidemark::io::detail {

/// Regular files that grow checkpoint by checkpoint, or roll, or both.
[[nodiscard]] std::unique_ptr<LineOutput> piecewise_output(const std::string& path,
                                                           const WriteOptions& options,
                                                           const std::optional<Recovery>& recovery,
                                                           bool is_live, Access access = Access::write);

[[nodiscard]] inline bool rolls(const WriteOptions& options) {
  return options.roll.size || options.roll.every;
}

}  // namespace tidemark::io::detail
