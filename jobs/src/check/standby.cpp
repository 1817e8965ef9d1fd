#include "tidemark/jobs/checks.hpp"

#include <unistd.h>

#include <cerrno>
#include <set>
#include <string>
#include <system_error>

#include "tidemark/io/detail/disk.hpp"
#include "tidemark/jobs/addresses.hpp"
#include "tidemark/jobs/drops.hpp"
#include "tidemark/sinks/detail/output.hpp"
#include "tidemark/sinks/detail/part_sink.hpp"
#include "tidemark/sinks/detail/reachability.hpp"
#include "tidemark/sinks/detail/table_checks.hpp"

namespace tidemark::jobs {
namespace {

std::set<std::string> places_written_by(const JobSpec& job) {
  std::set<std::string> places;
  const auto add = [&](const std::optional<std::string>& place) {
    if (place && is_named_place(place)) places.insert(*place);
  };
  for (const SinkSpec& sink : job.sinks) places.insert(sink.output);
  for (const StepSpec& step : job.steps) add(step.late_output);
  for (const SourceSpec& source : job.sources) {
    add(source.bad_output);
    // A recording's directory is made, but not those above it.
    if (source.record) places.insert(*source.record + (io::detail::is_absent(*source.record) ? "" : "/"));
  }
  add(job.run.summary);
  add(job.run.trace_html);
  return places;
}

/// A folder is made if it is missing, but the directory of a file is not.
void require_writable_place(const std::string& path) {
  using namespace io::detail;
  using sinks::detail::is_folder;
  using sinks::detail::is_output_stream;
  if (std::error_code ignored; !is_folder(path) && fs::is_directory(path, ignored))
    fail_to_write(path, EISDIR);
  if (!is_folder(path) && is_output_stream(path)) return;
  fs::path directory = is_folder(path) ? fs::absolute(path) : directory_of(follow_links(path));
  while (is_folder(path) && is_absent(directory)) directory = directory.parent_path();
  if (access(directory.c_str(), W_OK) != 0) fail_to_write(path);
}

}  // namespace

void check_standby(const JobSpec& job) {
  if (!job.run.engine.state || !job.run.engine.state->standby) return;
  std::set<std::string> clusters;
  for (const SourceSpec& source : job.sources) {
    for (const std::string& input : source.inputs) {
      if (is_kafka_uri(input)) clusters.insert(parse_kafka_uri(input).brokers);
    }
  }
  for (const std::string& place : places_written_by(job)) {
    if (is_kafka_uri(place)) {
      clusters.insert(parse_kafka_uri(place).brokers);
    } else if (const std::optional<std::string> file = sqlite_file(place)) {
      require_writable_place(*file);
    } else if (is_database_uri(place)) {
      sinks::detail::require_database_answers(place);
    } else if (is_file(place) && !is_in_store(place)) {
      require_writable_place(place);
    }
  }
  for (const std::string& brokers : clusters)
    sinks::detail::require_brokers_answer(job.kafka.connection_to(brokers));
}

}  // namespace tidemark::jobs
