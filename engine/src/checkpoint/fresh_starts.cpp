#include "checkpoint/fresh_starts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "checkpoint/redeploy.hpp"
#include "runtime/lookup_timing.hpp"
#include "windowing/window_kinds.hpp"

namespace tidemark::detail {
namespace {

/// How far a clock that is right may be ahead of the system's.
constexpr std::chrono::minutes tolerated_skew{10};

/// How a stream stands to what it was in earlier runs. Each name is that of one step to blame, or empty.
struct Lineage {
  std::string repeats;      ///< A source whose earlier elements come again.
  std::string goes_on;      ///< A source whose earlier elements do not.
  std::string joins;        ///< A source that is new.
  std::string starts_over;  ///< A stage whose totals begin again from nothing.
  std::string table;        ///< A table that has rows from earlier runs, which it will not give again.
  bool is_retimed = false;  ///< Its event times have another meaning, so earlier ones say nothing.
  bool is_dropped = false;  ///< It has late or bad records.

  Timestamp watermark = max_time;  ///< The least that its sources had reached.
  Timestamp latest = min_time;     ///< The latest event time that their watermarks tell of.
  std::uint64_t records = 0;       ///< How many its sources had given.

  void add(const Lineage& other) {
    for (const auto name :
         {&Lineage::repeats, &Lineage::goes_on, &Lineage::joins, &Lineage::starts_over, &Lineage::table}) {
      if ((this->*name).empty()) this->*name = other.*name;
    }
    is_retimed = is_retimed || other.is_retimed;
    is_dropped = is_dropped || other.is_dropped;
    records += other.records;
    watermark = std::min(watermark, other.watermark);
    latest = std::max(latest, other.latest);
  }
};

/// What a stage that starts empty takes over from the one that it replaces.
struct Predecessor {
  bool exists = false;
  bool was_flushed = false;
  bool fired_early = false;  ///< It may have emitted results for windows that the watermark has not passed.
  bool accumulated = false;
  std::uint64_t elements = 0;  ///< How many its input has had.
  std::optional<StageProgress> progress;
};

std::string part_of(const SavedStep& step, const std::string& part) {
  const auto found = step.definition.find(part);
  return found == step.definition.end() ? "" : found->second;
}

/// A checkpoint has the trigger only in words. That of a step which is no grouping is empty.
bool may_fire_early(const std::string& trigger) {
  const bool waits = trigger.starts_with("watermark") && trigger.find("early") == std::string::npos;
  return !waits && trigger != "default" && trigger != "never" && !trigger.empty();
}

/// The end of the last window that has begun by `time`. Sessions and the global window have none to tell.
Timestamp end_of_windows_at(const Strategy& strategy, Timestamp time) {
  if (strategy.is_global() || strategy.windows->merges() || time <= min_time || time >= end_of_global_window)
    return min_time;
  std::vector<Window> windows;
  assign_checked(*strategy.windows, time, windows);
  for (const Window& window : windows) time = std::max(time, window.end);
  return time;
}

class FreshStartPlanner {
 public:
  FreshStartPlanner(const Graph& graph, const EarlierRun& earlier, std::set<std::string> discarded,
                    const std::set<std::string>& resets)
      : graph_(graph), earlier_(earlier), resets_(resets), plan_{.discarded = std::move(discarded)} {}

  FreshStarts plan() && {
    for (const std::string& name : resets_) {
      if (earlier_.manifest.number > 0) tell_of_reset(name);
    }
    find_inputs_of_reset_stages();
    std::map<std::size_t, Lineage> lineages;  // By batch.
    for (const auto& node : graph_.nodes()) {
      Lineage lineage;
      for (const Wire& input : node->inputs) lineage.add(lineages[input.batch]);
      if (const auto* source = dynamic_cast<const SourceNode*>(node.get())) lineage = lineage_of(*source);
      // Late and bad records are a second output. They are no results, and matter only if they come again.
      Lineage dropped = lineage.repeats.empty() ? Lineage{} : lineage;
      dropped.is_dropped = !lineage.repeats.empty();
      if (const auto* stage = dynamic_cast<const Stage*>(node.get())) start(*stage, lineage);
      if (const auto* stage = dynamic_cast<const Stage*>(node.get());
          stage != nullptr && stage->lookup != nullptr)
        follow_records(*stage, lineages, lineage, dropped);
      for (std::size_t i = 0; i < node->outputs.size(); ++i)
        lineages[node->outputs[i].batch] = i == 0 || node->role() == Role::stateless ? lineage : dropped;
    }
    for (const Graph::SinkEntry& sink : graph_.sinks())
      check_sink(sink, lineages[sink.node->inputs.front().batch]);
    return std::move(plan_);
  }

 private:
  [[nodiscard]] const SavedStep* stored(const std::string& name, Role role) const {
    const auto found = earlier_.manifest.steps.find(name);
    return found != earlier_.manifest.steps.end() && found->second.role == role ? &found->second : nullptr;
  }

  [[nodiscard]] StepSummary counts_of(const std::string& name) const {
    const auto found = std::ranges::find(summary_.steps, name, &StepSummary::name);
    return found == summary_.steps.end() ? StepSummary{} : *found;
  }

  /// The steps that are reset and no longer in the job, which new ones may be under another name.
  [[nodiscard]] std::vector<std::string> renamed(Role role) const {
    std::vector<std::string> names;
    for (const std::string& name : resets_) {
      if (stored(name, role) != nullptr && node_named(graph_, name) == nullptr) names.push_back(name);
    }
    return names;
  }

  void find_inputs_of_reset_stages() {
    for (std::size_t left = graph_.nodes().size(); left > 0; --left) {
      const Node& node = *graph_.nodes()[left - 1];
      const bool is_new = stored(node.name, Role::stage) == nullptr;
      const bool is_reset =
          node.is_stage() && (is_new ? !renamed(Role::stage).empty() : resets_.contains(node.name));
      const auto feeds_one = [this](const Wire& output) { return feeds_reset_stage_.contains(output.batch); };
      if (!is_reset && std::ranges::none_of(node.outputs, feeds_one)) continue;
      for (const Wire& input : node.inputs) feeds_reset_stage_.insert(input.batch);
    }
  }

  [[nodiscard]] Lineage lineage_of(const SourceNode& source) const {
    std::string name = source.name;
    if (!earlier_.sources.contains(name)) {
      const std::vector<std::string> names = renamed(Role::source);
      if (names.empty()) return {.joins = name};
      name = names.front();
    }
    const SavedSource& saved = earlier_.sources.at(name);
    Lineage lineage{.watermark = saved.watermark, .latest = saved.finished ? min_time : saved.watermark};
    lineage.records = counts_of(name).accepted;
    (resets_.contains(name) ? lineage.repeats : lineage.goes_on) = source.name;
    lineage.is_retimed = !source_differences(earlier_.manifest.steps.at(name), source, "its").empty();
    const Duration delay = source.time_rules().delay.value_or(Duration{});
    for (const auto& [split_name, split] : saved.splits) {
      if (split.watermark > min_time && split.watermark < max_time)
        lineage.latest = std::max(lineage.latest, split.watermark + delay);
    }
    return lineage;
  }

  [[nodiscard]] Predecessor predecessor_of(const Stage& stage) const {
    Predecessor all;
    const bool is_new = stored(stage.name, Role::stage) == nullptr;
    for (const std::string& name : is_new ? renamed(Role::stage) : std::vector{stage.name}) {
      const SavedStep& step = earlier_.manifest.steps.at(name);
      const bool fired_early = may_fire_early(part_of(step, "trigger")) && counts_of(name).panes > 0;
      all.exists = true;
      all.was_flushed = all.was_flushed || !step.has_record;
      all.fired_early = all.fired_early || fired_early;
      all.accumulated = all.accumulated || (fired_early && part_of(step, "mode") != "discarding");
      const auto found = earlier_.history.stages.find(name);
      const bool is_found = found != earlier_.history.stages.end();
      all.elements = std::max(all.elements, counts_of(name).in + (is_found ? found->second.missed : 0));
      if (!is_found) continue;
      const Timestamp given =
          std::max(found->second.given_before, all.progress ? all.progress->given_before : min_time);
      if (!all.progress || all.progress->watermark < found->second.watermark) all.progress = found->second;
      all.progress->given_before = given;
    }
    return all;
  }

  /// 0.1.0 stored no progress, so any window that the watermark had passed may have given a pane.
  [[nodiscard]] static StageProgress progress_of_first_release(const Stage& stage, const Lineage& lineage) {
    const Timestamp reached = lineage.watermark == max_time ? lineage.latest : lineage.watermark;
    return {.given_before = reached, .forgotten_before = reached - stage.strategy.lateness};
  }

  /// Turns `lineage` from that of the stage's input to that of its output.
  void start(const Stage& stage, Lineage& lineage) {
    const Predecessor before = predecessor_of(stage);
    const SavedStep* saved = stored(stage.name, Role::stage);
    const std::string table = std::exchange(lineage.table, {});
    if (saved != nullptr && !resets_.contains(stage.name)) {
      if (lineage.repeats.empty()) {
        if (before.was_flushed && !lineage.joins.empty()) refuse_new_source(stage, lineage);
        plan_.stages[stage.name] = before.progress.value_or(progress_of_first_release(stage, lineage));
        if (stage.is_table && saved->keys > 0) lineage.table = stage.name;
        return;
      }
      if (!lineage.goes_on.empty() && (saved->bytes > 0 || before.was_flushed)) refuse_mixed(stage, lineage);
      plan_.discarded.insert(stage.name);
      plan_.notices.push_back(
          fmt::format("reset step '{}' too, as it would count the records of '{}' twice: {}", stage.name,
                      lineage.repeats, describe_loss(stage.name, *saved)));
    }
    if (stage.lookup != nullptr) return;
    if (!table.empty()) refuse_missed_rows(stage, table);
    if (stage.is_table && !lineage.goes_on.empty() && lineage.records > 0)
      refuse_missed_changes(stage, lineage);
    if (stage.groups) lineage.is_dropped = false;
    if (lineage.is_retimed && lineage.goes_on.empty()) return;
    if (lineage.goes_on.empty()) return rebuild(stage, before, lineage);
    start_midway(stage, before, lineage);
  }

  /// A lookup gives out its records alone, so its table may be read again. It must be, if the lookup is
  /// empty.
  void follow_records(const Stage& stage, const std::map<std::size_t, Lineage>& lineages, Lineage& output,
                      Lineage& dropped) const {
    const Lineage& table = lineages.at(stage.lookup->table.batch);
    if (!plan_.stages.contains(stage.name) && !table.goes_on.empty() && table.records > 0) {
      throw StateMismatch(
          table.goes_on,
          fmt::format("step '{0}' starts empty, and would lack the rows of its table that '{1}' "
                      "has already read. Reset '{1}' to read them again",
                      stage.name, table.goes_on));
    }
    output = lineages.at(stage.lookup->records.batch);
    // It could not give a retraction the columns that its row has had.
    if (!plan_.stages.contains(stage.name) && !output.table.empty()) refuse_missed_rows(stage, output.table);
    if (output.repeats.empty()) dropped = {};
  }

  /// For an empty stage that will get all of its input. It keeps back the results that it has given before.
  void rebuild(const Stage& stage, const Predecessor& before, Lineage& lineage) {
    if (lineage.repeats.empty() || !before.exists || before.was_flushed || !stage.groups) return;
    // Its early panes come again, so a later stage is rebuilt too, and needs the panes of all windows.
    if (before.fired_early && stage.line_is_read) return;
    // So does a later stage that is reset.
    if (feeds_reset_stage_.contains(stage.outputs.front().batch)) return;
    Timestamp reached =
        credible(before.progress ? std::max(before.progress->watermark, before.progress->closed_from)
                                 : lineage.watermark);
    // Windows after the last pane have had no result, however far a wrong clock had moved the watermark.
    if (before.progress) reached = std::min(reached, before.progress->given_before);
    plan_.stages[stage.name] = {
        .closed_before = reached, .closed_from = reached, .given_before = reached, .missed = before.elements};
    if (!before.fired_early) lineage.goes_on = std::exchange(lineage.repeats, {});
    if (reached == min_time) return;
    plan_.notices.push_back(fmt::format(
        "step '{}' counts its open windows again; those that end by {} have had their results, and "
        "give no more",
        stage.name, to_string(reached)));
  }

  /// For an empty stage that has missed some of its input. A window that has had a result takes nothing more.
  void start_midway(const Stage& stage, const Predecessor& before, Lineage& lineage) {
    if (!before.exists && stage.strategy.is_global()) return;
    StageProgress progress = before.progress.value_or(
        StageProgress{.watermark = lineage.watermark == max_time ? lineage.latest : lineage.watermark});
    if (!stage.gives_results()) {
      if (lineage.repeats.empty()) plan_.stages[stage.name] = progress;
      return;
    }
    progress.closed_before = std::max(progress.closed_before, progress.watermark);
    progress.closed_from = min_time;
    progress.missed = before.exists ? before.elements : lineage.records;
    if (before.fired_early || before.was_flushed) {
      const Timestamp latest = std::max(lineage.latest, progress.watermark);
      progress.closed_before = std::max(progress.closed_before, end_of_windows_at(stage.strategy, latest));
    }
    if (!before.progress) progress.given_before = progress.closed_before;
    plan_.stages[stage.name] = progress;
    if (stage.strategy.is_global()) {
      if (before.accumulated) lineage.starts_over = stage.name;
      return;
    }
    if (stage.groups) lineage.repeats.clear();
    if (progress.closed_before == min_time) return;
    plan_.notices.push_back(
        fmt::format("step '{}' starts empty: records are late for its windows that end by {}, and its other "
                    "windows lack any that were read before now",
                    stage.name, to_string(progress.closed_before)));
  }

  /// A watermark that leapt from the past into the future followed a wrong clock, which a reset should undo.
  [[nodiscard]] Timestamp credible(Timestamp watermark) const {
    const std::optional<SavedLeap>& leap = earlier_.manifest.leap;
    const Timestamp then = earlier_.manifest.taken_at;
    const auto leapt_past = [&](Timestamp time) {
      return leap && leap->from < time && leap->to > time && watermark > time;
    };
    if (leap && leapt_past(then + std::chrono::days{1})) return leap->from;
    return leapt_past(then + tolerated_skew) ? then : watermark;
  }

  /// Only a sink that takes part in checkpoints has promised to write each result once. One for dropped
  /// records may take part only in the runs in which it gets some.
  void check_sink(const Graph::SinkEntry& sink, const Lineage& lineage) const {
    const std::string& name = sink.node->name;
    const SavedStep* saved = stored(name, Role::sink);
    if (saved == nullptr || resets_.contains(name) || counts_of(name).in == 0) return;
    if (lineage.is_dropped && !lineage.repeats.empty()) {
      throw StateMismatch(
          name,
          fmt::format("with '{}' reset, step '{}' could keep again the late or bad records that it has kept. "
                      "Move those away, and reset this step too",
                      lineage.repeats, name));
    }
    if (!saved->has_record) return;
    if (!lineage.repeats.empty() && !sink.traits.updates) {
      throw StateMismatch(name,
                          fmt::format("with '{}' reset, step '{}' would write again what it has written. "
                                      "Use new state and a new output, or reset this step too",
                                      lineage.repeats, name));
    }
    if (lineage.starts_over.empty()) return;
    throw StateMismatch(
        name,
        fmt::format("with '{}' reset, step '{}' would follow the totals that it has written with ones that "
                    "lack all earlier records. Reset the source to count them again, or this step too",
                    lineage.starts_over, name));
  }

  [[noreturn]] static void refuse_new_source(const Stage& stage, const Lineage& lineage) {
    throw StateMismatch(
        stage.name, fmt::format("step '{}' has finished and closed all windows, so it cannot take up '{}'. "
                                "Use new state, or reset the step to start it empty",
                                stage.name, lineage.joins));
  }

  [[noreturn]] static void refuse_missed_rows(const Stage& stage, const std::string& table) {
    throw StateMismatch(stage.name,
                        fmt::format("step '{}' would start without the rows that '{}' already has. Reset the "
                                    "source of that table, to read all its changes again",
                                    stage.name, table));
  }

  [[noreturn]] static void refuse_missed_changes(const Stage& stage, const Lineage& lineage) {
    throw StateMismatch(stage.name,
                        fmt::format("step '{}' would be a table without the changes that '{}' has "
                                    "already read. Reset that source, to read them again",
                                    stage.name, lineage.goes_on));
  }

  [[noreturn]] static void refuse_mixed(const Stage& stage, const Lineage& lineage) {
    throw StateMismatch(stage.name,
                        fmt::format("step '{}' would count the records of '{}' twice, and cannot be emptied "
                                    "without losing those of '{}'. Reset all its sources, or the step itself",
                                    stage.name, lineage.repeats, lineage.goes_on));
  }

  [[nodiscard]] std::string describe_loss(const std::string& name, const SavedStep& step) const {
    if (step.role == Role::source) {
      return fmt::format("discarded its watermark and its place in {}",
                         number_of(earlier_.sources.at(name).splits.size(), "input"));
    }
    if (step.role == Role::stage && step.bytes > 0) {
      return step.keys > 0 ? "discarded the state of " + number_of(step.keys, "key")
                           : "discarded its side input, and the elements that waited for it";
    }
    if (step.role != Role::sink || !step.has_record) return "it held nothing";
    return earlier_.manifest.committed
               ? "discarded its place in its output, and any checkpointed rows of parts that were still open"
               : "discarded its place in its output, any checkpointed rows of parts that were still open, "
                 "and whatever the last run had not yet committed";
  }

  void tell_of_reset(const std::string& name) {
    const auto step = earlier_.manifest.steps.find(name);
    plan_.notices.push_back(
        fmt::format("reset step '{}': {}", name,
                    step == earlier_.manifest.steps.end() ? "it is new" : describe_loss(name, step->second)));
  }

  const Graph& graph_;
  const EarlierRun& earlier_;
  const std::set<std::string>& resets_;
  RunSummary summary_ = summary_in(earlier_.manifest);
  std::set<std::size_t> feeds_reset_stage_;  ///< Batches, also those that do so through other steps.
  FreshStarts plan_;
};

}  // namespace

std::string number_of(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

FreshStarts plan_fresh_starts(const Graph& graph, const EarlierRun& earlier, std::set<std::string> discarded,
                              const std::set<std::string>& resets) {
  return FreshStartPlanner{graph, earlier, std::move(discarded), resets}.plan();
}

}  // namespace tidemark::detail
