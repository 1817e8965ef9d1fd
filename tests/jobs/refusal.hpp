#pragma once

#include <string>

#include "tidemark/error.hpp"

namespace tidemark::testing {

/// The message of the `Expected` that `action` throws, or a note that it threw none.
template <class Expected = InvalidPipeline, class Action>
std::string refusal(Action action) {
  try {
    static_cast<void>(action());
  } catch (const Expected& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace tidemark::testing
