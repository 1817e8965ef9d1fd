#include "parquet/read_ahead.hpp"

#include <algorithm>
#include <utility>

namespace tidemark::io::detail::parquet {
namespace {

/// Reading narrow rows from a disk is about a fifth of a job's work. On a small machine, a thread of the pool
/// would only take a core from a worker for it, in the middle of a task that the others wait for.
bool one_thread_keeps_up(const InputFile& file, const GroupRangeReader& reader) {
  constexpr std::int64_t narrow = 64;
  constexpr std::size_t few_cores = 4;
  return !file.is_remote() && reader.row_size() <= narrow && ReadPool::most_threads(false) <= few_cores;
}

}  // namespace

ReadAhead::Taken ReadAhead::take(std::int64_t batch_rows) {
  Lock lock(mutex_);
  batch_rows_ = batch_rows;
  if (!std::exchange(has_started_, true)) post([this](Lock& held) { open(held); });
  if (failure_) std::rethrow_exception(failure_);

  drop_ended_prefetches();
  if (taker_reads_) read_for_taker(lock);

  Taken taken;
  if (!prefetches_.empty() && !prefetches_.front().ready.empty()) {
    taken.batch = std::move(prefetches_.front().ready.front());
    prefetches_.front().ready.pop_front();
    pool_.release(taken.batch->bytes);
    ++taken_;
  }
  // Every file is waited for at its start, and many are only looked into.
  if (!taken.batch && !is_awaited_ && taken_ > 2)
    width_ = std::min(width_ + 1, ReadPool::most_threads(plan_.file->is_remote()));
  is_awaited_ = !taken.batch;
  if (!plan_.file) return taken;
  schedule();
  taken.ended = !taken.batch && prefetches_.empty();
  return taken;
}

void ReadAhead::drop_ended_prefetches() {
  while (!prefetches_.empty() && prefetches_.front().ready.empty() && !prefetches_.front().reader) {
    if (prefetches_.front().failure) std::rethrow_exception(prefetches_.front().failure);
    prefetches_.pop_front();
  }
}

void ReadAhead::read_for_taker(Lock& lock) {
  is_awaited_ = false;
  for (add_prefetches(); !prefetches_.empty() && prefetches_.front().ready.empty(); add_prefetches()) {
    read(prefetches_.front(), lock);
    drop_ended_prefetches();
  }
}

void ReadAhead::close() {
  stop_.request_stop();
  Lock lock(mutex_);
  task_ended_.wait(lock, [this] { return running_ == 0; });
  for (Prefetch& prefetch : prefetches_) {
    end(prefetch);
    for (const auto& batch : prefetch.ready) pool_.release(batch->bytes);
  }
  prefetches_.clear();
  plan_ = {};
  open_ = nullptr;
  wake_ = nullptr;
}

void ReadAhead::post(std::function<void(Lock&)> task) {
  pool_.post([this, alive = shared_from_this(), task = std::move(task)] {
    Lock lock(mutex_);
    if (stop_.stop_requested()) return;
    ++running_;
    try {
      task(lock);
    } catch (...) {
      if (!lock) lock.lock();
      failure_ = std::current_exception();
      wake(lock);
    }
    --running_;
    task_ended_.notify_all();
  });
}

void ReadAhead::open(Lock& lock) {
  lock.unlock();
  Plan plan = open_(stop_.get_token());
  lock.lock();
  plan_ = std::move(plan);
  add_prefetches();
  taker_reads_ = !prefetches_.empty() && one_thread_keeps_up(*plan_.file, *prefetches_.front().reader);
  schedule();
  if (prefetches_.empty() || taker_reads_) wake(lock);
}

void ReadAhead::read(Prefetch& prefetch, Lock& lock) {
  const std::int64_t rows = batch_rows_;
  lock.unlock();
  std::shared_ptr<const RowBatch> batch;
  std::exception_ptr failure;
  try {
    batch = prefetch.reader->next(rows);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  prefetch.is_busy = false;
  prefetch.failure = failure;
  if (batch && batch->end() > first_row_) {
    pool_.hold(batch->bytes);
    prefetch.ready.push_back(std::move(batch));
  }
  if (failure || prefetch.reader->has_ended()) end(prefetch);
  schedule();
  if (&prefetch == &prefetches_.front() && (!prefetch.ready.empty() || !prefetch.reader)) wake(lock);
}

void ReadAhead::end(Prefetch& prefetch) {
  prefetch.reader.reset();
  pool_.release(std::exchange(prefetch.footprint, 0));
}

void ReadAhead::add_prefetches() {
  while (unassigned_ < plan_.file->rows()) {
    const bool follows_on = prefetches_.size() == 1 && !prefetches_.front().reader && taken_ > 2;
    const bool is_wanted = prefetches_.size() < width_ || follows_on;
    if (!prefetches_.empty() && (!is_wanted || !pool_.has_room())) return;
    Prefetch& prefetch = prefetches_.emplace_back();
    prefetch.reader = std::make_unique<GroupRangeReader>(*plan_.file, plan_.file->range_at(unassigned_),
                                                         plan_.leaves, stop_.get_token());
    unassigned_ = prefetch.reader->end();
    prefetch.footprint = prefetch.reader->footprint();
    pool_.hold(prefetch.footprint);
  }
}

bool ReadAhead::may_read(const Prefetch& prefetch) const {
  constexpr std::size_t depth = 4;
  if (taker_reads_ || prefetch.is_busy || !prefetch.reader) return false;
  // The first prefetch goes on whatever others hold, so that no file waits for one that is not being read.
  if (&prefetch == &prefetches_.front() && prefetch.ready.empty()) return true;
  return pool_.has_room() && (prefetches_.size() > 1 || prefetch.ready.size() < std::min(taken_, depth));
}

void ReadAhead::schedule() {
  add_prefetches();
  for (Prefetch& prefetch : prefetches_) {
    if (!may_read(prefetch)) continue;
    post([this, &prefetch](Lock& lock) { read(prefetch, lock); });
    prefetch.is_busy = true;
  }
}

void ReadAhead::wake(Lock& lock) {
  if (!std::exchange(is_awaited_, false) || !wake_) return;
  lock.unlock();
  wake_();
  lock.lock();
}

}  // namespace tidemark::io::detail::parquet
