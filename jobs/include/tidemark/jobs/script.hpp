#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tidemark/io/value.hpp"
#include "tidemark/source.hpp"
#include "tidemark/windows.hpp"

// The scripts of `tidemark simulate`, which docs/conformance.md describes.

namespace tidemark {
class Pipeline;
}

namespace tidemark::jobs {

struct ScriptElement {
  std::string key;
  Timestamp time;
  std::int64_t value = 0;
};

/// Some of the fields of one pane, as `fields_of` gives them.
using ExpectedPane = std::vector<Member>;

struct ScriptStep {
  enum class Action : std::uint8_t { add, watermark, clock, end };

  Action action = Action::end;
  std::vector<ScriptElement> elements;              ///< What `add` adds: one bundle, never empty.
  Timestamp time;                                   ///< Where `watermark` or `clock` moves to.
  std::optional<std::vector<ExpectedPane>> expect;  ///< All the panes of this step, in any order.
  Place place;
};

struct Script {
  std::string name;
  Place place;
  Windows windows;
  Firing firing;
  std::vector<ScriptStep> steps;  ///< The last, and no other, is `end`.
};

struct ScriptPane {
  std::uint64_t step = 0;
  std::string key;
  std::vector<std::int64_t> values;  ///< Sorted.
  Stamp stamp;

  friend bool operator==(const ScriptPane&, const ScriptPane&) = default;
};

/// Reads each YAML document of `text` as a script. Throws `InvalidPipeline`, naming `file` and the line.
[[nodiscard]] std::vector<Script> parse_scripts(const std::string& text, const std::string& file);

/// Adds a script's steps to `pipeline`, whose run then appends to `panes`.
void build(const Script& script, Pipeline& pipeline, std::vector<ScriptPane>& panes);

/// Runs a script on the engine. Throws `InvalidPipeline`, with the script's place, if the engine refuses it.
[[nodiscard]] std::vector<ScriptPane> simulate(const Script& script);

/// A pane as `simulate` prints it and as `expect` names its parts. Times are milliseconds.
[[nodiscard]] std::vector<Member> fields_of(const ScriptPane& pane);

/// Lines for the user on each step whose `expect` the panes do not meet. Empty if all are met.
[[nodiscard]] std::vector<std::string> unmet_expectations(const Script& script,
                                                          const std::vector<ScriptPane>& panes);

}  // namespace tidemark::jobs
