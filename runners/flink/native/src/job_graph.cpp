#include "job_graph.hpp"

#include <algorithm>
#include <map>

#include "tidemark/jobs/hooks.hpp"
#include "tidemark/jobs/resolved_source.hpp"

namespace tidemark::flink {

JobGraph::JobGraph(jobs::JobSpec job) {
  // It is Java's client that connects, and that judges the properties.
  job.kafka = {};

  std::map<const SourceBase*, std::size_t> sources;
  jobs::Hooks hooks;
  hooks.source = [&](const std::string& name, const std::vector<Field>& fields, const auto&, const auto&) {
    const auto spec = std::ranges::find(job.sources, name, &jobs::SourceSpec::name);
    auto adapter = make_source_adapter({job, *spec, job.run.engine.on_notice}, fields);
    sources[adapter.get()] = spec - job.sources.begin();
    return adapter;
  };
  hooks.read = [&](const std::string&, const Input<Row>& records) { graph_ = records.port().graph; };
  hooks.output = make_sink_adapter;
  jobs::build(job, pipeline_, hooks);

  for (const detail::FragmentOutline& outline : detail::fragments_of(*graph_)) {
    Part& part = parts_.emplace_back(Part{.name = outline.name,
                                          .adapter = dynamic_cast<SourceAdapter*>(outline.source),
                                          .source = sources[outline.source],
                                          .feeds = outline.feeds,
                                          .counters = outline.counters});
    for (const auto& [name, sink] : outline.sinks) {
      auto* adapter = dynamic_cast<SinkAdapter*>(sink);
      if (adapter != nullptr && adapter->address() != null_device)
        part.destinations.push_back({name, adapter});
    }
  }
}

}  // namespace tidemark::flink
