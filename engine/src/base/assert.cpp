#include "tidemark/detail/assert.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

namespace tidemark::detail {

void assertion_failed(const char* condition, const char* file, int line) noexcept {
  fmt::print(stderr, "{}:{}: Tidemark has a bug: `{}` does not hold\n", file, line, condition);
  std::abort();
}

}  // namespace tidemark::detail
