#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <iostream>
#include <iterator>
#include <memory>
#include <system_error>

#include "common/verb.hpp"
#include "tidemark/driver/log.hpp"
#include "tidemark/driver/page_file.hpp"
#include "tidemark/jobs/script.hpp"
#include "tidemark/jobs/trace.hpp"
#include "tidemark/timeline/scripts.hpp"

namespace tidemark::cli {
namespace {

constexpr std::string_view example = R"(A script, with times in milliseconds:

  window: "session:10ms"
  lateness: 100ms
  mode: retracting
  script:
    - add: [{key: a, time: 0, value: 1}, {key: a, time: 15, value: 2}]
    - watermark: 30
    - add: [{key: a, time: 8, value: 3}]
      expect: [{retract: true}, {retract: true}, {window: [0, 25], values: [1, 2, 3]}]

It may also set name, trigger, window-offset, timezone, timestamp, on-time and closing, as `run` does, and move
the processing clock with `clock`. Put `---` between scripts. The exit status is 1 if an `expect` is not met.)";

std::vector<jobs::Script> read_scripts(const std::string& path) {
  const auto all_of = [](std::istream& in) { return std::string(std::istreambuf_iterator<char>(in), {}); };
  if (path == "-") return jobs::parse_scripts(all_of(std::cin), "standard input");
  try {
    std::ifstream file;
    file.exceptions(std::ios::failbit);
    file.open(path);
    return jobs::parse_scripts(all_of(file), path);
  } catch (const std::ios::failure&) {
    throw InvalidPipeline(fmt::format("cannot read {}: {}; give a file of scripts, or - for standard input",
                                      path, std::generic_category().message(errno)));
  }
}

std::string json_lines(const jobs::Script& script, const std::vector<jobs::ScriptPane>& panes) {
  std::string lines;
  for (const jobs::ScriptPane& pane : panes) {
    std::vector<Member> fields = jobs::fields_of(pane);
    fields.insert(fields.begin(), {{"script", Value::text(script.name)},
                                   {"step", Value::integer(static_cast<std::int64_t>(pane.step))}});
    append_json(lines, Value::object(std::move(fields)));
    lines += '\n';
  }
  return lines;
}

struct SimulateRequest {
  std::vector<std::string> paths;
  std::optional<std::string> html;
};

ExitStatus simulate_all(const SimulateRequest& request) {
  const driver::PageFile page{request.html};
  std::vector<jobs::Script> scripts;
  for (const std::string& path : request.paths)
    std::ranges::move(read_scripts(path), std::back_inserter(scripts));

  const bool terminal = isatty(STDOUT_FILENO) != 0;
  ExitStatus status = ExitStatus::done;
  for (const jobs::Script& script : scripts) {
    const std::vector<jobs::ScriptPane> panes = jobs::simulate(script);
    if (terminal && &script != scripts.data()) driver::print("\n");
    driver::print(terminal ? timeline::table_of(script, panes) : json_lines(script, panes));
    for (const std::string& line : jobs::unmet_expectations(script, panes)) {
      driver::say(line);
      status = ExitStatus::failed;
    }
  }
  if (page) page.write(timeline::page_of(scripts));
  return status;
}

}  // namespace

Verb simulate_verb() {
  const auto request = std::make_shared<SimulateRequest>();
  return {.name = "simulate",
          .summary = "Show the panes that a window and a trigger give for scripted input",
          .examples = example,
          .operand = jobs::Option{"SCRIPTS", "FILE", "YAML files of scripts, or `-` for standard input.",
                                  jobs::append_to(request->paths), true},
          .groups = {{"Reporting",
                      {{"html", "FILE", "Also draws each key's records, windows and panes on a page.",
                        jobs::store(request->html, jobs::parse_page_path)}}}},
          .run = [request] { return simulate_all(*request); }};
}

}  // namespace tidemark::cli
