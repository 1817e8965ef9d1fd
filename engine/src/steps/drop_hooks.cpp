#include "tidemark/detail/drop_hooks.hpp"

#include <utility>

#include "runtime/graph.hpp"

namespace tidemark::detail {
namespace {

Node& node_behind(Port port) { return *port.graph->nodes()[port.graph->stream(port.stream).wire.node]; }

}  // namespace

void complete_late(Port stage, Port source, LateCompleter complete) {
  dynamic_cast<Stage&>(node_behind(stage)).late_completers[node_behind(source).index] = std::move(complete);
}

void count_rejects_as_bad(Port output) { node_behind(output).rejects = true; }

void unlist_sink(Port input, const std::string& name) {
  for (const auto& node : input.graph->nodes()) {
    if (node->name == name) node->is_unlisted = true;
  }
}

}  // namespace tidemark::detail
