#include "common/job_arguments.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <cstdlib>

#include "tidemark/driver/log.hpp"
#include "tidemark/jobs/job_file.hpp"

namespace tidemark::cli {
namespace {

std::optional<std::string> variable(const std::string& name) {
  const char* value = secure_getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>{value};
}

bool is_job_file(std::string_view argument) {
  return boost::algorithm::iends_with(argument, ".yaml") || boost::algorithm::iends_with(argument, ".yml");
}

}  // namespace

void JobArguments::declare_file_in(Verb& verb) {
  verb.operand = jobs::Option{"JOB", "JOB.yaml", "A job file.", jobs::store(path_)};
  const jobs::Option set{
      .name = "set",
      .value = "KEY=VALUE",
      .help = "Overrides a key of the job file, as in `sinks.table.output=-`. With no value, removes it.",
      .set = jobs::append_to(settings_),
      .repeatable = true,
      .secret = true};
  verb.groups.insert(verb.groups.begin(), {"With a job file", {set}});
}

void JobArguments::declare_in(Verb& verb) {
  std::vector<OptionGroup> groups{{"Reading", noted(options(single_step_.sources.front()))},
                                  {"Shaping", noted(options(single_step_.steps.front()))},
                                  {"Writing", noted(options(single_step_.sinks.front()))}};
  for (OptionGroup& group : job_options(single_step_)) {
    for (jobs::Option& option : group.options) {
      option.set = [this, name = option.name](std::string_view text) {
        flags_of_the_whole_.push_back({name, std::string(text)});
      };
    }
    groups.push_back(std::move(group));
  }
  verb.groups.insert(verb.groups.begin(), groups.begin(), groups.end());
  declare_file_in(verb);
  verb.is_operand = is_job_file;
}

jobs::JobSpec JobArguments::job() const {
  jobs::JobSpec job = described();
  job.run.engine.on_notice = driver::relay_notice;
  for (const OptionGroup& group : job_options(job)) {
    for (const auto& [name, value] : flags_of_the_whole_) {
      const auto option = std::ranges::find(group.options, name, &jobs::Option::name);
      try {
        if (option != group.options.end()) option->set(value);
      } catch (const InvalidPipeline& error) {
        throw InvalidPipeline(fmt::format("--{}: {}", name, error.what()));
      }
    }
  }
  jobs::settle_defaults(job);
  return job;
}

jobs::Options JobArguments::noted(jobs::Options options) {
  for (jobs::Option& option : options) {
    option.set = [this, name = option.name, set = std::move(option.set)](std::string_view text) {
      first_flag_of_a_part_ = first_flag_of_a_part_.value_or(name);
      set(text);
    };
  }
  return options;
}

jobs::JobSpec JobArguments::described() const {
  if (!path_) {
    if (!settings_.empty())
      throw InvalidPipeline("--set changes a job file; name one, or give the flag itself");
    return single_step_;
  }
  if (first_flag_of_a_part_) {
    throw InvalidPipeline(
        fmt::format("--{0} does not say which part of the job it is for; write it in {1}, or give --set "
                    "SECTION.NAME.{0}=VALUE",
                    *first_flag_of_a_part_, *path_));
  }
  return jobs::read_job(*path_, settings_, variable);
}

}  // namespace tidemark::cli
