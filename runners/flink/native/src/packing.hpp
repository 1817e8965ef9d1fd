#pragma once

#include "tidemark/detail/fragment.hpp"

namespace tidemark::flink {

/// How to pack what a job's stages take: rows, or the two sides of a join. Throws `Error` for any other type.
[[nodiscard]] detail::Packing packing_for(const detail::Column& column);

}  // namespace tidemark::flink
