#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <string_view>
#include <utility>

#include "tidemark/error.hpp"

namespace tidemark::jobs {

/// Throws the `InvalidPipeline` with this message.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw InvalidPipeline(fmt::format(message, std::forward<Args>(args)...));
}

/// Throws the `InvalidPipeline` that points at byte `offset` of a trigger or an expression.
[[noreturn]] void refuse_at(std::string_view text, std::size_t offset, std::string_view problem);

/// Returns `make()`, and puts an option's name before its refusal.
template <class Make>
auto blaming(std::string_view option, Make make) {
  try {
    return make();
  } catch (const InvalidPipeline& error) {
    refuse("--{}: {}", option, error.what());
  }
}

}  // namespace tidemark::jobs
