#pragma once

#include <functional>

#include "graph/graph.hpp"
#include "tidemark/run_options.hpp"

// Each of these adds a task to the plan of a graph. The graph and the first argument must outlive the run.

namespace tidemark::detail {

void plan_trace(const Trace& trace, const Graph& graph, TaskPlan& plan);
void plan_sightings(const std::function<void(const Sighting&)>& on_record, const Graph& graph,
                    TaskPlan& plan);

}  // namespace tidemark::detail
