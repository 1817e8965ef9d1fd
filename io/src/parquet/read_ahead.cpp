#include "parquet/read_ahead.hpp"

#include <algorithm>
#include <utility>

namespace tidemark::io::detail::parquet {
namespace {

/// Reading narrow rows from a disk is about a fifth of a job's work. On a small machine, a thread of the pool
/// would only take a core from a worker for it, in the middle of a task that the others wait for.
bool one_thread_keeps_up(const InputFile& file, const StretchReader& reader) {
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

  drop_ended_lanes();
  if (taker_reads_) read_for_taker(lock);

  Taken taken;
  if (!lanes_.empty() && !lanes_.front().ready.empty()) {
    taken.batch = std::move(lanes_.front().ready.front());
    lanes_.front().ready.pop_front();
    pool_.release(taken.batch->bytes);
    ++taken_;
  }
  // Every file is waited for at its start, and many are only looked into.
  if (!taken.batch && !is_awaited_ && taken_ > 2)
    width_ = std::min(width_ + 1, ReadPool::most_threads(plan_.file->is_remote()));
  is_awaited_ = !taken.batch;
  if (!plan_.file) return taken;
  schedule();
  taken.ended = !taken.batch && lanes_.empty();
  return taken;
}

void ReadAhead::drop_ended_lanes() {
  while (!lanes_.empty() && lanes_.front().ready.empty() && !lanes_.front().reader) {
    if (lanes_.front().failure) std::rethrow_exception(lanes_.front().failure);
    lanes_.pop_front();
  }
}

void ReadAhead::read_for_taker(Lock& lock) {
  is_awaited_ = false;
  for (add_lanes(); !lanes_.empty() && lanes_.front().ready.empty(); add_lanes()) {
    read(lanes_.front(), lock);
    drop_ended_lanes();
  }
}

void ReadAhead::close() {
  stop_.request_stop();
  Lock lock(mutex_);
  task_ended_.wait(lock, [this] { return running_ == 0; });
  for (Lane& lane : lanes_) {
    end(lane);
    for (const auto& batch : lane.ready) pool_.release(batch->bytes);
  }
  lanes_.clear();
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
  add_lanes();
  taker_reads_ = !lanes_.empty() && one_thread_keeps_up(*plan_.file, *lanes_.front().reader);
  schedule();
  if (lanes_.empty() || taker_reads_) wake(lock);
}

void ReadAhead::read(Lane& lane, Lock& lock) {
  const std::int64_t rows = batch_rows_;
  lock.unlock();
  std::shared_ptr<const RowBatch> batch;
  std::exception_ptr failure;
  try {
    batch = lane.reader->next(rows);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  lane.is_busy = false;
  lane.failure = failure;
  if (batch && batch->end() > first_row_) {
    pool_.hold(batch->bytes);
    lane.ready.push_back(std::move(batch));
  }
  if (failure || lane.reader->has_ended()) end(lane);
  schedule();
  if (&lane == &lanes_.front() && (!lane.ready.empty() || !lane.reader)) wake(lock);
}

void ReadAhead::end(Lane& lane) {
  lane.reader.reset();
  pool_.release(std::exchange(lane.footprint, 0));
}

void ReadAhead::add_lanes() {
  while (unassigned_ < plan_.file->rows()) {
    const bool follows_on = lanes_.size() == 1 && !lanes_.front().reader && taken_ > 2;
    const bool is_wanted = lanes_.size() < width_ || follows_on;
    if (!lanes_.empty() && (!is_wanted || !pool_.has_room())) return;
    Lane& lane = lanes_.emplace_back();
    lane.reader = std::make_unique<StretchReader>(*plan_.file, plan_.file->stretch_at(unassigned_),
                                                  plan_.leaves, stop_.get_token());
    unassigned_ = lane.reader->end();
    lane.footprint = lane.reader->footprint();
    pool_.hold(lane.footprint);
  }
}

bool ReadAhead::may_read(const Lane& lane) const {
  constexpr std::size_t depth = 4;
  if (taker_reads_ || lane.is_busy || !lane.reader) return false;
  // The first lane goes on whatever others hold, so that no file waits for one that is not being read.
  if (&lane == &lanes_.front() && lane.ready.empty()) return true;
  return pool_.has_room() && (lanes_.size() > 1 || lane.ready.size() < std::min(taken_, depth));
}

void ReadAhead::schedule() {
  add_lanes();
  for (Lane& lane : lanes_) {
    if (!may_read(lane)) continue;
    post([this, &lane](Lock& lock) { read(lane, lock); });
    lane.is_busy = true;
  }
}

void ReadAhead::wake(Lock& lock) {
  if (!std::exchange(is_awaited_, false) || !wake_) return;
  lock.unlock();
  wake_();
  lock.lock();
}

}  // namespace tidemark::io::detail::parquet
