#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "runtime/control.hpp"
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

  /// Lists each source's first splits.
  void open(const Notify& notify);

  /// Gives a feed to each split that has been listed or has appeared since the last call.
  void add_new_feeds(RoundBuilder& builder, Control& control);

  /// Returns whether it was its source's last.
  bool end_feed(std::size_t feed, RoundBuilder& builder);
  void finish(std::size_t source);
  void stop_reading();

  [[nodiscard]] const std::vector<const SourceNode*>& sources() const { return nodes_; }
  [[nodiscard]] bool has_feeds(std::size_t source) const { return sources_[source].open_feeds > 0; }
  [[nodiscard]] bool is_live(std::size_t source) const {
    return nodes_[source]->traits.endless && !sources_[source].finished;
  }
  [[nodiscard]] std::size_t feed_count() const { return feeds_.size(); }
  [[nodiscard]] Feed& feed(std::size_t number) { return feeds_[number].feed; }

  /// The chunk that the merge is part of the way through, or null.
  [[nodiscard]] std::shared_ptr<DecodedChunk>& chunk_in_hand(std::size_t feed) {
    return feeds_[feed].in_hand;
  }

  const std::vector<SourceStatus>& status();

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
  };

  struct FeedState {
    FeedState(FeedGroup& group, std::unique_ptr<SplitBase> split, std::size_t chunk_size)
        : feed(group, std::move(split), chunk_size) {}

    Feed feed;
    std::shared_ptr<DecodedChunk> in_hand;
  };

  std::size_t chunk_size_;
  SplitMerge& merge_;
  std::vector<const SourceNode*> nodes_;
  std::deque<SourceState> sources_;
  std::deque<FeedState> feeds_;
  std::vector<SourceStatus> status_;
};

}  // namespace tidemark::detail
