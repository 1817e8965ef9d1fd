#include "run.hpp"

#include <pthread.h>

#include <csignal>

#include "records.hpp"
#include "tidemark/driver/drop_report.hpp"
#include "tidemark/driver/log.hpp"
#include "tidemark/driver/monitoring.hpp"
#include "tidemark/jobs/checks.hpp"
#include "tidemark/report/text.hpp"

// Runs a job for Python, on a thread of its own. Python's thread stays in charge of signals, so the run asks
// it before it commits, and waits for it after each batch of records that it offers.

namespace tidemark::python {

class Run::Offerer final : public Sink<Row> {
 public:
  Offerer(Run& run, std::vector<OutputColumn> columns) : run_(run), columns_(std::move(columns)) {}

  void write(const Elements<Row>& elements, std::string_view /*encoded*/) override {
    run_.offer(records_of(elements.batch(), columns_));
  }

 private:
  Run& run_;
  std::vector<OutputColumn> columns_;
};

Run::Run(jobs::JobSpec job) : job_(std::move(job)), interruption_(driver::interruption_of(job_)) {
  job_.run.interrupted = interruption_.waits.get_token();
}

Run::Run(jobs::JobSpec job, std::unique_ptr<Pipeline> pipeline, bool is_live) : Run(std::move(job)) {
  pipeline_ = std::move(pipeline);
  is_built_ = true;
  interruption_.is_live = is_live;
}

Run::~Run() {
  if (thread_.joinable()) thread_.detach();
}

void Run::collect(Collected collected) {
  hooks_.own_sink = [this, collected](const std::string& /*name*/, const jobs::OutputLayout& layout) {
    return collector(layout, collected, [this](SharedTable table) { table_ = std::move(table); });
  };
}

void Run::offer_records() {
  hooks_.own_sink = [this](const std::string& /*name*/, const jobs::OutputLayout& layout) {
    return std::make_unique<Offerer>(*this, layout.columns);
  };
}

void Run::start() {
  thread_ = std::thread([self = shared_from_this()] { self->work(); });
}

void Run::work() {
  // The engine's threads inherit this, so that Python's own take the signals.
  const sigset_t signals = driver::stop_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  try {
    summary_ = build_and_run();
  } catch (...) {
    failure_ = std::current_exception();
  }

  std::unique_lock lock(mutex_);
  progress_.reset();
  status_line_.reset();
  std::unique_ptr<Pipeline> pipeline = std::move(pipeline_);
  lock.unlock();
  pipeline.reset();
  driver::show_status({});
  driver::report_repeats(true);
  if (!failure_ && !is_built_) driver::report_drops(summary_, job_);
  lock.lock();
  is_over_ = true;
  changed_.notify_all();
}

RunSummary Run::build_and_run() try {
  Pipeline& pipeline = *pipeline_;
  if (!is_built_) jobs::build(job_, pipeline, hooks_);
  jobs::check_standby(job_);
  // NOLINTNEXTLINE(misc-const-correctness): the run changes it, through a callback.
  driver::TraceLog trace_log{job_};
  const auto server = driver::serve(pipeline, job_);
  {
    const std::scoped_lock lock(mutex_);
    // A batch that is busy in Python would be reported as stalled, with advice that only suits a job.
    if (!is_built_ || interruption_.is_live) progress_ = driver::progress_of(pipeline, job_);
    status_line_.emplace(pipeline);
    began_ = job_.run.clock->steady_time();
  }
  job_.run.engine.before_commit = [this, check = job_.run.engine.before_commit](const RunSummary& summary) {
    ask_to_commit(summary);
    if (check) check(summary);
  };
  RunSummary summary = driver::showing_end(server.get(), [&] { return jobs::run(pipeline, job_.run); });
  if (!summary.only_stood_by) trace_log.finish(summary);
  return summary;
} catch (const Interrupted&) {
  const std::scoped_lock lock(mutex_);
  throw Interrupted(is_abandoned_ ? "stopped at once; " + interruption_.consequence()
                                  : interruption_.failure());
}

bool Run::wait(std::chrono::duration<double> longest) {
  std::unique_lock lock(mutex_);
  for (Request* const request : {&offer_, &commit_}) {
    if (*request != Request::seen) continue;
    *request = Request::none;
    changed_.notify_all();
  }
  changed_.wait_for(lock, longest,
                    [this] { return is_over_ || offer_ == Request::made || commit_ == Request::made; });
  if (commit_ == Request::made) commit_ = Request::seen;
  driver::report_repeats(false);
  if (progress_ && !is_standing_by()) progress_->show(job_.run.clock->steady_time() - began_);
  if (!is_over_) return false;
  lock.unlock();
  if (thread_.joinable()) thread_.join();
  return true;
}

std::vector<Value> Run::take_records() {
  const std::scoped_lock lock(mutex_);
  if (offer_ == Request::made) offer_ = Request::seen;
  return std::exchange(offered_, {});
}

void Run::offer(std::vector<Value> records) {
  std::unique_lock lock(mutex_);
  offered_ = std::move(records);
  await_answer(offer_, lock);
}

void Run::ask_to_commit(const RunSummary& summary) {
  std::unique_lock lock(mutex_);
  await_answer(commit_, lock);
  const bool is_checkpoint = interruption_.has_state && summary.interrupted;
  if (is_failed_by_signal_ && !is_checkpoint) throw Interrupted(interruption_.failure());
}

void Run::await_answer(Request& request, std::unique_lock<std::mutex>& lock) {
  request = Request::made;
  changed_.notify_all();
  changed_.wait(lock, [&] { return request == Request::none || is_abandoned_; });
  request = Request::none;
  if (is_abandoned_) throw Interrupted("the run was given up");
}

bool Run::is_standing_by() const {
  return interruption_.has_state && pipeline_->live_status().phase == LiveStatus::Phase::standby;
}

void Run::interrupt(int signal) {
  const driver::Interruption meant = interruption_.by(signal);
  {
    const std::scoped_lock lock(mutex_);
    if (!pipeline_) return;
    is_failed_by_signal_ = meant.fails();
    if (!progress_ || !is_standing_by()) meant.announce(signal, "last checkpoint");
    meant.drains ? pipeline_->drain() : pipeline_->interrupt();
  }
  interruption_.waits.request_stop();
}

void Run::abandon() {
  {
    const std::scoped_lock lock(mutex_);
    is_abandoned_ = true;
    if (pipeline_) pipeline_->stop();
    changed_.notify_all();
  }
  interruption_.waits.request_stop();
}

std::string Run::status_line() {
  const std::scoped_lock lock(mutex_);
  return status_line_ ? report::printable((*status_line_)()) : "";
}

const RunSummary& Run::summary() const {
  if (failure_) std::rethrow_exception(failure_);
  return summary_;
}

}  // namespace tidemark::python
