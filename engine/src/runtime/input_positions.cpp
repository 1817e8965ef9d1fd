#include <fmt/core.h>

#include "runtime/input_set.hpp"

// The part of `InputSet` that serves checkpoints: it saves where each split stands, and puts the splits of a
// later run back there.

namespace tidemark::detail {
namespace {

SavedReplay replay_in(const SplitMerge& merge, std::size_t fetcher) {
  const SourceWatermark& splits = merge.watermark(merge.source_of(fetcher));
  SavedReplay replay{.current = merge.split_of(fetcher)};
  for (std::size_t split = 0; split < splits.all_splits(); ++split) {
    replay.splits.push_back({.watermark = splits.of(split),
                             .idle = splits.is_idle(split),
                             .ended = !splits.is_idle(split) && !splits.is_active(split)});
  }
  return replay;
}

void restore_replay(const SavedReplay& replay, std::size_t fetcher, SplitMerge& merge,
                    RoundBuilder& builder) {
  const auto count = static_cast<std::uint32_t>(replay.splits.size());
  for (std::uint32_t split = 0; split < count; ++split) {
    builder.restore_event(fetcher, {SourceEvent::Kind::opened, split});
    merge.apply(fetcher, {SourceEvent::Kind::items, split});
    merge.resume_split(fetcher, replay.splits[split].watermark);
  }
  for (std::uint32_t split = 0; split < count; ++split) {
    if (replay.splits[split].idle) builder.restore_event(fetcher, {SourceEvent::Kind::idle, split});
    if (replay.splits[split].ended) builder.restore_event(fetcher, {SourceEvent::Kind::ended, split});
  }
  if (replay.current < count) merge.apply(fetcher, {SourceEvent::Kind::items, replay.current});
}

}  // namespace

void InputSet::resume(std::size_t source, std::optional<SavedSource> saved) {
  SourceState& state = sources_[source];
  state.is_saved = true;
  if (!saved) return;
  state.earlier = std::move(*saved);
  state.finished = state.earlier.finished;
  merge_.resume_source(source, state.finished ? max_time : state.earlier.watermark);
}

SavedSource InputSet::save(std::size_t source) {
  const SourceState& state = sources_[source];
  SavedSource saved = state.earlier;
  if (saved.finished) return saved;
  saved.watermark = merge_.watermark(source).get();
  try {
    saved.own = nodes_[source]->reader->source().save();
  } catch (...) {
    nodes_[source]->throw_failed_unless_error();
  }
  for (std::size_t fetcher = 0; fetcher < fetchers_.size(); ++fetcher) {
    if (merge_.source_of(fetcher) != source) continue;
    note_position(fetcher);
    SavedSplit& split = saved.splits[fetchers_[fetcher].saved_name] = fetchers_[fetcher].saved;
    split.rank = merge_.rank_of(fetcher);
    if (nodes_[source]->traits.replays) {
      saved.replay = replay_in(merge_, fetcher);
    } else {
      split.watermark = merge_.watermark(source).of(merge_.split_of(fetcher));
    }
  }
  return saved;
}

std::string InputSet::name_to_save(std::size_t source, const SplitBase& split) {
  const std::string name = split.name();
  const std::size_t before = sources_[source].times_named[name]++;
  if (name.empty()) return fmt::format("split {}", before);
  return before == 0 ? name : fmt::format("{} ({})", name, before + 1);
}

SavedSplit InputSet::resume_split(std::size_t source, const std::string& name, SplitBase& split) try {
  const auto found = sources_[source].earlier.splits.extract(name);
  if (!found) return {};
  SavedSplit& saved = found.mapped();
  if (saved.has_position) split.resume({saved.offset, saved.count}, saved.bookmark);
  saved.ended = saved.ended && !split.has_grown();
  return saved;
} catch (...) {
  nodes_[source]->throw_failed_unless_error();
}

void InputSet::restore_fetcher(std::size_t fetcher, RoundBuilder& builder) {
  const std::size_t source = merge_.source_of(fetcher);
  const SourceState& state = sources_[source];
  merge_.resume_rank(fetcher, fetchers_[fetcher].saved.rank);
  if (nodes_[source]->traits.replays) {
    restore_replay(state.earlier.replay.value_or(SavedReplay{}), fetcher, merge_, builder);
    return;
  }
  merge_.resume_split(fetcher, fetchers_[fetcher].saved.watermark);
  // What ended in a live source, such as a pipe, may have been opened anew.
  if (nodes_[source]->traits.endless) fetchers_[fetcher].saved.ended = false;
}

void InputSet::finish_resuming(RoundBuilder& builder, const Notify& notify) {
  for (std::size_t fetcher = 0; fetcher < fetchers_.size(); ++fetcher) {
    if (!fetchers_[fetcher].saved.ended) continue;
    merge_.set_aside(fetcher);
    builder.restore_event(fetcher, {SourceEvent::Kind::ended, merge_.split_of(fetcher)});
    --sources_[merge_.source_of(fetcher)].open_fetchers;
  }
  forget_lost_splits(notify);
}

void InputSet::dry_run(const Notify& notify) {
  for (std::size_t source = 0; source < nodes_.size(); ++source) {
    for (const auto& split : sources_[source].listed)
      static_cast<void>(resume_split(source, name_to_save(source, *split), *split));
  }
  forget_lost_splits(notify);
}

void InputSet::forget_lost_splits(const Notify& notify) {
  for (std::size_t source = 0; source < nodes_.size(); ++source) {
    if (sources_[source].finished) continue;
    const std::string& step = nodes_[source]->name;
    std::erase_if(sources_[source].earlier.splits, [&](const auto& each) {
      const auto& [name, split] = each;
      const bool goes_on = is_live(source) || nodes_[source]->is_incremental();
      if (!goes_on && !split.ended) {
        throw StateMismatch(step, fmt::format("step '{}' had not finished {}, which is no longer among its "
                                              "inputs. Put it back, or reset the step to read all afresh",
                                              step, name));
      }
      if (!split.ended) notify(fmt::format("{} is no longer among the inputs, and is forgotten", name));
      return is_live(source) || !split.ended;
    });
  }
}

/// Checks the splits of a source that has finished. Nothing more is read, but an input that has been replaced
/// should not pass for done.
void InputSet::verify_finished(std::size_t source) {
  if (const std::string& step = nodes_[source]->name; nodes_[source]->is_incremental()) {
    throw StateMismatch(
        step, fmt::format("step '{}' has finished and closed all windows, so no incremental run can go on "
                          "from there. Use new state",
                          step));
  }
  const SavedSource whole = sources_[source].earlier;
  for (const auto& split : std::exchange(sources_[source].listed, {})) {
    const std::string name = name_to_save(source, *split);
    if (!whole.splits.contains(name)) {
      const std::string& step = nodes_[source]->name;
      throw StateMismatch(step,
                          fmt::format("step '{}' has finished and closed all windows, so it cannot take up "
                                      "{}. Use new state, with incremental runs if more is to come, or reset "
                                      "the step to read all afresh",
                                      step, name));
    }
    static_cast<void>(resume_split(source, name, *split));
  }
  sources_[source].earlier = whole;
}

void InputSet::note_position(std::size_t fetcher) try {
  FetcherState& state = fetchers_[fetcher];
  if (!sources_[merge_.source_of(fetcher)].is_saved || !state.in_hand || state.in_hand->next_item == 0)
    return;
  const std::size_t item = state.in_hand->next_item - 1;
  const Position position = state.in_hand->chunk->position_after(item);
  state.saved.has_position = true;
  state.saved.offset = position.offset;
  state.saved.count = position.count;
  state.saved.bookmark = state.in_hand->chunk->bookmark(item);
  state.saved.clocks = state.in_hand->history();
} catch (...) {
  nodes_[merge_.source_of(fetcher)]->throw_failed_unless_error();
}

}  // namespace tidemark::detail
