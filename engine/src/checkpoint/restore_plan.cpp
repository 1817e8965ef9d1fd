#include "checkpoint/restore_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "checkpoint/compatibility.hpp"
#include "graph/lookup_timing.hpp"
#include "windowing/window_kinds.hpp"

// When a step is new or reset, the steps after it may get elements for a second time, or never get some. This
// file follows each stream down the graph, and decides where each stage starts.
//
// Say a job's source is reset, and its hourly counts have reached 12:30. The grouping would count every
// record twice, so it is emptied too. It then counts all again, but keeps back the windows that end by 12:30,
// since the sink has had those. If instead only the grouping is reset, the source goes on, and the user is
// told that the window from 12:00 lacks its first half.

namespace tidemark::detail {
namespace {

/// How far a clock that is right may be ahead of the system's.
constexpr std::chrono::minutes tolerated_skew{10};

/// How a stream stands to what it was in earlier runs. Each name is that of one step to blame, or is empty.
struct StreamPast {
  std::string repeats;      ///< A source whose earlier elements come again.
  std::string goes_on;      ///< A source whose earlier elements do not come again.
  std::string joins;        ///< A source that is new.
  std::string starts_over;  ///< A stage whose totals begin again from nothing.
  std::string table;        ///< A table that has rows from earlier runs, which it will not give again.
  /// The stream's event times have another meaning, so earlier ones say nothing.
  bool is_retimed = false;
  bool is_dropped = false;  ///< The stream has late or bad records.

  Timestamp watermark = max_time;  ///< The least watermark that the stream's sources had reached.
  Timestamp latest = min_time;     ///< The latest event time that their watermarks tell of.
  std::uint64_t records = 0;       ///< How many records the sources had given.

  void add(const StreamPast& other) {
    for (const auto name : {&StreamPast::repeats, &StreamPast::goes_on, &StreamPast::joins,
                            &StreamPast::starts_over, &StreamPast::table}) {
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
  /// The old stage may have emitted results for windows that the watermark has not passed.
  bool fired_early = false;
  bool accumulated = false;
  std::uint64_t elements = 0;  ///< How many elements the old stage's input has had.
  std::optional<StageProgress> progress;
};

std::string part_of(const SavedStep& step, const std::string& part) {
  const auto found = step.definition.find(part);
  return found == step.definition.end() ? "" : found->second;
}

/// A checkpoint has the trigger only in words, which are empty for a step that is no grouping.
bool may_fire_early(const std::string& trigger) {
  const bool waits = trigger.starts_with("watermark") && trigger.find("early") == std::string::npos;
  return !waits && trigger != "default" && trigger != "never" && !trigger.empty();
}

/// The end of the last window that has begun by `time`. Sessions and the global window have none to tell.
Timestamp end_of_windows_at(const WindowingStrategy& strategy, Timestamp time) {
  if (strategy.is_global() || strategy.windows->merges() || time <= min_time || time >= end_of_global_window)
    return min_time;
  std::vector<Window> windows;
  assign_checked(*strategy.windows, time, windows);
  for (const Window& window : windows) time = std::max(time, window.end);
  return time;
}

class RestorePlanner {
 public:
  RestorePlanner(const Graph& graph, const EarlierRun& earlier, std::set<std::string> discarded,
                 const std::set<std::string>& resets)
      : graph_(graph), earlier_(earlier), resets_(resets), plan_{.discarded = std::move(discarded)} {}

  RestorePlan plan() && {
    for (const std::string& name : resets_) {
      if (earlier_.manifest.number > 0) tell_of_reset(name);
    }
    find_inputs_of_reset_stages();
    std::map<std::size_t, StreamPast> pasts;  // The key is the index of a stream's batch.
    for (const auto& node : graph_.nodes()) {
      StreamPast past;
      for (const Wire& input : node->inputs) past.add(pasts[input.batch]);
      if (const auto* source = dynamic_cast<const SourceNode*>(node.get())) past = past_of(*source);
      // Late and bad records are a second output. They are no results, and matter only if they come again.
      StreamPast dropped = past.repeats.empty() ? StreamPast{} : past;
      dropped.is_dropped = !past.repeats.empty();
      if (const auto* stage = dynamic_cast<const Stage*>(node.get())) start(*stage, past);
      if (const auto* stage = dynamic_cast<const Stage*>(node.get());
          stage != nullptr && stage->lookup != nullptr)
        follow_records(*stage, pasts, past, dropped);
      for (std::size_t i = 0; i < node->outputs.size(); ++i)
        pasts[node->outputs[i].batch] = i == 0 || node->role() == Role::stateless ? past : dropped;
    }
    for (const Graph::SinkEntry& sink : graph_.sinks())
      check_sink(sink, pasts[sink.node->inputs.front().batch]);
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

  /// The steps that are reset and no longer in the job. New steps may be these under another name.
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

  [[nodiscard]] StreamPast past_of(const SourceNode& source) const {
    std::string name = source.name;
    if (!earlier_.sources.contains(name)) {
      const std::vector<std::string> names = renamed(Role::source);
      if (names.empty()) return {.joins = name};
      name = names.front();
    }
    const SavedSource& saved = earlier_.sources.at(name);
    StreamPast past{.watermark = saved.watermark, .latest = saved.finished ? min_time : saved.watermark};
    past.records = counts_of(name).accepted;
    (resets_.contains(name) ? past.repeats : past.goes_on) = source.name;
    past.is_retimed = !source_differences(earlier_.manifest.steps.at(name), source, "its").empty();
    const Duration delay = source.time_rules().delay.value_or(Duration{});
    for (const auto& [split_name, split] : saved.splits) {
      if (split.watermark > min_time && split.watermark < max_time)
        past.latest = std::max(past.latest, split.watermark + delay);
    }
    return past;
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

  /// Release 0.1.0 stored no progress, so any window that the watermark had passed may have given a pane.
  [[nodiscard]] static StageProgress progress_of_first_release(const Stage& stage, const StreamPast& past) {
    const Timestamp reached = past.watermark == max_time ? past.latest : past.watermark;
    return {.given_before = reached, .forgotten_before = reached - stage.strategy.lateness};
  }

  /// Decides where a stage starts, and turns `past` from that of its input to that of its output.
  void start(const Stage& stage, StreamPast& past) {
    const Predecessor before = predecessor_of(stage);
    const SavedStep* saved = stored(stage.name, Role::stage);
    const std::string table = std::exchange(past.table, {});
    if (saved != nullptr && !resets_.contains(stage.name)) {
      if (past.repeats.empty()) {
        if (before.was_flushed && !past.joins.empty()) refuse_new_source(stage, past);
        plan_.stages[stage.name] = before.progress.value_or(progress_of_first_release(stage, past));
        if (stage.is_table && saved->keys > 0) past.table = stage.name;
        return;
      }
      if (!past.goes_on.empty() && (saved->bytes > 0 || before.was_flushed)) refuse_mixed(stage, past);
      plan_.discarded.insert(stage.name);
      plan_.notices.push_back(
          fmt::format("reset step '{}' too, as it would count the records of '{}' twice: {}", stage.name,
                      past.repeats, describe_loss(stage.name, *saved)));
    }
    if (stage.lookup != nullptr) return;
    if (!table.empty()) refuse_missed_rows(stage, table);
    if (stage.is_table && !past.goes_on.empty() && past.records > 0) refuse_missed_changes(stage, past);
    if (stage.groups) past.is_dropped = false;
    if (past.is_retimed && past.goes_on.empty()) return;
    if (past.goes_on.empty()) return rebuild(stage, before, past);
    start_midway(stage, before, past);
  }

  /// A lookup gives out only its records, so its table may be read again, and must be if the lookup starts
  /// empty.
  void follow_records(const Stage& stage, const std::map<std::size_t, StreamPast>& pasts, StreamPast& output,
                      StreamPast& dropped) const {
    const StreamPast& table = pasts.at(stage.lookup->table.batch);
    if (!plan_.stages.contains(stage.name) && !table.goes_on.empty() && table.records > 0) {
      throw StateMismatch(
          table.goes_on,
          fmt::format("step '{0}' starts empty, and would lack the rows of its table that '{1}' "
                      "has already read. Reset '{1}' to read them again",
                      stage.name, table.goes_on));
    }
    output = pasts.at(stage.lookup->records.batch);
    // An empty lookup could not give a retraction the columns that its row has had.
    if (!plan_.stages.contains(stage.name) && !output.table.empty()) refuse_missed_rows(stage, output.table);
    if (output.repeats.empty()) dropped = {};
  }

  /// Starts an empty stage that will get all of its input. The stage keeps back the results that it has given
  /// before.
  void rebuild(const Stage& stage, const Predecessor& before, StreamPast& past) {
    if (past.repeats.empty() || !before.exists || before.was_flushed || !stage.groups) return;
    // The stage's early panes come again, so a later stage is rebuilt too, and needs the panes of all
    // windows.
    if (before.fired_early && stage.watermark_is_read) return;
    // A later stage that is reset also needs the panes of all windows.
    if (feeds_reset_stage_.contains(stage.outputs.front().batch)) return;
    Timestamp reached =
        credible(before.progress ? std::max(before.progress->watermark, before.progress->closed_from)
                                 : past.watermark);
    // Windows after the last pane have had no result, however far a wrong clock had moved the watermark.
    if (before.progress) reached = std::min(reached, before.progress->given_before);
    plan_.stages[stage.name] = {
        .closed_before = reached, .closed_from = reached, .given_before = reached, .missed = before.elements};
    if (!before.fired_early) past.goes_on = std::exchange(past.repeats, {});
    if (reached == min_time) return;
    plan_.notices.push_back(fmt::format(
        "step '{}' counts its open windows again; those that end by {} have had their results, and "
        "give no more",
        stage.name, to_string(reached)));
  }

  /// Starts an empty stage that has missed some of its input. A window that has had a result takes nothing
  /// more.
  void start_midway(const Stage& stage, const Predecessor& before, StreamPast& past) {
    if (!before.exists && stage.strategy.is_global()) return;
    StageProgress progress = before.progress.value_or(
        StageProgress{.watermark = past.watermark == max_time ? past.latest : past.watermark});
    if (!stage.gives_results()) {
      if (past.repeats.empty()) plan_.stages[stage.name] = progress;
      return;
    }
    progress.closed_before = std::max(progress.closed_before, progress.watermark);
    progress.closed_from = min_time;
    progress.missed = before.exists ? before.elements : past.records;
    if (before.fired_early || before.was_flushed) {
      const Timestamp latest = std::max(past.latest, progress.watermark);
      progress.closed_before = std::max(progress.closed_before, end_of_windows_at(stage.strategy, latest));
    }
    if (!before.progress) progress.given_before = progress.closed_before;
    plan_.stages[stage.name] = progress;
    if (stage.strategy.is_global()) {
      if (before.accumulated) past.starts_over = stage.name;
      return;
    }
    if (stage.groups) past.repeats.clear();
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

  /// Refuses a sink that would write results twice. Only a sink that takes part in checkpoints has promised
  /// to write each result once. A sink for dropped records may take part only in the runs in which it gets
  /// some.
  void check_sink(const Graph::SinkEntry& sink, const StreamPast& past) const {
    const std::string& name = sink.node->name;
    const SavedStep* saved = stored(name, Role::sink);
    if (saved == nullptr || resets_.contains(name) || counts_of(name).in == 0) return;
    if (past.is_dropped && !past.repeats.empty()) {
      throw StateMismatch(
          name,
          fmt::format("with '{}' reset, step '{}' could keep again the late or bad records that it has kept. "
                      "Move those away, and reset this step too",
                      past.repeats, name));
    }
    if (!saved->has_record) return;
    if (!past.repeats.empty() && !sink.traits.updates) {
      throw StateMismatch(name,
                          fmt::format("with '{}' reset, step '{}' would write again what it has written. "
                                      "Use new state and a new output, or reset this step too",
                                      past.repeats, name));
    }
    if (past.starts_over.empty()) return;
    throw StateMismatch(
        name,
        fmt::format("with '{}' reset, step '{}' would follow the totals that it has written with ones that "
                    "lack all earlier records. Reset the source to count them again, or this step too",
                    past.starts_over, name));
  }

  [[noreturn]] static void refuse_new_source(const Stage& stage, const StreamPast& past) {
    throw StateMismatch(
        stage.name, fmt::format("step '{}' has finished and closed all windows, so it cannot take up '{}'. "
                                "Use new state, or reset the step to start it empty",
                                stage.name, past.joins));
  }

  [[noreturn]] static void refuse_missed_rows(const Stage& stage, const std::string& table) {
    throw StateMismatch(stage.name,
                        fmt::format("step '{}' would start without the rows that '{}' already has. Reset the "
                                    "source of that table, to read all its changes again",
                                    stage.name, table));
  }

  [[noreturn]] static void refuse_missed_changes(const Stage& stage, const StreamPast& past) {
    throw StateMismatch(stage.name,
                        fmt::format("step '{}' would be a table without the changes that '{}' has "
                                    "already read. Reset that source, to read them again",
                                    stage.name, past.goes_on));
  }

  [[noreturn]] static void refuse_mixed(const Stage& stage, const StreamPast& past) {
    throw StateMismatch(stage.name,
                        fmt::format("step '{}' would count the records of '{}' twice, and cannot be emptied "
                                    "without losing those of '{}'. Reset all its sources, or the step itself",
                                    stage.name, past.repeats, past.goes_on));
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
  /// The batches that feed a reset stage, directly or through other steps.
  std::set<std::size_t> feeds_reset_stage_;
  RestorePlan plan_;
};

}  // namespace

EarlierRun read_earlier_run(const Store& store, const Manifest& manifest, const History& history) {
  EarlierRun earlier{manifest, history};
  for (const auto& [name, step] : manifest.steps) {
    if (step.role == Role::source) earlier.sources[name] = read_source(store, name);
  }
  return earlier;
}

std::string number_of(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

RestorePlan plan_restore(const Graph& graph, const EarlierRun& earlier, std::set<std::string> discarded,
                         const std::set<std::string>& resets) {
  return RestorePlanner{graph, earlier, std::move(discarded), resets}.plan();
}

}  // namespace tidemark::detail
