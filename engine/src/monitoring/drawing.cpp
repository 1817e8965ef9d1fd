#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "tidemark/outline.hpp"

namespace tidemark {
namespace {

/// How one language writes the parts of a graph.
struct Language {
  std::string_view open, close, open_chain, close_chain;
  std::array<std::string_view, 4> steps;  ///< The shape of each kind of step.
  std::string_view edge, labelled_edge, line_break;
  std::string (*escaped)(char character);
};

constexpr Language mermaid{.open = "flowchart TD\n",
                           .open_chain = "  subgraph chain{} [fused]\n",
                           .close_chain = "  end\n",
                           .steps = {R"(s{}(["{}"]))", R"(s{}["{}"])", R"(s{}[["{}"]])", R"(s{}[("{}")])"},
                           .edge = "  s{} --> s{}\n",
                           .labelled_edge = "  s{0} -. {2} .-> s{1}\n",
                           .line_break = "<br>",
                           .escaped = [](char character) {
                             const bool is_markup =
                                 std::string_view{"\"#$%&*<>\\_`"}.find(character) != std::string_view::npos;
                             return is_markup ? fmt::format("#{};", int{character}) : std::string{character};
                           }};

constexpr Language graphviz{
    .open = "digraph pipeline {\n  node [shape=box, fontname=\"sans-serif\", fontsize=11];\n",
    .close = "}\n",
    .open_chain = "  subgraph cluster{} {{\n    label=fused; labeljust=l; style=dashed; fontsize=10;\n",
    .close_chain = "  }\n",
    .steps = {R"(s{} [label="{}", style=rounded];)", R"(s{} [label="{}"];)",
              R"(s{} [label="{}", peripheries=2];)", R"(s{} [label="{}", shape=cylinder];)"},
    .edge = "  s{} -> s{};\n",
    .labelled_edge = "  s{} -> s{} [label={}, style=dashed];\n",
    .line_break = "\\n",
    .escaped = [](char character) {
      if (character == '&') return std::string{"&amp;"};
      return character == '"' || character == '\\' ? std::string{'\\', character} : std::string{character};
    }};

std::string label_of(const StepOutline& step, const Language& language) {
  std::string label;
  const auto add = [&](std::string_view line) {
    for (const char character : line)
      label += std::iscntrl(static_cast<unsigned char>(character)) != 0 ? " " : language.escaped(character);
  };
  add(step.name);
  for (const std::string& detail : step.details) {
    label += language.line_break;
    add(detail);
  }
  return label;
}

std::string draw_chain(const std::vector<StepOutline>& steps, std::size_t first, const Language& language) {
  const bool fused = std::ranges::count(steps, first, &StepOutline::fused_into) > 1;
  std::string text = fused ? fmt::format(fmt::runtime(language.open_chain), first) : "";
  for (std::size_t i = first; i < steps.size(); ++i) {
    if (steps[i].fused_into != first) continue;
    const std::string_view shape = language.steps.at(static_cast<std::size_t>(steps[i].kind));
    text +=
        (fused ? "    " : "  ") + fmt::format(fmt::runtime(shape), i, label_of(steps[i], language)) + '\n';
  }
  return fused ? text.append(language.close_chain) : text;
}

std::string draw(const std::vector<StepOutline>& steps, const Language& language) {
  std::string text{language.open};
  for (std::size_t i = 0; i < steps.size(); ++i) text += draw_chain(steps, i, language);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const auto& [from, label] : steps[i].inputs)
      text +=
          fmt::format(fmt::runtime(label.empty() ? language.edge : language.labelled_edge), from, i, label);
  }
  return text.append(language.close);
}

}  // namespace

std::string to_mermaid(const Outline& outline) { return draw(outline.steps, mermaid); }
std::string to_graphviz(const Outline& outline) { return draw(outline.steps, graphviz); }

}  // namespace tidemark
