#include "runtime/work_queues.hpp"

#include <algorithm>

namespace tidemark::detail {

void WorkQueues::add(Executor::Work work, Help help) {
  Lock lock{mutex_};
  shared_.push_back(std::move(work));
  ++waiting_;
  ++unfinished_;
  if (help == Help::wanted) unpark_by(SteadyTime::min(), lock);
}

void WorkQueues::add_for(std::size_t worker, Executor::Work work) {
  Lock lock{mutex_};
  Worker& owner = workers_[worker];
  owner.inbox.push_back(std::move(work));
  ++waiting_;
  ++unfinished_;
  owner.is_parked ? unpark(owner, lock) : unpark_by(SteadyTime::min(), lock);
}

void WorkQueues::wake_coordinator(Help help) {
  Lock lock{mutex_};
  coordinator_due_ = SteadyTime::min();
  if (help == Help::wanted && !is_coordinator_running_) unpark_by(SteadyTime::min(), lock);
}

void WorkQueues::work_as(std::size_t worker) {
  // The coordinator wakes itself when it runs a small round. More resumptions in a row could keep other work
  // waiting for ever.
  constexpr std::size_t most_resumes_in_a_row = 2;
  std::size_t resumes = 0;
  Worker& self = workers_[worker];
  Lock lock{mutex_};
  while (unfinished_ > 0) {
    const bool is_coordinator_due = !is_coordinator_running_ && coordinator_due_ <= clock_.steady_time();
    if (is_coordinator_due && (waiting_ == 0 || resumes < most_resumes_in_a_row)) {
      ++resumes;
      run_coordinator(lock);
    } else if (waiting_ > 0) {
      resumes = 0;
      Executor::Work work = take_work(self);
      unpark_by(next_duty(), lock);
      std::exchange(work, {})();
      lock.lock();
      --unfinished_;
    } else {
      resumes = 0;
      park(self, lock);
    }
  }
  unpark_by(SteadyTime::min(), lock);
}

void WorkQueues::run_coordinator(Lock& lock) {
  is_coordinator_running_ = true;
  coordinator_due_ = SteadyTime::max();
  lock.unlock();
  const std::optional<SteadyTime> deadline = resume_();
  lock.lock();
  if (deadline) {
    is_coordinator_running_ = false;
    coordinator_due_ = std::min(coordinator_due_, *deadline);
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

SteadyTime WorkQueues::next_duty() const {
  if (waiting_ > 0) return SteadyTime::min();
  return is_coordinator_running_ ? SteadyTime::max() : coordinator_due_;
}

void WorkQueues::park(Worker& worker, Lock& lock) {
  worker.parked_until = next_duty();
  worker.is_parked = true;
  parked_.push_back(&worker);
  const auto is_unparked = [&worker] { return !worker.is_parked; };
  if (worker.parked_until == SteadyTime::max()) {
    worker.wakeup.wait(lock, is_unparked);
  } else {
    worker.wakeup.wait_until(lock, worker.parked_until, is_unparked);
  }
  if (std::exchange(worker.is_parked, false)) std::erase(parked_, &worker);
}

void WorkQueues::unpark_by(SteadyTime time, Lock& lock) {
  const auto is_up_by_then = [time](const Worker* worker) { return worker->parked_until <= time; };
  parked_.empty() || std::ranges::any_of(parked_, is_up_by_then) ? lock.unlock()
                                                                 : unpark(*parked_.back(), lock);
}

void WorkQueues::unpark(Worker& worker, Lock& lock) {
  std::erase(parked_, &worker);
  worker.is_parked = false;
  lock.unlock();
  worker.wakeup.notify_one();
}

}  // namespace tidemark::detail
