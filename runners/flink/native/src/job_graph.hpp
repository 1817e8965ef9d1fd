#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "sink_adapters.hpp"
#include "source_adapters.hpp"
#include "tidemark/detail/fragment.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/pipeline.hpp"

namespace tidemark::flink {

/// A job's pipeline, with adapters for its sources and sinks, cut into fragments. The program and every
/// subtask make the same one, and so agree on how all is numbered.
class JobGraph {
 public:
  struct Destination {
    std::string name;
    SinkAdapter* adapter;
  };

  /// A fragment. Its outputs are numbered through `feeds`, and then on through `destinations`.
  struct Part {
    std::string name;
    SourceAdapter* adapter = nullptr;  ///< Null for a stage.
    std::size_t source = 0;            ///< Which of the job's sources the adapter stands for.
    std::vector<std::size_t> feeds;
    std::vector<Destination> destinations;
    std::vector<std::string> counters;
  };

  /// Throws as `jobs::build` does.
  explicit JobGraph(jobs::JobSpec job);

  [[nodiscard]] detail::Graph& graph() const { return *graph_; }
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }

 private:
  Pipeline pipeline_;
  detail::Graph* graph_ = nullptr;
  std::vector<Part> parts_;
};

}  // namespace tidemark::flink
