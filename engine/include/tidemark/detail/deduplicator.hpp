#pragma once

#include <memory>

#include "tidemark/detail/cell.hpp"

namespace tidemark::detail {

/// Throws `InvalidPipeline` if `within` is negative.
[[nodiscard]] std::unique_ptr<Handler> make_deduplicator(Duration within);

}  // namespace tidemark::detail
