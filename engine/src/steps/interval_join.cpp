#include "tidemark/detail/interval_join.hpp"

#include <fmt/core.h>

namespace tidemark::detail {

void check_interval(const Within& within) {
  if (within.from > within.to || within.from < -max_duration || within.to > max_duration) {
    throw InvalidPipeline(
        fmt::format("a join within {} to {} can match nothing; give the lower bound first, and keep both "
                    "under 292,000 years",
                    to_string(within.from), to_string(within.to)));
  }
}

}  // namespace tidemark::detail
