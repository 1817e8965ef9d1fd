#include <memory>

#include "common/job_arguments.hpp"
#include "common/verb.hpp"
#include "tidemark/driver/log.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/jobs/parse.hpp"

namespace tidemark::cli {
namespace {

constexpr std::string_view graph_examples = R"(It takes a job file or the flags of `run`, and runs nothing.

Examples:
  tidemark graph job.yaml
  tidemark graph job.yaml --as graphviz | dot -Tsvg >job.svg)";

using Draw = std::string (*)(const Outline&);

struct GraphRequest {
  JobArguments arguments;
  Draw draw = to_mermaid;
};

Draw parse_language(std::string_view text) {
  return jobs::parse_choice<Draw>(text, {{"mermaid", to_mermaid}, {"graphviz", to_graphviz}});
}

}  // namespace

Verb graph_verb() {
  const auto request = std::make_shared<GraphRequest>();
  Verb verb{.name = "graph",
            .summary = "Draw a job's steps, with their windows and how they are fused",
            .examples = graph_examples,
            .groups = {{"Drawing",
                        {{"as", "LANGUAGE", "`mermaid` (the default) or `graphviz`.",
                          jobs::store(request->draw, parse_language)}}}},
            .run = [request] {
              driver::print(request->draw(jobs::outline_of(request->arguments.job())));
              return ExitStatus::done;
            }};
  request->arguments.declare_in(verb);
  return verb;
}

}  // namespace tidemark::cli
