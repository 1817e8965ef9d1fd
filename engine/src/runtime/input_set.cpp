#include "runtime/input_set.hpp"

#include <fmt/core.h>

#include "tidemark/detail/missing_fields.hpp"

namespace tidemark::detail {
namespace {

template <class Call>
void call_source(const SourceNode& node, const Call& call) try {
  call(*node.reader);
} catch (...) {
  node.throw_failed_unless_error();
}

/// A replay's splits are known by the places of their records.
void learn_names(const DecodedChunk& chunk, std::vector<std::string>& names) {
  const Entries& entries = chunk.entries;
  auto next_event = chunk.entries.events.begin();
  for (std::size_t item = 0; item + 1 < entries.size(); ++item) {
    if (entries[item].kind != Entry::Kind::event) continue;
    const SourceEvent& event = *next_event++;
    if (event.kind == SourceEvent::Kind::opened) names.emplace_back();
    const bool has_records =
        entries[item + 1].kind != Entry::Kind::event &&
        (event.kind == SourceEvent::Kind::items || event.kind == SourceEvent::Kind::peeked);
    if (has_records && event.split < names.size() && names[event.split].empty())
      names[event.split] = chunk.chunk->place(item + 1).split;
  }
}

}  // namespace

InputSet::InputSet(const Graph& graph, std::size_t threads, std::size_t chunk_size, Executor& executor,
                   const Clock& clock, SplitMerge& merge)
    : chunk_size_(chunk_size), merge_(merge) {
  for (const auto& node : graph.nodes()) {
    const auto* source = dynamic_cast<const SourceNode*>(node.get());
    if (source == nullptr) continue;
    nodes_.push_back(source);
    sources_.emplace_back(*source, graph.column_of(source->outputs.front()), threads, executor, clock);
    status_.push_back({source->name});
    merge.add_source(source->time_rules());
  }
}

InputSet::~InputSet() {
  for (FetcherState& state : fetchers_) {
    state.in_hand.reset();
    state.fetcher.drop_chunks();
  }
  fetchers_.clear();
  for (std::size_t source = 0; source < nodes_.size(); ++source) {
    sources_[source].listed.clear();
    if (sources_[source].opened) nodes_[source]->reader->source().close();
  }
}

void InputSet::open(const Notify& notify) {
  for (std::size_t source = 0; source < nodes_.size(); ++source) {
    SourceState& state = sources_[source];
    if (state.finished && nodes_[source]->traits.endless) continue;
    state.opened = true;
    call_source(*nodes_[source], [&](Reader& reader) {
      if (!state.earlier.own.empty()) reader.source().restore(state.earlier.own);
      if (nodes_[source]->is_incremental()) reader.source().expect_more();
      state.listed = reader.open(notify);
    });
    if (state.finished) verify_finished(source);
  }
}

void InputSet::add_new_fetchers(RoundBuilder& builder, RunControl& control) {
  for (std::size_t source = 0; source < nodes_.size(); ++source) {
    SourceState& state = sources_[source];
    if (state.listed.empty() && is_live(source)) {
      call_source(*nodes_[source],
                  [&](Reader& reader) { state.listed = reader.discover([&control] { control.wake(); }); });
    }
    for (auto& split : std::exchange(state.listed, {})) add_fetcher(source, std::move(split), builder);
  }
}

void InputSet::add_fetcher(std::size_t source, std::unique_ptr<SplitBase> split, RoundBuilder& builder) {
  SourceState& state = sources_[source];
  std::string name = split->name();
  std::string saved_name = state.is_saved ? name_to_save(source, *split) : "";
  SavedSplit saved = resume_split(source, saved_name, *split);

  FetcherState& added = fetchers_.emplace_back(state.group, std::move(split), chunk_size_, saved.clocks);
  added.saved_name = std::move(saved_name);
  added.saved = std::move(saved);
  ++state.open_fetchers;
  const std::size_t fetcher = merge_.add_fetcher(source);
  if (!nodes_[source]->traits.replays) {
    state.split_names.push_back(std::move(name));
    builder.apply(fetcher, {SourceEvent::Kind::opened, merge_.split_of(fetcher)});
  }
  if (is_placed(fetcher)) restore_fetcher(fetcher, builder);
}

void InputSet::take_up(std::size_t fetcher, std::shared_ptr<DecodedChunk> chunk) {
  const std::size_t source = merge_.source_of(fetcher);
  if (nodes_[source]->traits.replays) {
    sources_[source].split_names.resize(merge_.watermark(source).all_splits());
    learn_names(*chunk, sources_[source].split_names);
  }
  fetchers_[fetcher].in_hand = std::move(chunk);
}

void InputSet::drop_chunk(std::size_t fetcher) {
  note_position(fetcher);
  fetchers_[fetcher].in_hand.reset();
}

bool InputSet::end_fetcher(std::size_t fetcher, RoundBuilder& builder) {
  const std::size_t source = merge_.source_of(fetcher);
  merge_.set_aside(fetcher);
  fetchers_[fetcher].saved.ended = true;
  if (!nodes_[source]->traits.replays)
    builder.apply(fetcher, {SourceEvent::Kind::ended, merge_.split_of(fetcher)});
  return --sources_[source].open_fetchers == 0;
}

void InputSet::finish(std::size_t source) {
  sources_[source].finished = true;
  call_source(*nodes_[source], [](Reader& reader) { reader.source().finish(); });
}

/// A missing field is only a warning here, since it may come in a later run.
void InputSet::pause(std::size_t source, std::uint64_t records, const Notify& notify) try {
  call_source(*nodes_[source], [](Reader& reader) { reader.source().finish(); });
} catch (const MissingFields& missing) {
  for (const auto& [field, warning] : missing.warnings_after(records)) notify(warning);
} catch (const InvalidPipeline& error) {
  notify(fmt::format("WARNING: so far {}", error.what()));
}

void InputSet::stop_reading() {
  for (FetcherState& state : fetchers_) state.fetcher.close();
}

std::string InputSet::split_name(std::size_t source, std::size_t split) const {
  const std::vector<std::string>& names = sources_[source].split_names;
  return split < names.size() && !names[split].empty() ? names[split] : fmt::format("split {}", split);
}

const std::vector<WatermarkStatus>& InputSet::status() {
  for (std::size_t source = 0; source < nodes_.size(); ++source) {
    const SourceWatermark& watermark = merge_.watermark(source);
    WatermarkStatus& status = status_[source];
    status.watermark = watermark.get();
    status.open_splits = watermark.open_splits();
    status.idle_splits = watermark.idle_splits();
    status.held_by.clear();
    if (const std::optional<std::size_t> split = watermark.holder())
      status.held_by = split_name(source, *split);
  }
  return status_;
}

}  // namespace tidemark::detail
