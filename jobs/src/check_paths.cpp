#include <filesystem>
#include <string>
#include <vector>

#include "checks.hpp"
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
  if (job.run.summary) all.push_back({"summary", *job.run.summary});
  return all;
}

/// Devices and pipes do not count, as writing to one destroys nothing. Nor does a path that cannot be looked
/// up: whoever opens it says why.
bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (fs::exists(a, error)) return fs::is_regular_file(a, error) && fs::equivalent(a, b, error);
  const auto resolved = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path, error), error);
  };
  return !resolved(a).empty() && resolved(a) == resolved(b);
}

void require_path(std::string_view option, const std::string& path) {
  if (path.empty() || path.find("://") != std::string::npos) {
    refuse("--{}: `{}` is not a path; give a file, or - for a standard stream", option, path);
  }
}

void check_apart(const Destination& a, const Destination& b) {
  if (a.path == "-" && b.path == "-") {
    refuse("--{} and --{} both go to standard output; give one of them a file", a.option, b.option);
  }
  if (same_file(a.file(), b.file())) {
    refuse("--{} {} and --{} {} are one file; give each its own", a.option, a.path, b.option, b.path);
  }
}

}  // namespace

void check_paths(const JobSpec& job) {
  std::vector<std::string> inputs;
  for (const std::string& input : job.source.inputs) {
    require_path("input", input);
    const auto files = input == "-" ? std::vector<std::string>{"/dev/stdin"} : io::detail::expand_glob(input);
    inputs.insert(inputs.end(), files.begin(), files.end());
  }
  const std::vector<Destination> outputs = destinations_of(job);
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    require_path(output->option, output->path);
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
