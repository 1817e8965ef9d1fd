#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "checks.hpp"
#include "origin.hpp"
#include "refuse.hpp"
#include "tidemark/sources/detail/glob.hpp"

namespace tidemark::jobs {
namespace {

namespace fs = std::filesystem;

struct Destination {
  std::string_view option;
  std::string path;

  fs::path file() const { return path == "-" ? "/dev/stdout" : path; }
};

std::vector<Destination> destinations_of(const JobSpec& job) {
  std::vector<Destination> all{{"output", job.sink.output}};
  if (job.sink.late_output) all.push_back({"late-output", *job.sink.late_output});
  if (job.sink.bad_output) all.push_back({"bad-output", *job.sink.bad_output});
  return all;
}

/// Empty if the path cannot be looked up.
fs::path resolved(const fs::path& path) {
  std::error_code error;
  return fs::weakly_canonical(fs::absolute(path, error), error);
}

/// Devices and pipes do not count, as writing to one destroys nothing. Nor does a path that cannot be looked
/// up: whoever opens it says why.
bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (fs::exists(a, error)) return fs::is_regular_file(a, error) && fs::equivalent(a, b, error);
  return !resolved(a).empty() && resolved(a) == resolved(b);
}

void require_path(std::string_view option, const std::string& path) {
  // What follows a scheme may hold a password.
  if (const std::size_t scheme = path.find("://"); scheme != std::string::npos) {
    refuse("--{}: `{}://…` is not a path; give a file, or - for a standard stream", option,
           path.substr(0, scheme));
  }
  if (path.empty()) refuse("--{} is empty; give a file, or - for a standard stream", option);
}

void check_topic(const Destination& output, const std::optional<KafkaUri>& input) {
  const KafkaUri uri = blaming(output.option, [&] { return parse_output_topic(output.path); });
  if (input && input->brokers == uri.brokers && std::ranges::count(input->topics, uri.topics.front()) > 0) {
    refuse("--{} {} is also an input, so the run would read its own output; write to another topic",
           output.option, output.path);
  }
}

std::vector<std::string> files_of(const std::string& input) {
  if (input == "-") return {"/dev/stdin"};
  if (!is_recording(input) || !fs::is_directory(input)) return io::detail::expand_glob(input);
  std::vector<std::string> segments;
  for (const fs::directory_entry& entry : fs::directory_iterator(input)) segments.push_back(entry.path());
  return segments;
}

std::vector<std::string> files_of(const std::vector<std::string>& inputs) {
  std::vector<std::string> all;
  for (const std::string& input : inputs) {
    if (is_kafka_uri(input)) continue;
    require_path("input", input);
    const std::vector<std::string> files = files_of(input);
    all.insert(all.end(), files.begin(), files.end());
  }
  return all;
}

void check_apart(const Destination& a, const Destination& b) {
  if (a.path == "-" && b.path == "-") {
    refuse("--{} and --{} both go to standard output; give one of them a file", a.option, b.option);
  }
  if (same_file(a.file(), b.file())) {
    refuse("--{} {} and --{} {} are one file; give each its own", a.option, a.path, b.option, b.path);
  }
}

void check_outside(const Destination& output, const std::string& state) {
  const fs::path file = resolved(output.file());
  const fs::path directory = (resolved(state) / "").parent_path();
  if (directory.empty() || std::ranges::mismatch(directory, file).in1 != directory.end()) return;
  refuse("--{} {} is inside --state {}, which holds nothing but checkpoints; keep them apart", output.option,
         output.path, state);
}

}  // namespace

void check_paths(const JobSpec& job, const Origin& origin) {
  const std::vector<std::string> inputs = files_of(job.source.inputs);
  std::vector<Destination> outputs;
  for (const Destination& output : destinations_of(job))
    is_kafka_uri(output.path) ? check_topic(output, origin.topics()) : outputs.push_back(output);
  if (job.source.record == "-") refuse("--record writes a directory, not a stream; give it a new path");
  if (job.source.record) outputs.push_back({"record", *job.source.record});
  if (job.run.summary) outputs.push_back({"summary", *job.run.summary});
  const std::optional<StateOptions>& state = job.run.engine.state;
  if (state && (state->directory == "-" || state->directory.find("://") != std::string::npos))
    refuse("--state is a directory on this machine; give its path");
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    require_path(output->option, output->path);
    if (state) check_outside(*output, state->directory);
    for (auto earlier = outputs.begin(); earlier != output; ++earlier) check_apart(*earlier, *output);
    for (const std::string& input : inputs) {
      if (same_file(input, output->file())) {
        refuse("--{} {} would overwrite the input {}; write to another file", output->option, output->path,
               input);
      }
    }
  }
}

}  // namespace tidemark::jobs
