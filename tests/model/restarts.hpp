#pragma once

#include <cstdint>
#include <functional>

#include "tidemark/run_options.hpp"

namespace tidemark {
class Pipeline;
}

namespace tidemark::model {

/// Builds a pipeline and runs it. With state it stops at every checkpoint whose number is a multiple of
/// `stop_every`, and goes on with a pipeline built anew, on another number of threads, until the input ends.
RunSummary run_to_the_end(RunOptions options, const std::function<void(Pipeline&)>& build,
                          std::uint64_t stop_every = 3);

}  // namespace tidemark::model
