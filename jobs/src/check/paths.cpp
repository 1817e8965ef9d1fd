#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <filesystem>
#include <locale>
#include <span>
#include <string>
#include <vector>

#include "check/checks.hpp"
#include "errors/refuse.hpp"
#include "tidemark/io/detail/glob.hpp"
#include "tidemark/jobs/addresses.hpp"
#include "tidemark/jobs/checks.hpp"
#include "tidemark/jobs/drops.hpp"
#include "tidemark/jobs/resolved_source.hpp"
#include "tidemark/sinks/detail/part_sink.hpp"
#include "tidemark/sinks/detail/table_checks.hpp"

// Refuses a job that would write over what it reads, or write two outputs to one place. Links, globs and
// folders can give one file many names, so paths are compared by what they lead to.

namespace tidemark::jobs {
namespace {

namespace fs = std::filesystem;

/// An input or an output, and the option that names it.
struct Address {
  Diagnostics diagnostics;
  std::string path;
  bool is_database = false;          ///< Several outputs may share it.
  bool may_be_rotated_away = false;  ///< Only the source, which has the state, can tell that from a mistake.

  fs::path file() const { return path == "-" ? "/dev/stdout" : path; }
  std::string described() const { return diagnostics.name() + ' ' + path; }
};

std::vector<Address> inputs_of(const JobSpec& job, Mistakes& mistakes) {
  std::vector<Address> all;
  const auto add = [&](const std::vector<std::string>& inputs, const Diagnostics& diagnostics) {
    for (std::size_t i = 0; i < inputs.size(); ++i) all.push_back({diagnostics.at("input", i), inputs[i]});
  };
  std::error_code ignored;
  const bool may_resume = job.run.engine.state && fs::exists(job.run.engine.state->directory, ignored);
  for (const SourceSpec& source : job.sources) {
    add(source.inputs, diagnostics_for(source, mistakes));
    for (Address& input : std::span(all).last(source.inputs.size()))
      input.may_be_rotated_away = source.incremental || may_resume;
  }
  for (const StepSpec& step : job.steps) {
    for (std::size_t i = 0; i < step.lookups.size(); ++i)
      add(step.lookups[i].inputs, diagnostics_for(step, mistakes).at("lookup", i));
  }
  if (job.file && fs::is_regular_file(job.file->path)) all.push_back({{mistakes, "run"}, job.file->path});
  return all;
}

/// The job's outputs that may also be topics or databases.
std::vector<Address> outputs_of(const JobSpec& job, Mistakes& mistakes) {
  std::vector<Address> all;
  for (const SinkSpec& sink : job.sinks) {
    const Diagnostics diagnostics = diagnostics_for(sink, mistakes);
    if (diagnostics.was_read()) all.push_back({diagnostics.at("output"), sink.output});
  }
  for (const StepSpec& step : job.steps) {
    if (step.late_output && is_named_place(step.late_output))
      all.push_back({diagnostics_for(step, mistakes).at("late-output"), *step.late_output});
  }
  for (const SourceSpec& source : job.sources) {
    if (source.bad_output && is_named_place(source.bad_output))
      all.push_back({diagnostics_for(source, mistakes).at("bad-output"), *source.bad_output});
  }
  return all;
}

/// The path with its links resolved, or empty if it cannot be looked up.
fs::path real_path(const fs::path& path) {
  std::error_code error;
  return fs::weakly_canonical(fs::absolute(path, error), error);
}

/// Devices and pipes do not count, as writing to one destroys nothing. Nor does a path that cannot be looked
/// up: whoever opens it says why.
bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (fs::exists(a, error)) return fs::is_regular_file(a, error) && fs::equivalent(a, b, error);
  return !real_path(a).empty() && real_path(a) == real_path(b);
}

/// Whether `path` is the directory, or is in it at any depth.
bool is_within(const fs::path& directory, const fs::path& path) {
  const fs::path start = (real_path(directory) / "").parent_path();
  return !start.empty() && std::ranges::mismatch(start, real_path(path)).in1 == start.end();
}

void require_path(const std::string& path) {
  // What follows a scheme may hold a password.
  if (const std::size_t scheme = path.find("://"); scheme != std::string::npos)
    refuse("`{}://…` is not a path; give a file, or - for a standard stream", path.substr(0, scheme));
  if (path.empty()) refuse("it is empty; give a file, or - for a standard stream");
}

std::vector<std::string> files_of(const std::string& input) {
  if (input == "-") return {"/dev/stdin"};
  if (!is_recording(input) || !fs::is_directory(input)) return io::detail::expand_glob(input);
  std::vector<std::string> segments;
  for (const fs::directory_entry& entry : fs::directory_iterator(input)) segments.push_back(entry.path());
  return segments;
}

/// All that a job reads.
class Inputs {
 public:
  explicit Inputs(const std::vector<Address>& inputs) {
    for (const Address& input : inputs)
      input.diagnostics.attempt([&] { add(input.path, input.may_be_rotated_away); });
  }

  void check_topic(const std::string& output) const {
    const KafkaUri uri = parse_output_topic(output);
    for (const KafkaUri& input : topics_) {
      if (input.brokers == uri.brokers && std::ranges::count(input.topics, uri.topics.front()) > 0)
        refuse("{} is also an input, so the run would read its own output; write to another topic", output);
    }
  }

  void check_object(const std::string& output) const {
    if (std::ranges::count(objects_, output) > 0)
      refuse("{} would overwrite an input; write to another object", output);
  }

  void check_file(const Address& output) const {
    const auto input =
        std::ranges::find_if(files_, [&](const auto& file) { return same_file(file, output.file()); });
    if (input != files_.end())
      refuse("{} would overwrite the input {}; write to another file", output.path, *input);
  }

 private:
  void add(const std::string& input, bool may_be_absent) {
    if (is_kafka_uri(input)) return topics_.push_back(parse_kafka_uri(input));
    if (is_in_store(input)) return objects_.push_back(input);
    require_path(input);
    if (input == "-" && std::exchange(reads_standard_input_, true))
      refuse("standard input can be read only once; give a file");
    try {
      const std::vector<std::string> files = files_of(input);
      files_.insert(files_.end(), files.begin(), files.end());
    } catch (const InvalidPipeline&) {
      if (!may_be_absent) throw;
      files_.push_back(input);
    }
  }

  std::vector<KafkaUri> topics_;
  std::vector<std::string> files_;
  std::vector<std::string> objects_;  ///< They may be globs.
  bool reads_standard_input_ = false;
};

/// Whether one output is a folder that has the other, or both are one object.
bool holds(const std::string& outer, const std::string& inner) {
  const bool is_folder = sinks::detail::is_folder(outer);
  if (is_in_store(outer) || is_in_store(inner)) return is_folder ? inner.starts_with(outer) : inner == outer;
  return is_folder && inner != "-" && is_within(outer, inner);
}

void check_apart(const Address& a, const Address& b) {
  if (a.path == "-" && b.path == "-") {
    b.diagnostics.add(fmt::format("{} and {} both go to standard output; give one of them a file",
                                  a.diagnostics.name(), b.diagnostics.name()));
  } else if (!(a.is_database && b.is_database) && same_file(a.file(), b.file())) {
    b.diagnostics.add(fmt::format("{} and {} are one file; give each its own", a.described(), b.described()));
  } else if (holds(a.path, b.path) || holds(b.path, a.path)) {
    b.diagnostics.add(
        fmt::format("{} and {} overlap; give each a place of its own", a.described(), b.described()));
  }
}

bool share_table(const SinkSpec& a, const SinkSpec& b) {
  if (!a.table.name || !b.table.name || !is_table(a.output)) return false;
  const auto file = sqlite_file(a.output);
  const auto other = sqlite_file(b.output);
  if (!file || !other) return a.output == b.output && a.table.name == b.table.name;
  return same_file(*file, *other) && boost::iequals(*a.table.name, *b.table.name, std::locale::classic());
}

void check_replacing(const JobSpec& job, Mistakes& mistakes) {
  for (auto sink = job.sinks.begin(); sink != job.sinks.end(); ++sink) {
    const auto clash = std::find_if(job.sinks.begin(), sink, [&](const SinkSpec& earlier) {
      return share_table(earlier, *sink) &&
             (earlier.table.write == WriteMode::replace || sink->table.write == WriteMode::replace);
    });
    if (clash == sink) continue;
    diagnostics_for(*sink, mistakes)
        .at("table")
        .add(fmt::format("the sink {} has this table too, and replacing it would delete the other's rows; "
                         "give each its own, or write both with one sink, as in from: [a, b]",
                         clash->name));
  }
}

void check_outside(const Address& output, const std::string& state) {
  if (sinks::detail::is_folder(output.path) && is_within(output.path, state))
    refuse("--state {} is inside {}, whose readers would take it for output; keep them apart", state,
           output.path);
  if (!is_within(state, output.file())) return;
  refuse("{} is inside --state {}, which holds only what the job itself puts there; keep them apart",
         output.path, state);
}

/// Whether the parts of a glob would match a file's, were it there. An empty part of the file is any name.
bool would_match(std::span<const fs::path> glob, std::span<const fs::path> file) {
  std::vector<std::string> names(file.begin(), file.end());
  std::ranges::replace(names, std::string(), std::string(io::detail::any_name));
  return io::detail::match_glob(std::vector<std::string>(glob.begin(), glob.end()), names) !=
         io::detail::GlobMatch::none;
}

/// Whether following `input` would take up a file that is written later, at `below` in `path`.
bool would_follow(const fs::path& input, const fs::path& path, const std::vector<fs::path>& below = {}) {
  const auto wild = std::ranges::find_if(
      input, [](const fs::path& part) { return part.native().find_first_of("*?[") != std::string::npos; });
  if (std::error_code ignored; wild == input.end() || fs::exists(input, ignored)) return false;
  fs::path start;
  for (auto part = input.begin(); part != wild; ++part) start /= *part;
  start = (real_path(start.empty() ? "." : start) / "").parent_path();
  const fs::path whole = real_path(path);
  std::vector<fs::path> file(whole.begin(), whole.end());
  file.insert(file.end(), below.begin(), below.end());
  const auto [left, rest] = std::ranges::mismatch(
      start, file, [](const fs::path& part, const fs::path& name) { return name.empty() || part == name; });
  return !start.empty() && !whole.empty() && left == start.end() &&
         would_match(std::vector<fs::path>(wild, input.end()), {rest, file.end()});
}

/// The paths that a folder's parts may have in it, as for `would_match`.
std::vector<std::vector<fs::path>> paths_of_parts() {
  constexpr std::size_t most_levels = 8;
  std::vector<std::vector<fs::path>> all;
  while (all.size() <= most_levels) all.emplace_back(all.size() + 1);
  return all;
}

bool would_follow_into(const std::string& input, const fs::path& folder) {
  return std::ranges::any_of(
      paths_of_parts(), [&](const auto& part) { return would_follow(input, folder.parent_path(), part); });
}

/// A followed glob also matches what the job has yet to write.
void check_followed(const std::string& input, const JobSpec& job, const std::vector<Address>& outputs) {
  for (const Address& output : outputs) {
    // One that exists is refused as an input.
    if (std::error_code ignored;
        sinks::detail::is_folder(output.path)
            ? would_follow_into(input, output.path)
            : !fs::exists(output.file(), ignored) && output.path != "-" && would_follow(input, output.path)) {
      refuse("{} matches {}, so the run would read its own output; narrow the glob, or write elsewhere",
             input, output.described());
    }
  }
  // Drops are kept by step, and without state also by run, in files that are named for the time.
  std::vector<fs::path> kept{"", "20250131T120000123Z.jsonl"};
  if (!job.run.engine.state) kept.insert(kept.begin(), "20250131T120000123Z-XXXXXX");
  if (const std::string directory = dropped_directory(job);
      !directory.empty() && would_follow(input, directory, kept)) {
    refuse(
        "{} matches the files in {}, where the job keeps the records that it drops, so it would read them "
        "again; narrow the glob, or give --state a directory outside it",
        input, directory);
  }
}

void check_all_followed(const JobSpec& job, const std::vector<Address>& files, Mistakes& mistakes) {
  for (const SourceSpec& source : job.sources) {
    for (std::size_t i = 0; (source.follow || source.incremental) && i < source.inputs.size(); ++i)
      diagnostics_for(source, mistakes).at("input", i).attempt([&] {
        check_followed(source.inputs[i], job, files);
      });
  }
}

void check_objects(const std::vector<Address>& objects, const Inputs& inputs) {
  for (auto output = objects.begin(); output != objects.end(); ++output) {
    output->diagnostics.attempt([&] { inputs.check_object(output->path); });
    for (auto earlier = objects.begin(); earlier != output; ++earlier) check_apart(*earlier, *output);
  }
}

/// The glob of an incremental job would take up the objects of its earlier runs.
void check_followed_objects(const JobSpec& job, const std::vector<Address>& objects, Mistakes& mistakes) {
  const auto would_read = [](const fs::path& input, const Address& output) {
    const std::vector<fs::path> glob(input.begin(), input.end());
    const bool is_folder = sinks::detail::is_folder(output.path);
    const fs::path start = is_folder ? fs::path(output.path).parent_path() : fs::path(output.path);
    return std::ranges::any_of(paths_of_parts(), [&](std::vector<fs::path> path) {
      if (!is_folder) path.clear();
      path.insert(path.begin(), start.begin(), start.end());
      return would_match(glob, path);
    });
  };
  for (const SourceSpec& source : job.sources) {
    for (std::size_t i = 0; source.incremental && i < source.inputs.size(); ++i) {
      const auto output = std::ranges::find_if(
          objects, [&](const Address& each) { return would_read(source.inputs[i], each); });
      if (output == objects.end()) continue;
      diagnostics_for(source, mistakes)
          .at("input", i)
          .add(fmt::format(
              "{} matches {}, so the run would read its own output; narrow the glob, or write elsewhere",
              source.inputs[i], output->described()));
    }
  }
}

}  // namespace

void check_paths(const JobSpec& job, Mistakes& mistakes) {
  const Diagnostics run(mistakes, "run");
  const Inputs inputs(inputs_of(job, mistakes));
  check_replacing(job, mistakes);

  std::vector<Address> files;
  std::vector<Address> objects;
  for (const Address& output : outputs_of(job, mistakes)) {
    if (is_kafka_uri(output.path)) {
      output.diagnostics.attempt([&] { inputs.check_topic(output.path); });
    } else if (const std::string file = sqlite_file(output.path).value_or(""); !file.empty()) {
      files.push_back({output.diagnostics, file == "-" ? "./-" : file, true});
    } else if (is_in_store(output.path)) {
      objects.push_back(output);
    } else if (is_file(output.path)) {
      files.push_back(output);
    }
  }
  check_objects(objects, inputs);
  check_followed_objects(job, objects, mistakes);
  check_all_followed(job, files, mistakes);
  for (const SourceSpec& source : job.sources) {
    const Diagnostics diagnostics = diagnostics_for(source, mistakes).at("record");
    diagnostics.require(source.record != "-",
                        "--record writes a directory, not a stream; give it a new path");
    if (source.record) files.push_back({diagnostics, *source.record});
  }
  if (job.run.summary) files.push_back({run.at("summary"), *job.run.summary});
  if (job.run.trace_html) files.push_back({run.at("trace-html"), *job.run.trace_html});
  const std::optional<StateOptions>& state = job.run.engine.state;
  run.at("state").require(
      !state || (state->directory != "-" && state->directory.find("://") == std::string::npos),
      "--state is a directory on this machine; give its path");
  for (auto output = files.begin(); output != files.end(); ++output) {
    output->diagnostics.attempt([&] {
      require_path(output->path);
      if (state) check_outside(*output, state->directory);
      for (auto earlier = files.begin(); earlier != output; ++earlier) check_apart(*earlier, *output);
      inputs.check_file(*output);
    });
  }
}

void check_report_paths(const JobSpec& job, const std::vector<std::string>& paths) {
  Mistakes mistakes(job);
  const Inputs inputs(inputs_of(job, mistakes));
  std::vector<Address> taken = outputs_of(job, mistakes);
  for (const std::string& path : paths) {
    require_path(path);
    const Address report{{mistakes, "run"}, path};
    inputs.check_file(report);
    for (const Address& other : taken) {
      if (other.path != "-" && same_file(sqlite_file(other.path).value_or(other.path), report.file()))
        refuse("{} is also another output; give each its own file", path);
    }
    taken.push_back(report);
  }
}

}  // namespace tidemark::jobs
