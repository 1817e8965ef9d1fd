#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "parquet/input_file.hpp"
#include "parquet/read_pool.hpp"

namespace tidemark::io::detail::parquet {

/// Opens a file and reads it on the pool's threads, and gives its batches in order. Each range is read by a
/// *prefetch*. There is one at first, and another whenever the taker has had to wait. Where one thread keeps
/// up, the taker reads each batch itself.
class ReadAhead : public std::enable_shared_from_this<ReadAhead> {
 public:
  struct Plan {
    std::shared_ptr<const InputFile> file;
    std::vector<int> leaves;
  };
  using Open = std::function<Plan(const std::stop_token& cancel)>;

  struct Taken {
    std::shared_ptr<const RowBatch> batch;  ///< The first may start before the row that was asked for.
    bool ended = false;
  };

  ReadAhead(ReadPool& pool, Open open, std::int64_t first_row, std::function<void()> wake)
      : pool_(pool),
        open_(std::move(open)),
        wake_(std::move(wake)),
        first_row_(first_row),
        unassigned_(first_row) {}

  /// If there is nothing yet, `wake` follows. A failure is thrown once the batches before it have been taken.
  Taken take(std::int64_t batch_rows);

  /// Must come last. After it nothing is called, and nothing is held.
  void close();

 private:
  struct Prefetch {
    std::unique_ptr<GroupRangeReader> reader;  // Null once it has ended or failed.
    std::size_t footprint = 0;
    std::deque<std::shared_ptr<const RowBatch>> ready;
    std::exception_ptr failure;
    bool is_busy = false;
  };
  using Lock = std::unique_lock<std::mutex>;

  // The functions below are called with the lock held.
  void post(std::function<void(Lock&)> task);
  void open(Lock& lock);
  void read(Prefetch& prefetch, Lock& lock);
  void read_for_taker(Lock& lock);
  void end(Prefetch& prefetch);
  void drop_ended_prefetches();
  void add_prefetches();
  void schedule();
  void wake(Lock& lock);
  [[nodiscard]] bool may_read(const Prefetch& prefetch) const;

  ReadPool& pool_;
  Open open_;
  std::function<void()> wake_;
  std::int64_t first_row_;
  std::stop_source stop_;

  std::mutex mutex_;
  std::condition_variable task_ended_;
  std::size_t running_ = 0;
  bool has_started_ = false;
  bool is_awaited_ = false;
  bool taker_reads_ = false;
  std::exception_ptr failure_;  // Of no prefetch.
  Plan plan_;
  std::int64_t unassigned_;  // The first row that is in no prefetch.
  std::int64_t batch_rows_ = 0;
  std::size_t taken_ = 0;
  std::size_t width_ = 1;  // How many prefetches may read at once.
  std::list<Prefetch> prefetches_;
};

}  // namespace tidemark::io::detail::parquet
