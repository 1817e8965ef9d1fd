#pragma once

#include <memory>

#include "follow/log_group.hpp"
#include "tidemark/sources/detail/block_source.hpp"

namespace tidemark::sources::follow {

using detail::BlockSplit;

/// Reads a log's generations, the oldest that has anything first.
[[nodiscard]] std::unique_ptr<BlockSplit> log_split(LogGroup& group, FollowedLog& log, Context& context);

}  // namespace tidemark::sources::follow
