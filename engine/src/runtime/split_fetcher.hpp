#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "graph/decoded_chunk.hpp"
#include "graph/graph.hpp"
#include "runtime/executor.hpp"
#include "tidemark/detail/clock.hpp"
#include "time/strays.hpp"

namespace tidemark::detail {

/// What the fetchers of one source share.
class FetcherGroup {
 public:
  FetcherGroup(const SourceNode& source, ColumnMaker column, std::size_t threads, Executor& executor,
               const Clock& clock)
      : source_(source), column_(column), threads_(threads), executor_(executor), clock_(clock) {}

 private:
  friend class SplitFetcher;

  /// Returns an empty chunk. It comes back when the last round is done with it, so that its buffers are used
  /// again, if possible by the same worker.
  std::shared_ptr<DecodedChunk> take_spare();

  /// How many chunks a fetcher may have ahead of the merge.
  [[nodiscard]] std::size_t read_ahead() const;

  const SourceNode& source_;
  ColumnMaker column_;
  std::size_t threads_;
  Executor& executor_;
  const Clock& clock_;
  std::atomic<bool> has_given_a_record_ = false;
  std::atomic<std::size_t> open_fetchers_ = 0;
  std::mutex spare_mutex_;
  std::vector<std::unique_ptr<DecodedChunk>> spare_;
};

/// Reads one split ahead of the merge, as Flink's `SplitFetcher` does. Polls follow each other. A thread that
/// has polled a chunk passes the split on, and then decodes the chunk while it is in its cache. Only the
/// coordinator calls the public members.
class SplitFetcher {
 public:
  SplitFetcher(FetcherGroup& group, std::unique_ptr<SplitBase> split, std::size_t chunk_size,
               const ClockHistory& history);

  /// The next chunk. If there is none, the split has ended, or else the coordinator will be woken when it has
  /// one.
  struct Next {
    std::shared_ptr<DecodedChunk> chunk;
    bool ended = false;
    Backlog backlog = Backlog::unread;
    std::optional<SteadyTime> quiet_since;  ///< This is set only while the backlog is certain to be none.
    /// By this time, waiting alone may have made a chunk ready.
    SteadyTime ask_again_at = SteadyTime::max();
  };

  /// Takes the next chunk, with its strays marked. Throws what reading it threw.
  Next take();

  /// Answers as `take` does, but leaves a chunk where it is, and reports it as `Backlog::unread`.
  Next look();

  /// Looks for the first record that is no stray, and reads no further than it must. Returns nothing until it
  /// knows, and then the chunk with that record, or null. The split then lets go of its resources if it can.
  std::optional<std::shared_ptr<DecodedChunk>> peek();

  /// Starts no more polls.
  void close();

  /// Frees the queued chunks, once the run's threads have ended.
  void drop_chunks();

 private:
  struct Queued {
    std::shared_ptr<DecodedChunk> chunk;
    bool decoded = false;
    bool marked = false;  ///< The chunk's strays are known.
    SteadyTime decoded_at;
  };

  enum class State : std::uint8_t { ready, polling, starved, ended };

  [[nodiscard]] Next without_chunk();
  [[nodiscard]] bool find_strays(std::size_t index, bool is_overdue);
  [[nodiscard]] Lookahead lookahead_of(std::size_t index, bool is_overdue);
  /// Starts a poll if fewer than `queued` chunks wait. Set `is_urgent` if the calling thread may not be free
  /// soon.
  void poll_if_below(std::size_t queued, bool is_urgent = false);
  void read();
  void decode(DecodedChunk& chunk);
  void wake();

  FetcherGroup& group_;
  std::size_t chunk_size_;
  std::mutex mutex_;
  std::deque<Queued> queue_;
  State state_ = State::ready;
  Backlog backlog_ = Backlog::unread;
  SteadyTime backlog_since_;
  bool woken_ = false;    ///< The split called `wake` during the poll in hand.
  bool started_ = false;  ///< The merge has chosen this fetcher, so it reads ahead.
  bool closed_ = false;
  /// The last chunk was read so quickly that the next poll need not wake a worker.
  bool trickles_ = false;
  bool seeks_strays_;
  bool has_writer_;
  ClockHistory history_;          ///< The split's history up to the first chunk that is not marked.
  std::vector<Entry> lookahead_;  ///< This is scratch space for `lookahead_of`.
  std::size_t peeked_past_ = 0;   ///< How many chunks a peek has found nothing in.
  PollRequest request_;
  /// The split is the last member, since it may call `wake` until it is gone.
  std::unique_ptr<SplitBase> split_;
};

}  // namespace tidemark::detail
