#include "exec/stateless.hpp"

#include <array>

#include "exec/projection.hpp"
#include "functions/conversions.hpp"
#include "functions/members.hpp"
#include "tidemark/detail/drops.hpp"

namespace tidemark::jobs {
namespace {

using tidemark::detail::BatchCursor;
using tidemark::detail::Sees;

// The outputs of a step.
constexpr std::size_t good_output = 0;
constexpr std::size_t bad_output = 1;

const Vectors& input_of(const BatchCursor& cursor) {
  return tidemark::detail::values_of<Row>(cursor.input().values());
}
Vectors& output_of(const BatchCursor& cursor) {
  return tidemark::detail::values_of<Row>(cursor.results(good_output));
}

StatelessStreams add_step(const Stream<Row>& input, const char* kind, Sees sees, bool skips_bad,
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
void release_items(std::span<const Value> values, std::size_t width, BatchCursor& cursor) {
  Vectors& out = output_of(cursor);
  const std::span<Vector> fields = out.begin_rows(width);
  for (std::size_t i = 0; i < values.size(); ++i) fields[i % width].push_back(values[i]);
  out.end_rows(width, values.size() / width);
  for (std::size_t item = 0; item < values.size() / width; ++item) cursor.forward(good_output);
}

struct BranchStep {
  std::string name;
  std::optional<std::size_t> verdict;
  std::optional<std::size_t> waiting;
  std::size_t width;

  void operator()(BatchCursor& cursor) const {
    const Vectors& records = input_of(cursor);
    for (; !cursor.done(); cursor.next()) {
      const std::size_t row = cursor.input().row(cursor.element());
      const auto is_kept = [&](const Value& said) {
        if (said.is_text()) cursor.emit(bad_output, BadRecord{.reason = reason_in(name, said.as_text())});
        return !said.is_text() && said.as_boolean();
      };
      if (verdict && !records.field(*verdict).with(row, is_kept)) continue;
      if (!waiting) {
        cursor.forward(good_output);
        continue;
      }
      records.field(*waiting).with(
          row, [&](const Value& items) { release_items(items.as_list(), width, cursor); });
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

  void operator()(BatchCursor& cursor) const {
    Failures failures;
    const Frame input(input_of(cursor), cursor.input().selection(), failures, &cursor.input());
    std::vector<Operand> columns;
    std::size_t size = 0;
    {
      Frame loaded(input.size(), failures);
      for (const plan::Project::Load& load : project_.loads) loaded.set(load.position, load.value(input));
      const Projector projector(project_.projection, std::move(loaded), failures);
      account(projector.result(), input, failures, cursor);
      size = projector.result().size();
      columns.reserve(outputs_.size());
      for (const std::size_t position : outputs_) columns.push_back(projector.result().column(position));
    }
    // With the frames gone, what was computed for one column alone is moved.
    const std::span<Vector> fields = output_of(cursor).begin_rows(columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i) std::move(columns[i]).store(fields[i], size);
    output_of(cursor).end_rows(columns.size(), size);
  }

 private:
  /// Tells the engine which element each row came from, and which are bad.
  void account(const Frame& result, const Frame& input, const Failures& failures, BatchCursor& cursor) const {
    const Rows origins = result.origins();
    for (std::size_t row = 0; !cursor.done(); cursor.next()) {
      for (; row < origins.size() && origins[row] == cursor.element(); ++row) cursor.forward(good_output);
      if (!failures.has(cursor.element())) continue;
      const std::string& reason = failures.reason(cursor.element());
      if (!project_.bad_to) throw BadInput(reason);
      if (!cursor.stamp().retraction)
        cursor.emit(bad_output,
                    BadRecord{{}, shown(input.pick({cursor.element()})), reason_in(project_.name, reason)});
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

StatelessStreams add_branch_rows(const Stream<Row>& records, const plan::BranchRows& branch_rows,
                                 const plan::Scan& scan) {
  const auto& [projection, verdict] = scan.branches[branch_rows.branch];
  const bool explodes = !projection.explodes.empty();
  StatelessStreams step = add_step(
      records, explodes ? "process" : "filter", Sees::values,
      verdict && scan.resolved->on_bad() == OnBad::skip,
      BranchStep{branch_rows.name, verdict, explodes ? std::optional{projection.waiting} : std::nullopt,
                 projection.outputs.size()});
  step.rows.named(branch_rows.name);
  return step;
}

StatelessStreams add_project(const Stream<Row>& input, const plan::Project& project) {
  const char* const kind = project.sees_windows ? "process" : "map";
  StatelessStreams step = add_step(input, project.name.empty() ? nullptr : kind,
                                   project.sees_windows ? Sees::windows : Sees::values,
                                   project.bad_to.has_value(), ProjectStep(project));
  if (!project.name.empty()) step.rows.named(project.name);
  return step;
}

Stream<Row> add_apply(const Stream<Row>& input, const plan::Apply& apply) {
  return add_step(input, "process", Sees::windows, false, apply.transform).rows.named(apply.name);
}

Stream<Row> add_filter(const Stream<Row>& input, const char* kind, Expression condition) {
  const auto filter = [condition = std::move(condition)](BatchCursor& cursor) {
    Failures none;
    const Frame rows(input_of(cursor), cursor.input().selection(), none);
    for (const Truth truth : truths_in(condition(rows), rows.size())) {
      if (truth == Truth::yes) cursor.forward(good_output);
      cursor.next();
    }
  };
  return add_step(input, kind, Sees::values, false, filter).rows;
}

}  // namespace tidemark::jobs
