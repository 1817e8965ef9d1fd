#include "model/restarts.hpp"

#include "tidemark/pipeline.hpp"

namespace tidemark::model {

RunSummary run_to_the_end(RunOptions options, const std::function<void(Pipeline&)>& build,
                          std::uint64_t stop_every) {
  while (true) {
    Pipeline pipeline;
    build(pipeline);
    options.on_checkpoint = [&](const Checkpoint& checkpoint) {
      if (checkpoint.number % stop_every == 0) pipeline.stop();
    };
    RunSummary summary = pipeline.run(options);
    summary.read_earlier = 0;
    if (!summary.interrupted) return summary;
    options.threads = options.threads % 3 + 1;
  }
}

}  // namespace tidemark::model
