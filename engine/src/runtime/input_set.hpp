#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/round_builder.hpp"
#include "runtime/run_control.hpp"
#include "runtime/split_fetcher.hpp"

namespace tidemark::detail {

/// A run's sources and their fetchers, numbered as in the merge.
class InputSet {
 public:
  InputSet(const Graph& graph, std::size_t threads, std::size_t chunk_size, Executor& executor,
           const Clock& clock, SplitMerge& merge);
  InputSet(const InputSet&) = delete;
  InputSet& operator=(const InputSet&) = delete;
  ~InputSet();

  /// Makes a source keep what `save` needs, and go on from what a checkpoint has, if anything. Call it before
  /// `open`.
  void resume(std::size_t source, std::optional<SavedSource> saved);
  [[nodiscard]] SavedSource save(std::size_t source);

  /// Lists each source's first splits.
  void open(const Notify& notify);

  /// Gives a fetcher to each split that has been listed or has appeared since the last call.
  void add_new_fetchers(RoundBuilder& builder, RunControl& control);

  /// Ends the fetchers that had ended by the checkpoint, and throws if a split that was being read is gone.
  /// Call it after the first `add_new_fetchers`.
  void finish_resuming(RoundBuilder& builder, const Notify& notify);

  /// Throws what `add_new_fetchers` and `finish_resuming` would, but reads nothing.
  void dry_run(const Notify& notify);

  /// Ends a fetcher, and returns whether it was its source's last.
  bool end_fetcher(std::size_t fetcher, RoundBuilder& builder);
  void finish(std::size_t source);

  /// Ends this run's share of a source that a later run goes on with, in place of `finish`. All runs together
  /// have read `records`.
  void pause(std::size_t source, std::uint64_t records, const Notify& notify);

  /// Makes `chunk` the fetcher's chunk in hand.
  void take_up(std::size_t fetcher, std::shared_ptr<DecodedChunk> chunk);

  /// Lets go of the chunk in hand, which has been taken to its end.
  void drop_chunk(std::size_t fetcher);
  void stop_reading();

  [[nodiscard]] const std::vector<const SourceNode*>& sources() const { return nodes_; }
  [[nodiscard]] bool has_fetchers(std::size_t source) const { return sources_[source].open_fetchers > 0; }
  [[nodiscard]] bool has_finished(std::size_t source) const { return sources_[source].finished; }

  /// Whether a checkpoint has told where the fetcher stands.
  [[nodiscard]] bool is_placed(std::size_t fetcher) const {
    const SavedSplit& saved = fetchers_[fetcher].saved;
    return saved.has_position || saved.ended || saved.watermark != min_time;
  }
  [[nodiscard]] bool is_live(std::size_t source) const {
    return nodes_[source]->traits.endless && !sources_[source].finished;
  }
  [[nodiscard]] std::size_t fetcher_count() const { return fetchers_.size(); }
  [[nodiscard]] SplitFetcher& fetcher(std::size_t number) { return fetchers_[number].fetcher; }

  /// The chunk that the merge is part of the way through, or null.
  [[nodiscard]] std::shared_ptr<DecodedChunk>& chunk_in_hand(std::size_t fetcher) {
    return fetchers_[fetcher].in_hand;
  }

  [[nodiscard]] std::string split_name(std::size_t source, std::size_t split) const;
  const std::vector<WatermarkStatus>& status();

 private:
  struct SourceState {
    SourceState(const SourceNode& node, ColumnMaker column, std::size_t threads, Executor& executor,
                const Clock& clock)
        : group(node, column, threads, executor, clock) {}

    FetcherGroup group;
    std::vector<std::unique_ptr<SplitBase>> listed;
    std::vector<std::string> split_names;
    std::size_t open_fetchers = 0;
    bool opened = false;
    bool finished = false;
    bool is_saved = false;
    SavedSource earlier;  ///< What the last run saved, less the splits that have a fetcher again.
    std::map<std::string, std::size_t> times_named;
  };

  struct FetcherState {
    FetcherState(FetcherGroup& group, std::unique_ptr<SplitBase> split, std::size_t chunk_size,
                 const ClockHistory& history)
        : fetcher(group, std::move(split), chunk_size, history) {}

    SplitFetcher fetcher;
    std::shared_ptr<DecodedChunk> in_hand;
    std::string saved_name;
    SavedSplit saved;
  };

  void add_fetcher(std::size_t source, std::unique_ptr<SplitBase> split, RoundBuilder& builder);

  // These members serve checkpoints, and are defined in input_positions.cpp.
  [[nodiscard]] std::string name_to_save(std::size_t source, const SplitBase& split);
  [[nodiscard]] SavedSplit resume_split(std::size_t source, const std::string& name, SplitBase& split);
  void restore_fetcher(std::size_t fetcher, RoundBuilder& builder);
  void forget_lost_splits(const Notify& notify);
  void verify_finished(std::size_t source);
  void note_position(std::size_t fetcher);

  std::size_t chunk_size_;
  SplitMerge& merge_;
  std::vector<const SourceNode*> nodes_;
  std::deque<SourceState> sources_;
  std::deque<FetcherState> fetchers_;
  std::vector<WatermarkStatus> status_;
};

}  // namespace tidemark::detail
