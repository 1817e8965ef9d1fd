#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tidemark/error.hpp"

namespace tidemark::jobs {

/// Throws the `InvalidPipeline` with this message.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw InvalidPipeline(fmt::format(message, std::forward<Args>(args)...));
}

/// The items with commas between them, as in `a, b`.
[[nodiscard]] std::string listed(const std::vector<std::string>& items);

/// Throws the `InvalidPipeline` that points at byte `offset` of a trigger or an expression.
[[noreturn]] void refuse_at(std::string_view text, std::size_t offset, std::string_view problem);

/// A refusal that knows which option is at fault.
class WrongOption : public InvalidPipeline {
 public:
  WrongOption(std::string_view name, const std::string& message) : InvalidPipeline(message), option(name) {}

  std::string_view option;  ///< It must view a string literal.
};

/// Returns `make()`, and makes a `WrongOption` of its refusal.
template <class Make>
auto for_option(std::string_view option, Make make) {
  try {
    return make();
  } catch (const InvalidPipeline& error) {
    throw WrongOption(option, error.what());
  }
}

}  // namespace tidemark::jobs
