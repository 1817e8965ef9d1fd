#include "exec/pipeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>

#include "exec/drops.hpp"
#include "exec/scan.hpp"
#include "exec/stages.hpp"
#include "exec/stateless.hpp"
#include "tidemark/io/detail/saved.hpp"

// Turns a plan into the engine's steps, node by node. Every node comes after its inputs, so one pass is
// enough. A node that the engine refuses is reported at its place in the job, and the nodes that read it are
// left out.

namespace tidemark::jobs {
namespace {

using tidemark::detail::Windowing;

Windowing windowing_of(const Stream<Row>& rows) { return tidemark::detail::windowing_of(rows.port()); }

/// Returns whether the panes of a grouping of this stream can be ranked.
bool check_top(const Windowing& input, const Diagnostics& diagnostics) {
  diagnostics.require(
      !input.has_sessions,
      "--top ranks the keys of one window, but each session is one key's own; use another kind of --window");
  diagnostics.require(
      !input.can_fire_twice || input.mode == Mode::retracting,
      "--top would rank a key once for each of its panes; use --mode retracting, so that a pane "
      "replaces the last");
  return diagnostics.is_clear();
}

/// Has checkpoints keep the version, so that a run which finds another says so.
void warn_if_changed(const plan::TableVersion& version, Pipeline& pipeline, const Notify& notify) {
  static constexpr io::detail::Tag tag{"lookup table"};
  pipeline.remember(
      version.name, [digest = version.digest] { return io::detail::to_saved(tag, digest); },
      [version, notify](std::string_view saved) {
        if (io::detail::from_saved<std::uint64_t>(tag, saved) == version.digest) return;
        notify(
            fmt::format("WARNING: the table in {} has changed since the last checkpoint; records that were "
                        "read before it keep the earlier values, in open windows too",
                        version.inputs));
      });
}

class PipelineBuilder {
 public:
  PipelineBuilder(const plan::Plan& plan, const JobSpec& job, Pipeline& pipeline, const Hooks& hooks,
                  const Notify& notify)
      : plan_(plan),
        pipeline_(pipeline),
        hooks_(hooks),
        notify_(notify),
        outputs_({job, notify}, bigquery_connection(job), stores_of(job), notify, hooks.output) {
    if (keeps_drops(job) && !hooks.source)
      keeper_ = std::make_unique<DropKeeper>(DropKeeper{{job, notify}, {}});
  }

  void add_all() {
    for (const plan::Node& node : plan_.nodes) {
      Built built;
      node.diagnostics.attempt(
          [&] { built = std::visit([&](const auto& op) { return add(op, node.diagnostics); }, node.op); });
      built_.push_back(built);
    }
  }

 private:
  /// What a node has become.
  struct Built {
    std::optional<Stream<Row>> rows;  ///< None for a sink, or after a mistake.
    std::optional<Stream<Late<Row>>> late;
    bool hides_updates = false;  ///< As in `OutputLayout`.
  };

  /// Returns `make(rows)` if the input is there. Its result inherits what that hides.
  template <class Make>
  Built after(plan::Id input, const Make& make) {
    const Built& before = built_[input];
    return before.rows ? Built{make(*before.rows), std::nullopt, before.hides_updates} : Built{};
  }

  [[nodiscard]] const plan::Scan& scan_at(plan::Id id) const {
    return std::get<plan::Scan>(plan_.nodes[id].op);
  }
  [[nodiscard]] const WholeRecords* whole_records() const { return keeper_ ? &keeper_->records : nullptr; }

  Stream<Row> keeping_bad(const StatelessStreams& step, const std::string& source) {
    if (step.bad) bad_[source].push_back(*step.bad);
    return step.rows;
  }

  Built add(const plan::Scan& scan, const Diagnostics& /*diagnostics*/) {
    const auto [records, rows] = add_scan(scan, pipeline_, hooks_, notify_);
    if (keeper_) keeper_->records.add_source(records, *scan.resolved);
    inputs_.emplace(built_.size(), records);
    return {rows};
  }

  Built add(const plan::BranchRows& branch_rows, const Diagnostics& /*diagnostics*/) {
    const plan::Scan& scan = scan_at(branch_rows.scan);
    return after(branch_rows.scan, [&](const auto& records) {
      return keeping_bad(add_branch_rows(records, branch_rows, scan), scan.resolved->spec().name);
    });
  }

  Built add(const plan::Project& project, const Diagnostics& /*diagnostics*/) {
    Built built = after(project.input, [&](const auto& rows) {
      return keeping_bad(add_project(rows, project), project.bad_to.value_or(""));
    });
    if (built.rows && project.projection.condition && windowing_of(*built.rows).traits.updates)
      built.hides_updates = true;
    return built;
  }

  Built add(const plan::Forward& forward, const Diagnostics& /*diagnostics*/) {
    return after(forward.input, [&](const auto& rows) {
      return add_filter(rows, "map", Expression::constant(Value::boolean(true))).named(forward.name);
    });
  }

  Built add(const plan::Apply& apply, const Diagnostics& /*diagnostics*/) {
    Built built = after(apply.input, [&](const auto& rows) { return add_apply(rows, apply); });
    if (built.rows && apply.only_selects && windowing_of(*built.rows).traits.updates)
      built.hides_updates = true;
    return built;
  }

  Built add(const plan::Union& all, const Diagnostics& /*diagnostics*/) {
    std::vector<Stream<Row>> parts;
    bool hides_updates = false;
    for (const plan::Id input : all.inputs) {
      const Built& part = built_[input];
      if (!part.rows) return {};
      parts.push_back(*part.rows);
      hides_updates = hides_updates || part.hides_updates;
    }
    return {flatten(parts).named(all.name), std::nullopt, hides_updates};
  }

  Built add(const plan::WindowInto& window, const Diagnostics& /*diagnostics*/) {
    return after(window.input, [&](const auto& rows) { return rows.window(window.windows, window.firing); });
  }

  Built add(const plan::Dedupe& dedupe, const Diagnostics& /*diagnostics*/) {
    const auto& input = built_[dedupe.input].rows;
    if (!input) return {};
    const auto [rows, late] = add_dedupe(*input, dedupe, whole_records());
    return {rows, late};
  }

  Built add(const plan::Group& group, const Diagnostics& diagnostics) {
    const auto& input = built_[group.input].rows;
    if (!input || (group.is_ranked && !check_top(windowing_of(*input), diagnostics.at("top")))) return {};
    if (group.if_retracts && windowing_of(*input).mode == Mode::retracting)
      diagnostics.at("agg").add(*group.if_retracts);
    const auto [rows, late] = add_group(*input, group, whole_records());
    return {rows, late};
  }

  Built add(const plan::Release& release, const Diagnostics& /*diagnostics*/) {
    const auto emit_each = [](const Row& pane, Emitter<Row>& out) {
      for (const Value& record : pane.back().as_list()) out.emit({record});
    };
    return after(release.input,
                 [&](const Stream<Row>& panes) { return panes.process<Row>(emit_each).named(release.name); });
  }

  Built add(const plan::Top& top, const Diagnostics& diagnostics) {
    const auto& input = built_[top.input].rows;
    if (!input || (top.checks_windows && !check_top(windowing_of(*input), diagnostics.at("top")))) return {};
    return {add_top(*input, top)};
  }

  Built add(const plan::Join& join, const Diagnostics& /*diagnostics*/) {
    const auto& left = built_[join.sides[0].input].rows;
    const auto& right = built_[join.sides[1].input].rows;
    if (!left || !right) return {};
    const auto [rows, late] = add_join(*left, *right, join, whole_records());
    return {rows, late};
  }

  Built add(const plan::Lookup& lookup, const Diagnostics& /*diagnostics*/) {
    const Built& records = built_[lookup.records];
    const auto& table = built_[lookup.table].rows;
    if (!records.rows || !table) return {};
    const auto [rows, late] = add_lookup(*records.rows, *table, lookup, whole_records());
    return {rows, late, records.hides_updates};
  }

  Built add(const plan::Write& write, const Diagnostics& diagnostics) {
    const Built& input = built_[write.input];
    if (!input.rows || !diagnostics.is_clear()) return {};
    OutputLayout layout = write.layout;
    layout.hides_updates = input.hides_updates;
    layout.traits = windowing_of(*input.rows).traits;
    // Without it, a retraction would look like the row that it withdraws.
    if (layout.traits.retracts) layout.columns.push_back({"retract", OutputColumn::From::retract});
    auto own = hooks_.own_sink ? hooks_.own_sink(write.sink, layout) : nullptr;
    auto usual = own ? std::move(own) : outputs_.sink(write.address, std::move(layout));
    input.rows->write(hooks_.sink ? hooks_.sink(write.sink, std::move(usual)) : std::move(usual), write.name);
    return {};
  }

  Built add(const plan::WriteBad& write, const Diagnostics& /*diagnostics*/) {
    if (!built_[write.scan].rows) return {};
    const plan::Scan& scan = scan_at(write.scan);
    std::vector<Stream<BadRecord>> all = bad_[scan.resolved->spec().name];
    all.insert(all.begin(), inputs_.at(write.scan).bad());
    write_bad(all.size() == 1 ? all.front() : flatten(all).named(scan.names("all bad")), scan, outputs_,
              keeper_.get(), notify_);
    return {};
  }

  Built add(const plan::WriteLate& write, const Diagnostics& /*diagnostics*/) {
    const auto& records = built_[write.records].rows;
    if (!records) return {};
    LateRecords late{*records};
    for (const plan::Id join : write.joins) {
      if (const auto& dropped = built_[join].late) late.of_joins.push_back(*dropped);
    }
    for (const plan::Id stage : write.stages) {
      if (const auto& dropped = built_[stage].late) late.of_stages.push_back(*dropped);
    }
    write_late(late, write, outputs_, keeper_.get());
    return {};
  }

  const plan::Plan& plan_;
  Pipeline& pipeline_;
  const Hooks& hooks_;
  const Notify& notify_;
  Outputs outputs_;
  std::unique_ptr<DropKeeper> keeper_;
  std::vector<Built> built_;  ///< By node.
  std::map<plan::Id, Input<Row>> inputs_;
  std::map<std::string, std::vector<Stream<BadRecord>>> bad_;  ///< What steps could not use, by source.
};

}  // namespace

void add_plan(const plan::Plan& plan, const JobSpec& job, Pipeline& pipeline, const Hooks& hooks,
              const Notify& notify) {
  PipelineBuilder(plan, job, pipeline, hooks, notify).add_all();
  for (const plan::TableVersion& table : plan.tables) warn_if_changed(table, pipeline, notify);
}

}  // namespace tidemark::jobs
