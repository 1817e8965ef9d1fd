#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace tidemark {

struct StepOutline {
  enum class Kind : std::uint8_t { source, stateless, stateful, sink };

  struct Input {
    std::size_t step = 0;
    /// The label is `late` or `bad` for those streams of a step, and otherwise empty.
    std::string label;

    friend bool operator==(const Input&, const Input&) = default;
  };

  std::string name;
  Kind kind = Kind::stateless;
  std::vector<Input> inputs;
  std::vector<std::string> details;  ///< A detail is a line such as `window session:30m`.

  /// The first step of the chain that this one is fused into, or itself. Nothing is routed, merged or queued
  /// within a chain.
  std::size_t fused_into = 0;
};

/// What `Pipeline::outline` gives: the steps, each after its inputs, and in the order of a run's summary.
struct Outline {
  std::vector<StepOutline> steps;
};

/// The source of a Mermaid flowchart.
[[nodiscard]] std::string to_mermaid(const Outline& outline);

/// The source of a Graphviz graph.
[[nodiscard]] std::string to_graphviz(const Outline& outline);

}  // namespace tidemark
