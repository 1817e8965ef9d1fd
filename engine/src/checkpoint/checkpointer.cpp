#include "checkpoint/checkpointer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <system_error>
#include <tuple>

#include "checkpoint/compatibility.hpp"
#include "checkpoint/resets.hpp"
#include "checkpoint/restore_plan.hpp"
#include "tidemark/detail/capabilities.hpp"
#include "tidemark/detail/spool_names.hpp"
#include "tidemark/detail/sync_directory.hpp"

namespace tidemark::detail {
namespace {

std::string new_job_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

template <class Call>
void for_each_transaction(const Graph& graph, Snapshot& snapshot, const Call& call) {
  for (const auto& node : graph.nodes()) {
    try {
      if (NodeSnapshot& part = snapshot.nodes[node->index]; part.transaction) call(part);
    } catch (...) {
      node->throw_failed_unless_error();
    }
  }
}

/// A grouping's panes by timing are among the remembered values, since 0.1.0 has no other place for them.
std::string timings_key(const Node& stage) { return "panes by timing of " + stage.name; }

void store_timings(const Node& stage, const PanesByTiming& panes, Manifest& manifest) {
  if (panes != PanesByTiming{}) manifest.remembered[timings_key(stage)] = to_bytes(std::tuple_cat(panes));
}

PanesByTiming timings_in(const Manifest& manifest, const Node& stage) {
  const auto saved = manifest.remembered.find(timings_key(stage));
  if (saved == manifest.remembered.end() || !manifest.steps.contains(stage.name)) return {};
  const auto [early, on_time, late] = from_bytes<decltype(std::tuple_cat(PanesByTiming{}))>(saved->second);
  return {early, on_time, late};
}

/// Errors are ignored: a file that stays does no harm, and the next run tries again.
void remove_spools(const std::vector<std::filesystem::path>& files) {
  if (files.empty()) return;
  std::error_code ignored;
  for (const std::filesystem::path& file : files) std::filesystem::remove(file, ignored);
  ignored = sync_directory(files.front().parent_path());
}

}  // namespace

Checkpointer::Checkpointer(const Graph& graph, StateOptions options, std::shared_ptr<Store> store,
                           const Clock& clock, Notify notify, std::function<void(const Checkpoint&)> on_done,
                           StoreAccess access)
    : graph_(graph),
      options_(std::move(options)),
      clock_(clock),
      notify_(std::move(notify)),
      on_done_(std::move(on_done)),
      store_(std::move(store)) {
  if (std::optional<Manifest> found = read_manifest(*store_)) {
    last_ = std::move(*found);
  } else {
    // The job's id is stored at once, since sinks may act under it before the first checkpoint.
    last_.job_id = new_job_id();
    if (access == StoreAccess::write) write(last_, {});
  }

  fit_to_graph();
  if (access == StoreAccess::write && !options_.store) sweep_spools();
  for (const auto& [name, step] : last_.steps) {
    if (step.has_record) records_[name] = read_record(*store_, name);
  }
  for (const Remembered& each : graph.remembered()) {
    if (last_.remembered.contains(each.name)) each.restore(last_.remembered.at(each.name));
  }
}

/// Leaves out of the last checkpoint what the graph does not go on with.
void Checkpointer::fit_to_graph() {
  const History history = read_history(*store_);
  const EarlierRun earlier = read_earlier_run(*store_, last_, history);
  Resets resets = resets_to_make(graph_, last_, history, options_.reset_steps);
  for (const std::string& notice : resets.notices) notify_(notice);
  RestorePlan plan = plan_restore(
      graph_, earlier, steps_to_discard(graph_, last_, resets.steps, store_->name()), resets.steps);
  for (const auto& [name, saved] : earlier.sources) {
    const auto* source = dynamic_cast<const SourceNode*>(node_named(graph_, name));
    if (source == nullptr || !resets.steps.contains(name)) continue;
    if (auto* resettable = dynamic_cast<Resettable*>(&source->reader->source()))
      resettable->start_over(saved.own);
  }

  history_ = {std::move(plan.stages), std::move(resets.done)};
  discarded_ = std::move(plan.discarded);
  notices_ = std::move(plan.notices);
  revise_stages();
  std::erase_if(last_.steps, [this](const auto& step) { return discarded_.contains(step.first); });
  const auto is_new = [this](const auto& node) {
    return !node->name.empty() && !last_.steps.contains(node->name);
  };
  has_news_ = !discarded_.empty() || !notices_.empty() || history_.resets != history.resets ||
              std::ranges::any_of(graph_.nodes(), is_new);
}

/// Lets each grouping that has changed begin a revision, which holds once a checkpoint has it, as a reset
/// does.
void Checkpointer::revise_stages() {
  const StoredStages stored = stored_stages(last_);
  const StoredStages none;
  for (const auto& node : graph_.nodes()) {
    Revisable* const revisable = revisable_of(*node);
    if (revisable == nullptr) continue;
    const std::string news =
        revisable->revise(discarded_.contains(node->name) ? none : stored, node->definition);
    if (!news.empty()) notices_.push_back(fmt::format("step '{}' {}", node->name, news));
    if (revisable->revision() > 0) dynamic_cast<Stage&>(*node).keyed_state()->remake();
  }
}

/// Removes the files of waiting output that earlier runs have left, except those of a commit that may be
/// owed. Even a sink that is being reset keeps its own, as the reset holds only once a checkpoint has it.
void Checkpointer::sweep_spools() {
  std::vector<std::filesystem::path> needless;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(options_.directory, ignored)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(spool_prefix)) continue;
    const bool may_be_owed = !last_.committed && name.starts_with(spool_prefix_of(last_.number));
    (may_be_owed ? old_spools_ : needless).push_back(entry.path());
  }
  remove_spools(needless);
}

std::optional<SavedSource> Checkpointer::saved(const SourceNode& source) const {
  const auto record = records_.find(source.name);
  return record == records_.end() ? std::nullopt : std::optional{from_bytes<SavedSource>(record->second)};
}

bool Checkpointer::has_nothing_to_do() const {
  return last_.finished && last_.committed && std::ranges::all_of(graph_.nodes(), [this](const auto& node) {
           return node->role() != Role::source || records_.contains(node->name);
         });
}

void Checkpointer::restore_stages() {
  std::set<std::size_t> finished;
  for (const auto& node : graph_.nodes()) {
    const auto* source = dynamic_cast<const SourceNode*>(node.get());
    if (source != nullptr && saved(*source).value_or(SavedSource{}).finished) finished.insert(node->index);
  }
  const std::vector<const Node*> flushed = graph_.stages_fed_only_by(finished);

  for (const auto& node : graph_.nodes()) {
    auto* const stage = dynamic_cast<Stage*>(node.get());
    if (stage == nullptr) continue;
    restore_stage(*stage, std::ranges::count(flushed, stage) > 0);
  }
}

void Checkpointer::restore_stage(Stage& stage, bool is_flushed) {
  Segments& segments = segments_.try_emplace(stage.name, segments_prefix(stage.name)).first->second;
  KeyedState* const keys = stage.keyed_state();
  if (keys != nullptr) keys->log_changes();
  stage.resume(history_.stages[stage.name]);
  stage.panes_by_timing = timings_in(last_, stage);
  try {
    if (is_flushed) stage.restore_flushed();
    if (!records_.contains(stage.name) || stage.flushed()) return;
    stage.restore(records_.at(stage.name));
    segments.read(*store_, [keys](const KeyRecord& record) {
      if (keys != nullptr) keys->restore_key(record);
    });
  } catch (const std::exception& error) {
    throw Error(
        fmt::format("cannot restore step '{}' from {}: {}", stage.name, store_->name(), error.what()));
  }
  if (segments.keys() != last_.steps.at(stage.name).keys) {
    throw Error(fmt::format("{} is damaged (step '{}' has lost keys); restore it from a copy", store_->name(),
                            stage.name));
  }
  const std::string why = stage.revisable != nullptr ? stage.revisable->objection_to_windows() : "";
  if (!why.empty()) refuse_step(stage.name, store_->name(), why);
}

Recovery Checkpointer::recovery_of(const Node& sink) const {
  const auto record = records_.find(sink.name);
  return {.job_id = last_.job_id,
          .step = sink.name,
          .delivery = options_.delivery,
          .checkpoint = last_.number,
          .prepared = record == records_.end() ? std::nullopt : std::optional{record->second},
          .committed = last_.committed,
          .directory = options_.store ? "" : options_.directory,
          .from_backup = store_->is_backup()};
}

std::unique_ptr<Snapshot> Checkpointer::begin(bool last) const {
  auto snapshot = std::make_unique<Snapshot>(Checkpoint{last_.number + 1, last});
  for (const auto& node : graph_.nodes())
    snapshot->nodes.emplace_back().groups.resize(node->is_stage() ? key_groups : 0);
  for (const Remembered& each : graph_.remembered()) snapshot->remembered[each.name] = each.save();
  return snapshot;
}

void Checkpointer::complete(Snapshot& snapshot) {
  for_each_transaction(graph_, snapshot,
                       [](NodeSnapshot& part) { part.record = part.transaction->prepare(); });

  Manifest manifest{.job_id = last_.job_id,
                    .number = snapshot.checkpoint.number,
                    .taken_at = clock_.system_time(),
                    .committed = false,
                    .finished = snapshot.checkpoint.finished,
                    .clock = snapshot.clock,
                    .steps_taken = snapshot.steps_taken,
                    .remembered = std::move(snapshot.remembered)};
  WriteBatch changes;
  for (const std::string& name : std::exchange(discarded_, {})) {
    changes.erase(record_key(name));
    changes.erase_range(segments_prefix(name), end_of(segments_prefix(name)));
  }
  for (const auto& node : graph_.nodes()) {
    if (!node->name.empty()) add_step(*node, snapshot.nodes[node->index], manifest, changes);
  }
  store_summary(snapshot.summary, manifest);
  changes.put(history_key, to_bytes(history_));
  write(manifest, std::move(changes));
  last_ = std::move(manifest);
  remove_spools(std::exchange(old_spools_, {}));
  for (const std::string& notice : std::exchange(notices_, {})) notify_(notice);

  for_each_transaction(graph_, snapshot,
                       [](NodeSnapshot& part) { std::exchange(part.transaction, {})->commit(); });
  if (snapshot.checkpoint.last) {
    last_.committed = true;
    write(last_, {});
  }
  if (on_done_) on_done_(snapshot.checkpoint);
}

void Checkpointer::add_step(const Node& node, NodeSnapshot& part, Manifest& manifest, WriteBatch& changes) {
  SavedStep& step = manifest.steps[node.name];
  step = {.role = node.role(), .definition = node.definition, .has_record = part.record.has_value()};
  if (const Revisable* revisable = revisable_of(node)) step.revisions = revisable->revisions();
  if (node.is_stage()) {
    Segments& segments = segments_.at(node.name);
    part.flushed ? segments.erase_all(changes)
                 : segments.append(*store_, manifest.number, part.groups, changes);
    part.flushed ? void(history_.stages.erase(node.name)) : void(history_.stages[node.name] = part.progress);
    step.keys = segments.keys();
    store_timings(node, part.panes_by_timing, manifest);
    // The record of a stage begins with its watermark, which is not worth keeping a step for.
    step.bytes = segments.bytes() + (part.record ? part.record->size() - sizeof(Timestamp) : 0);
  }

  const auto stored = records_.find(node.name);
  if (!part.record) {
    if (records_.erase(node.name) > 0) changes.erase(record_key(node.name));
  } else if (stored == records_.end() || stored->second != *part.record) {
    changes.put(record_key(node.name), records_[node.name] = std::move(*part.record));
  }
}

void Checkpointer::write(const Manifest& manifest, WriteBatch changes) {
  changes.put(manifest_key, to_bytes(manifest));
  store_->write(changes);
}

}  // namespace tidemark::detail
