#pragma once

#include <chrono>

#include "tidemark/time.hpp"

namespace tidemark::io::detail {

[[nodiscard]] inline Timestamp system_time() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

}  // namespace tidemark::io::detail
