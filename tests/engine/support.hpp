#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <string_view>

#include "tidemark/error.hpp"

namespace tidemark::engine_test {

/// Whether `action` throws an `E` whose message has `words` in it.
template <class E = InvalidPipeline>
::testing::AssertionResult refuses(std::string_view words, const std::function<void()>& action) {
  try {
    action();
  } catch (const E& error) {
    if (std::string_view{error.what()}.find(words) != std::string_view::npos)
      return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "the message is: " << error.what();
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace tidemark::engine_test
