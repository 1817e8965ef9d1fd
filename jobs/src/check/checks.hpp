#pragma once

#include "tidemark/jobs/diagnostics.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/outline.hpp"

// These find options that lack or contradict each other, and warn of those that are valid but unlikely to do
// what was meant.

namespace tidemark::jobs {

class ResolvedSource;

void check_source(const JobSpec& job, const ResolvedSource& resolved, const Diagnostics& diagnostics);

/// What a step's options must suit.
struct StepInput {
  bool timed;
  bool has_clock;
  bool has_results;
};

void check_step(const StepSpec& step, const StepInput& input, const Diagnostics& diagnostics);

void check_sink(const JobSpec& job, const SinkSpec& sink, const Diagnostics& diagnostics);

/// `has_messages` says whether any source reads Kafka's.
void check_run(const JobSpec& job, bool has_messages, const Diagnostics& diagnostics);

/// A source that goes on from a group's offsets needs checkpoints for any state. `outline` is the job's.
void check_starts(const JobSpec& job, const Outline& outline, Mistakes& mistakes);

/// No output may also be an input or another output, under whatever name.
void check_paths(const JobSpec& job, Mistakes& mistakes);

}  // namespace tidemark::jobs
