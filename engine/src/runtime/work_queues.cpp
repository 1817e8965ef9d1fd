#include "runtime/work_queues.hpp"

#include <algorithm>

namespace tidemark::detail {

void WorkQueues::add(Executor::Work work, Help help) {
  Lock lock{mutex_};
  shared_.push_back(std::move(work));
  ++waiting_;
  ++unfinished_;
  if (help == Help::wanted) call_by(WallTime::min(), lock);
}

void WorkQueues::add_for(std::size_t worker, Executor::Work work) {
  Lock lock{mutex_};
  Worker& owner = workers_[worker];
  owner.inbox.push_back(std::move(work));
  ++waiting_;
  ++unfinished_;
  owner.is_resting ? call(owner, lock) : call_by(WallTime::min(), lock);
}

void WorkQueues::ask_for_turn(Help help) {
  Lock lock{mutex_};
  next_turn_ = WallTime::min();
  if (help == Help::wanted && !is_turn_taken_) call_by(WallTime::min(), lock);
}

void WorkQueues::work_as(std::size_t worker) {
  // A turn that runs a round asks for another. Any more before some work could keep that waiting for ever.
  constexpr std::size_t most_turns_in_a_row = 2;
  std::size_t turns = 0;
  Worker& self = workers_[worker];
  Lock lock{mutex_};
  while (unfinished_ > 0) {
    const bool is_turn_due = !is_turn_taken_ && next_turn_ <= WallTime::clock::now();
    if (is_turn_due && (waiting_ == 0 || turns < most_turns_in_a_row)) {
      ++turns;
      take_turn(lock);
    } else if (waiting_ > 0) {
      turns = 0;
      Executor::Work work = take_work(self);
      call_by(next_duty(), lock);
      std::exchange(work, {})();
      lock.lock();
      --unfinished_;
    } else {
      turns = 0;
      rest(self, lock);
    }
  }
  call_by(WallTime::min(), lock);
}

void WorkQueues::take_turn(Lock& lock) {
  is_turn_taken_ = true;
  next_turn_ = WallTime::max();
  lock.unlock();
  const std::optional<WallTime> deadline = turn_();
  lock.lock();
  if (deadline) {
    is_turn_taken_ = false;
    next_turn_ = std::min(next_turn_, *deadline);
  } else {
    --unfinished_;
  }
}

Executor::Work WorkQueues::take_work(Worker& worker) {
  std::deque<Executor::Work>* queue = worker.inbox.empty() ? &shared_ : &worker.inbox;
  for (auto other = workers_.begin(); queue->empty(); ++other) queue = &other->inbox;
  Executor::Work work = std::move(queue->front());
  queue->pop_front();
  --waiting_;
  return work;
}

WallTime WorkQueues::next_duty() const {
  if (waiting_ > 0) return WallTime::min();
  return is_turn_taken_ ? WallTime::max() : next_turn_;
}

void WorkQueues::rest(Worker& worker, Lock& lock) {
  worker.rests_until = next_duty();
  worker.is_resting = true;
  resting_.push_back(&worker);
  const auto is_called = [&worker] { return !worker.is_resting; };
  if (worker.rests_until == WallTime::max()) {
    worker.bell.wait(lock, is_called);
  } else {
    worker.bell.wait_until(lock, worker.rests_until, is_called);
  }
  if (std::exchange(worker.is_resting, false)) std::erase(resting_, &worker);
}

void WorkQueues::call_by(WallTime time, Lock& lock) {
  const auto is_up_by_then = [time](const Worker* worker) { return worker->rests_until <= time; };
  resting_.empty() || std::ranges::any_of(resting_, is_up_by_then) ? lock.unlock()
                                                                   : call(*resting_.back(), lock);
}

void WorkQueues::call(Worker& worker, Lock& lock) {
  std::erase(resting_, &worker);
  worker.is_resting = false;
  lock.unlock();
  worker.bell.notify_one();
}

}  // namespace tidemark::detail
