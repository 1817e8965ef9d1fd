#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/control.hpp"
#include "runtime/feed.hpp"
#include "runtime/round_builder.hpp"

namespace tidemark::detail {

/// A run's sources and their feeds, numbered as in the merge.
class Inputs {
 public:
  Inputs(const Graph& graph, std::size_t threads, std::size_t chunk_size, Executor& executor,
         SplitMerge& merge);
  Inputs(const Inputs&) = delete;
  Inputs& operator=(const Inputs&) = delete;
  ~Inputs();

  /// Makes it keep what `save` needs, and go on from what a checkpoint has, if anything. Call it before
  /// `open`.
  void resume(std::size_t source, std::optional<SavedSource> saved);
  [[nodiscard]] SavedSource save(std::size_t source);

  /// Lists each source's first splits.
  void open(const Notify& notify);

  /// Gives a feed to each split that has been listed or has appeared since the last call.
  void add_new_feeds(RoundBuilder& builder, Control& control);

  /// For after the first `add_new_feeds`. Ends the feeds that had ended, and throws if a split that was being
  /// read is gone.
  void finish_resuming(RoundBuilder& builder, const Notify& notify);

  /// In place of those two: throws what they would, but reads nothing.
  void rehearse(const Notify& notify);

  /// Returns whether it was its source's last.
  bool end_feed(std::size_t feed, RoundBuilder& builder);
  void finish(std::size_t source);

  /// In place of `finish`, for a source that a later run goes on with. All runs have read `records`.
  void pause(std::size_t source, std::uint64_t records, const Notify& notify);

  /// Makes it the feed's chunk in hand.
  void take_up(std::size_t feed, std::shared_ptr<DecodedChunk> chunk);

  /// Lets go of the chunk in hand, which has been taken to its end.
  void drop_chunk(std::size_t feed);
  void stop_reading();

  [[nodiscard]] const std::vector<const SourceNode*>& sources() const { return nodes_; }
  [[nodiscard]] bool has_feeds(std::size_t source) const { return sources_[source].open_feeds > 0; }
  [[nodiscard]] bool has_finished(std::size_t source) const { return sources_[source].finished; }

  /// Whether a checkpoint has told where the feed stands.
  [[nodiscard]] bool is_placed(std::size_t feed) const {
    const SavedSplit& saved = feeds_[feed].saved;
    return saved.has_position || saved.ended || saved.watermark != min_time;
  }
  [[nodiscard]] bool is_live(std::size_t source) const {
    return nodes_[source]->traits.endless && !sources_[source].finished;
  }
  [[nodiscard]] std::size_t feed_count() const { return feeds_.size(); }
  [[nodiscard]] Feed& feed(std::size_t number) { return feeds_[number].feed; }

  /// The chunk that the merge is part of the way through, or null.
  [[nodiscard]] std::shared_ptr<DecodedChunk>& chunk_in_hand(std::size_t feed) {
    return feeds_[feed].in_hand;
  }

  [[nodiscard]] std::string split_name(std::size_t source, std::size_t split) const;
  const std::vector<WatermarkStatus>& status();

 private:
  struct SourceState {
    SourceState(const SourceNode& node, ColumnMaker column, std::size_t threads, Executor& executor)
        : group(node, column, threads, executor) {}

    FeedGroup group;
    std::vector<std::unique_ptr<SplitBase>> listed;
    std::vector<std::string> split_names;
    std::size_t open_feeds = 0;
    bool opened = false;
    bool finished = false;
    bool is_saved = false;
    SavedSource earlier;  ///< From the last run, less the splits that have a feed again.
    std::map<std::string, std::size_t> times_named;
  };

  struct FeedState {
    FeedState(FeedGroup& group, std::unique_ptr<SplitBase> split, std::size_t chunk_size,
              const ClockHistory& history)
        : feed(group, std::move(split), chunk_size, history) {}

    Feed feed;
    std::shared_ptr<DecodedChunk> in_hand;
    std::string saved_name;
    SavedSplit saved;
  };

  void add_feed(std::size_t source, std::unique_ptr<SplitBase> split, RoundBuilder& builder);

  // Checkpoints: inputs_saving.cpp.
  [[nodiscard]] std::string name_to_save(std::size_t source, const SplitBase& split);
  [[nodiscard]] SavedSplit resume_split(std::size_t source, const std::string& name, SplitBase& split);
  void restate(std::size_t feed, RoundBuilder& builder);
  void forget_lost_splits(const Notify& notify);
  void verify_finished(std::size_t source);
  void note_position(std::size_t feed);

  std::size_t chunk_size_;
  SplitMerge& merge_;
  std::vector<const SourceNode*> nodes_;
  std::deque<SourceState> sources_;
  std::deque<FeedState> feeds_;
  std::vector<WatermarkStatus> status_;
};

}  // namespace tidemark::detail
