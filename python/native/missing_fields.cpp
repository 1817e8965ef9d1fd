#include "missing_fields.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tidemark::python {
namespace {

bool has_union(const jobs::JobSpec& job) {
  const auto unites = [](const auto& part) { return part.from.size() > 1; };
  return std::ranges::any_of(job.steps, unites) || std::ranges::any_of(job.sinks, unites);
}

}  // namespace

MissingFieldJudge::MissingFieldJudge(const jobs::JobSpec& job, std::string whose)
    : whose_(std::move(whose)),
      is_sure_(!has_union(job) && !job.run.engine.state && !jobs::is_live(job)),
      notify_(job.run.engine.on_notice) {}

void MissingFieldJudge::operator()(const io::detail::SeenFields& census) const try {
  census.check();
} catch (const InvalidPipeline& error) {
  if (is_sure_) throw InvalidPipeline(fmt::format("{}: {}", whose_, error.what()));
  notify_(fmt::format("WARNING: {}: {}", whose_, error.what()));
}

}  // namespace tidemark::python
