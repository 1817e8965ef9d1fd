#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/decoded_chunk.hpp"
#include "runtime/executor.hpp"
#include "runtime/graph.hpp"
#include "time/strays.hpp"
#include "time/wall_time.hpp"

namespace tidemark::detail {

/// What the feeds of one source share.
class FeedGroup {
 public:
  FeedGroup(const SourceNode& source, ColumnMaker column, std::size_t threads, Executor& executor)
      : source_(source), column_(column), threads_(threads), executor_(executor) {}

 private:
  friend class Feed;

  /// An empty chunk that comes back when the last round is done with it, so that its buffers are used again:
  /// if possible by the same worker.
  std::shared_ptr<DecodedChunk> take_spare();

  /// How many chunks a feed may have ahead of the merge.
  [[nodiscard]] std::size_t read_ahead() const;

  const SourceNode& source_;
  ColumnMaker column_;
  std::size_t threads_;
  Executor& executor_;
  std::atomic<bool> has_given_a_record_ = false;
  std::atomic<std::size_t> open_feeds_ = 0;
  std::mutex spare_mutex_;
  std::vector<std::unique_ptr<DecodedChunk>> spare_;
};

/// Reads one split ahead of the merge. Polls follow each other; a thread that has polled a chunk passes the
/// split on, then decodes the chunk while it is in its cache. Only the coordinator calls the public members.
class Feed {
 public:
  Feed(FeedGroup& group, std::unique_ptr<SplitBase> split, std::size_t chunk_size,
       const ClockHistory& history);

  /// A chunk; or none because the split has ended; or none for now, and the coordinator will be woken.
  struct Next {
    std::shared_ptr<DecodedChunk> chunk;
    bool ended = false;
    Backlog backlog = Backlog::unread;
    std::optional<WallTime> quiet_since;      ///< Set only while the backlog is certain to be none.
    WallTime ask_again_at = WallTime::max();  ///< Time alone may then have made a chunk ready.
  };

  /// Takes the next chunk, with its strays marked. Throws what reading it threw.
  Next take();

  /// As `take`, but says only `Backlog::unread` of a chunk, and leaves it.
  Next look();

  /// Looks for the first record that is no stray, and reads no further than it must. Returns nothing until it
  /// knows, and then the chunk with that record, or null. The split then lets go of its resources if it can.
  std::optional<std::shared_ptr<DecodedChunk>> peek();

  /// Starts no more polls.
  void close();

  /// For when the run's threads have ended.
  void drop_chunks();

 private:
  struct Queued {
    std::shared_ptr<DecodedChunk> chunk;
    bool decoded = false;
    bool marked = false;  ///< Its strays are known.
    WallTime decoded_at;
  };

  enum class State : std::uint8_t { resting, polling, starved, ended };

  [[nodiscard]] Next without_chunk();
  [[nodiscard]] bool find_strays(std::size_t index, bool is_overdue);
  [[nodiscard]] Sequel sequel_of(std::size_t index, bool is_overdue);
  /// `is_urgent` if the caller may not be free soon.
  void poll_if_below(std::size_t queued, bool is_urgent = false);
  void read();
  void decode(DecodedChunk& chunk);
  void wake();

  FeedGroup& group_;
  std::size_t chunk_size_;
  std::mutex mutex_;
  std::deque<Queued> queue_;
  State state_ = State::resting;
  Backlog backlog_ = Backlog::unread;
  WallTime backlog_since_;
  bool woken_ = false;    ///< The split called `wake` during the poll in hand.
  bool started_ = false;  ///< The merge has chosen it, so it reads ahead.
  bool closed_ = false;
  bool trickles_ = false;  ///< Its last chunk was read so quickly that the next poll need not wake a worker.
  bool seeks_strays_;
  bool has_writer_;
  ClockHistory history_;         ///< Up to the first chunk that is not marked.
  std::vector<Entry> sequel_;    ///< Scratch.
  std::size_t peeked_past_ = 0;  ///< The chunks in which a peek has found nothing.
  PollRequest request_;
  std::unique_ptr<SplitBase> split_;  ///< Last, since it may call `wake` until it is gone.
};

}  // namespace tidemark::detail
