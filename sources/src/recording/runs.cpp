#include "recording/runs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>

#include "tidemark/error.hpp"

namespace tidemark::sources::recording {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prefix = "run-";
constexpr std::size_t job_size = 8;

std::string run_name(const Run& run) { return fmt::format("{}{:06}-{}", prefix, run.number, run.job); }

std::optional<Run> run_at(const fs::path& path) {
  const std::string name = path.filename();
  if (name.size() < prefix.size() + job_size) return std::nullopt;
  Run run{.job = name.substr(name.size() - job_size), .path = path};
  std::from_chars(name.data() + prefix.size(), name.data() + name.size(), run.number);
  return name == run_name(run) ? std::optional{run} : std::nullopt;
}

bool was_written_since(const Run& run, Timestamp time) {
  return std::ranges::any_of(fs::directory_iterator(run.path), [&](const fs::directory_entry& file) {
    return std::chrono::floor<Duration>(std::chrono::file_clock::to_sys(file.last_write_time())) >= time;
  });
}

}  // namespace

std::vector<Run> runs_in(const std::string& directory) {
  std::vector<Run> runs;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, ignored)) {
    if (auto run = run_at(entry.path()); run && entry.is_directory(ignored)) runs.push_back(*std::move(run));
  }
  std::ranges::sort(runs, {}, &Run::number);
  return runs;
}

Run next_run(const std::string& directory, const std::string& job_id) {
  const std::vector<Run> runs = runs_in(directory);
  Run run{.number = runs.empty() ? 1 : runs.back().number + 1, .job = job_id.substr(0, job_size)};
  run.path = fs::path(directory) / run_name(run);
  return run;
}

void drop_earlier_runs(const std::string& directory, const Run& current, Timestamp time) {
  for (const Run& run : runs_in(directory)) {
    if (run.job != current.job || run.number >= current.number) continue;
    try {
      if (!was_written_since(run, time)) fs::remove_all(run.path);
    } catch (const fs::filesystem_error& error) {
      throw Error(fmt::format("cannot delete the old recording {}: {}", run.path, error.code().message()));
    }
  }
}

}  // namespace tidemark::sources::recording
