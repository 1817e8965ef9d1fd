#include "exec/stateless.hpp"

#include <array>

#include "exec/projection.hpp"
#include "functions/conversions.hpp"
#include "functions/members.hpp"
#include "tidemark/detail/drop_hooks.hpp"

namespace tidemark::jobs {
namespace {

using tidemark::detail::Pass;
using tidemark::detail::Sees;

// The outputs of a step.
constexpr std::size_t good_output = 0;
constexpr std::size_t bad_output = 1;

const Vectors& input_of(const Pass& pass) { return tidemark::detail::values_of<Row>(pass.input().values()); }
Vectors& output_of(const Pass& pass) { return tidemark::detail::values_of<Row>(pass.results(good_output)); }

Sifted add_step(const Stream<Row>& input, const char* kind, Sees sees, bool skips_bad,
                tidemark::detail::Transform transform) {
  const std::array<tidemark::detail::ColumnMaker, 2> outputs{tidemark::detail::make_column<Row>,
                                                             tidemark::detail::make_column<BadRecord>};
  const tidemark::detail::Port rows = tidemark::detail::add_transform(
      input.port(), kind, sees, std::span{outputs}.first(skips_bad ? 2 : 1), std::move(transform));
  if (!skips_bad) return {Stream<Row>{rows}};
  const Stream<BadRecord> bad{{rows.graph, rows.stream + bad_output}};
  tidemark::detail::count_rejects_as_bad(bad.port());
  return {Stream<Row>{rows}, bad.window(global_window(), {.trigger = Trigger{}})};
}

std::string reason_in(const std::string& step, std::string_view reason) {
  return ("step '" + step + "': ").append(reason);
}

/// Makes the rows that a record's items have become, which wait end to end in a list.
void release_items(std::span<const Value> values, std::size_t width, Pass& pass) {
  Vectors& out = output_of(pass);
  const std::span<Vector> fields = out.begin_rows(width);
  for (std::size_t i = 0; i < values.size(); ++i) fields[i % width].push_back(values[i]);
  out.end_rows(width, values.size() / width);
  for (std::size_t item = 0; item < values.size() / width; ++item) pass.forward(good_output);
}

struct TapStep {
  std::string name;
  std::optional<std::size_t> verdict;
  std::optional<std::size_t> waiting;
  std::size_t width;

  void operator()(Pass& pass) const {
    const Vectors& records = input_of(pass);
    for (; !pass.done(); pass.next()) {
      const std::size_t row = pass.input().row(pass.element());
      const auto is_kept = [&](const Value& said) {
        if (said.is_text()) pass.emit(bad_output, BadRecord{.reason = reason_in(name, said.as_text())});
        return !said.is_text() && said.as_boolean();
      };
      if (verdict && !records.field(*verdict).with(row, is_kept)) continue;
      if (!waiting) {
        pass.forward(good_output);
        continue;
      }
      records.field(*waiting).with(row,
                                   [&](const Value& items) { release_items(items.as_list(), width, pass); });
    }
  }
};

class ProjectStep {
 public:
  explicit ProjectStep(plan::Project project)
      : project_(std::move(project)), outputs_(project_.projection.outputs) {
    for (std::size_t position = 0; project_.projection.outputs.empty() && position < project_.width;
         ++position)
      outputs_.push_back(position);
  }

  void operator()(Pass& pass) const {
    Failures failures;
    const Frame input(input_of(pass), pass.input().selection(), failures, &pass.input());
    std::vector<Operand> columns;
    std::size_t size = 0;
    {
      Frame loaded(input.size(), failures);
      for (const plan::Project::Load& load : project_.loads) loaded.set(load.position, load.value(input));
      const Projector projector(project_.projection, std::move(loaded), failures);
      account(projector.result(), input, failures, pass);
      size = projector.result().size();
      columns.reserve(outputs_.size());
      for (const std::size_t position : outputs_) columns.push_back(projector.result().column(position));
    }
    // With the frames gone, what was computed for one column alone is moved.
    const std::span<Vector> fields = output_of(pass).begin_rows(columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i) std::move(columns[i]).store(fields[i], size);
    output_of(pass).end_rows(columns.size(), size);
  }

 private:
  /// Tells the engine which element each row came from, and which are bad.
  void account(const Frame& result, const Frame& input, const Failures& failures, Pass& pass) const {
    const Rows origins = result.origins();
    for (std::size_t row = 0; !pass.done(); pass.next()) {
      for (; row < origins.size() && origins[row] == pass.element(); ++row) pass.forward(good_output);
      if (!failures.has(pass.element())) continue;
      const std::string& reason = failures.reason(pass.element());
      if (!project_.bad_to) throw BadInput(reason);
      if (!pass.stamp().retraction)
        pass.emit(bad_output,
                  BadRecord{{}, shown(input.pick({pass.element()})), reason_in(project_.name, reason)});
    }
  }

  /// The fields that the step uses of a frame's only row.
  [[nodiscard]] std::string shown(const Frame& row) const {
    std::vector<Member> used;
    for (const plan::Project::Load& load : project_.loads)
      set_member(used, load.name, Cursor{load.value(row)}[0]);
    return to_string(Value::object(std::move(used)));
  }

  plan::Project project_;
  std::vector<std::size_t> outputs_;
};

}  // namespace

Sifted add_tap(const Stream<Row>& records, const plan::Tap& tap, const plan::Scan& scan) {
  const auto& [projection, verdict] = scan.branches[tap.branch];
  const bool explodes = !projection.explodes.empty();
  Sifted step = add_step(
      records, explodes ? "process" : "filter", Sees::values, verdict && scan.origin->on_bad() == OnBad::skip,
      TapStep{tap.name, verdict, explodes ? std::optional{projection.waiting} : std::nullopt,
              projection.outputs.size()});
  step.rows.named(tap.name);
  return step;
}

Sifted add_project(const Stream<Row>& input, const plan::Project& project) {
  const char* const kind = project.sees_windows ? "process" : "map";
  Sifted step = add_step(input, project.name.empty() ? nullptr : kind,
                         project.sees_windows ? Sees::windows : Sees::values, project.bad_to.has_value(),
                         ProjectStep(project));
  if (!project.name.empty()) step.rows.named(project.name);
  return step;
}

Stream<Row> add_apply(const Stream<Row>& input, const plan::Apply& apply) {
  return add_step(input, "process", Sees::windows, false, apply.transform).rows.named(apply.name);
}

Stream<Row> add_filter(const Stream<Row>& input, const char* kind, Expression condition) {
  const auto filter = [condition = std::move(condition)](Pass& pass) {
    Failures none;
    const Frame rows(input_of(pass), pass.input().selection(), none);
    for (const Truth truth : truths_in(condition(rows), rows.size())) {
      if (truth == Truth::yes) pass.forward(good_output);
      pass.next();
    }
  };
  return add_step(input, kind, Sees::values, false, filter).rows;
}

}  // namespace tidemark::jobs
