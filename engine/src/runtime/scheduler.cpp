#include "runtime/scheduler.hpp"

#include <concurrentqueue.h>

#include <algorithm>

#include "graph/node.hpp"

namespace tidemark::detail {
namespace {

/// Whether a round is so small that one thread is done with it sooner than another could be woken.
bool is_small(const Round& round) {
  const bool copies = round.copies_state || (round.snapshot && round.snapshot->is_awaited);
  return round.steps() < 64 && round.flushing == nullptr && round.closing == nullptr && !copies;
}

}  // namespace

/// Puts rounds in order for one task. Any thread leaves a round in the inbox, and a thread that finds nobody
/// at work stays to run all the rounds that are ready.
struct Scheduler::OrderedQueue {
  explicit OrderedQueue(std::size_t slots) : inbox(slots), arrived(slots) {}

  moodycamel::ConcurrentQueue<Round*> inbox;
  std::atomic<std::size_t> unseen = 0;
  std::vector<Round*> arrived;  ///< The rounds wait in a ring, by their number.
  std::size_t next = 0;
};

struct Scheduler::RoundState {
  struct Progress {
    std::atomic<std::size_t> awaited;  ///< How many tasks before this one are not done.
    bool succeeded = false;
  };

  std::unique_ptr<Round> round;
  std::vector<Progress> tasks;
  std::uint64_t free_from = 0;  ///< The round is free again once this many rounds have retired.
  std::optional<std::size_t> preferred_worker;  ///< The worker of the round's last launch.
};

Scheduler::Scheduler(TaskPlan plan, std::vector<std::unique_ptr<Round>> rounds,
                     std::function<void(Round&)> retire, Executor& executor)
    : plan_(std::move(plan)), executor_(executor), successors_(plan_.tasks.size() + 1) {
  for (std::size_t task = 0; task < plan_.tasks.size(); ++task) {
    for (const std::size_t earlier : plan_.tasks[task].after) successors_[earlier].push_back(task);
  }
  Task last{Task::Kind::ordered, {}, std::move(retire)};
  for (std::size_t task = 0; task < plan_.tasks.size(); ++task) {
    if (!successors_[task].empty()) continue;
    successors_[task].push_back(plan_.tasks.size());
    last.after.push_back(task);
  }
  plan_.add(std::move(last));

  for (const Task& task : plan_.tasks) {
    queues_.push_back(task.kind == Task::Kind::parallel ? nullptr
                                                        : std::make_unique<OrderedQueue>(rounds.size()));
  }
  for (auto& round : rounds) {
    rounds_.push_back(std::make_unique<RoundState>(std::move(round),
                                                   std::vector<RoundState::Progress>(plan_.tasks.size())));
  }
}

Scheduler::~Scheduler() = default;

Round& Scheduler::free_round(std::optional<std::size_t> worker) {
  const auto fitness = [&, retired = retired_.load()](const std::unique_ptr<RoundState>& state) {
    return std::tuple{state->free_from <= retired, state->preferred_worker == worker,
                      !state->preferred_worker, state->free_from};
  };
  Round& round = *(*std::ranges::max_element(rounds_, {}, fitness))->round;
  round.preferred_worker = worker;
  return round;
}

void Scheduler::hold(const Round& round) {
  rounds_[round.slot]->free_from = no_round;
  ++held_;
}

void Scheduler::launch(Round& round) {
  RoundState& state = *rounds_[round.slot];
  if (state.free_from == no_round) --held_;
  round.number = launched_++;
  state.free_from = launched_;
  state.preferred_worker = round.preferred_worker;
  Jobs first;
  for (std::size_t task = 0; task < plan_.tasks.size(); ++task) {
    state.tasks[task].awaited.store(plan_.tasks[task].after.size(), std::memory_order_relaxed);
    if (plan_.tasks[task].after.empty()) first.push_back({task, &round});
  }
  if (is_small(round)) return work_through(std::move(first));
  auto work = [this, first = std::move(first)] { work_through(first); };
  round.preferred_worker ? executor_.post_to(*round.preferred_worker, std::move(work))
                         : executor_.post(std::move(work));
}

void Scheduler::work_through(Jobs jobs) {
  for (bool first = true; !jobs.empty(); first = false) {
    // The first job has been brought to this worker on purpose, even if it prefers another.
    if (!first && !is_small(*jobs.back().round)) post_to_preferred_workers(jobs);
    if (jobs.empty()) return;
    const Job job = jobs.back();
    jobs.pop_back();
    if (!is_small(*job.round)) share(jobs);

    OrderedQueue* const queue = queues_[job.task].get();
    if (queue == nullptr) {
      execute(job, jobs);
      continue;
    }
    queue->inbox.enqueue(job.round);
    if (queue->unseen.fetch_add(1, std::memory_order_acq_rel) == 0) drain(job.task, jobs, false);
  }
}

void Scheduler::post_to_preferred_workers(Jobs& jobs) {
  std::erase_if(jobs, [this](const Job& job) {
    const std::optional<std::size_t> preferred_worker = plan_.tasks[job.task].preferred_worker;
    const bool away = preferred_worker && preferred_worker != executor_.worker();
    if (away) post(job);
    return away;
  });
}

void Scheduler::share(Jobs& jobs) {
  for (const Job& job : jobs) post(job);
  jobs.clear();
}

void Scheduler::post(const Job& job) {
  const auto work = [this, job] { work_through({job}); };
  const std::optional<std::size_t> preferred_worker = plan_.tasks[job.task].preferred_worker;
  preferred_worker ? executor_.post_to(*preferred_worker, work) : executor_.post(work);
}

void Scheduler::drain(std::size_t task, Jobs& ready, bool may_block) {
  OrderedQueue& queue = *queues_[task];
  const Task& work = plan_.tasks[task];
  // A drain that has moved to a blocking thread has already taken its round from the inbox.
  for (bool resumed = may_block;; resumed = false) {
    if (Round* round = nullptr; !resumed) {
      while (!queue.inbox.try_dequeue(round)) {
      }
      queue.arrived[round->number % queue.arrived.size()] = round;
    }
    while (Round* const round = queue.arrived[queue.next]) {
      if (!may_block && work.may_block_on(*round)) {
        executor_.post_blocking([this, task] {
          Jobs after;
          drain(task, after, true);
          work_through(std::move(after));
        });
        return;
      }
      // The jobs that the last round made ready should not wait for this round.
      if (may_block) {
        work_through(std::exchange(ready, {}));
      } else if (!is_small(*round)) {
        share(ready);
      }
      queue.arrived[queue.next] = nullptr;
      queue.next = (queue.next + 1) % queue.arrived.size();
      execute({task, round}, ready);
    }
    if (queue.unseen.fetch_sub(1, std::memory_order_acq_rel) == 1) return;
  }
}

void Scheduler::execute(const Job& job, Jobs& ready) {
  const Task& task = plan_.tasks[job.task];
  Round& round = *job.round;
  if (job.task + 1 == plan_.tasks.size()) {
    task.run(round);
    ++retired_;
    executor_.wake();
    return;
  }

  // An ordered task skips all rounds after one in which it did not succeed, since that one has failed by
  // then. The other shards and branches of a round that failed still run: one of them may fail at an earlier
  // step.
  RoundState& state = *rounds_[round.slot];
  const bool runs =
      round.number <= first_failed_round_ &&
      std::ranges::all_of(task.after, [&](std::size_t earlier) { return state.tasks[earlier].succeeded; });
  state.tasks[job.task].succeeded = runs && attempt(job);
  for (const std::size_t next : successors_[job.task]) {
    if (state.tasks[next].awaited.fetch_sub(1, std::memory_order_acq_rel) == 1)
      ready.push_back({next, &round});
  }
}

bool Scheduler::attempt(const Job& job) {
  const Task& task = plan_.tasks[job.task];
  try {
    if (!task.is_idle || !task.is_idle(*job.round)) task.run(*job.round);
    return true;
  } catch (const TaskFailure& failure) {
    note_failure(job, failure.moment, failure.error);
  } catch (...) {
    note_failure(job, {job.round->steps(), Phase::clock}, std::current_exception());
  }
  return false;
}

void Scheduler::note_failure(const Job& job, Moment moment, std::exception_ptr error) {
  const std::scoped_lock lock{failure_mutex_};
  const std::tuple order{job.round->number, moment, job.task};
  if (order >= failure_order_) return;
  failure_order_ = order;
  error_ = std::move(error);
  first_failed_round_ = job.round->number;
}

}  // namespace tidemark::detail
