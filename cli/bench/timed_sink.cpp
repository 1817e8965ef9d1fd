#include "bench/timed_sink.hpp"

#include <thread>
#include <utility>

namespace tidemark::bench {
namespace {

class TimedSink final : public Sink<Row> {
 public:
  TimedSink(std::unique_ptr<Sink<Row>> sink, const Stopwatch& stopwatch, Receipts& receipts)
      : sink_(std::move(sink)), watch_(stopwatch), receipts_(receipts) {}

  void open(const StreamTraits& traits) override { sink_->open(traits); }
  void prepare() override { sink_->prepare(); }
  void commit() override { sink_->commit(); }
  void recover(const Recovery& recovery) override { sink_->recover(recovery); }
  std::unique_ptr<Transaction> cut(const Checkpoint& checkpoint) override { return sink_->cut(checkpoint); }
  void encode(const Elements<Row>& elements, std::string& encoded) const override {
    sink_->encode(elements, encoded);
  }

  bool writes_promptly() const override {
    return watch_.stall == decltype(watch_.stall){} && sink_->writes_promptly();
  }

  void write(const Elements<Row>& elements, std::string_view encoded) override {
    if (clock_at(elements, elements.size() - 1) > watch_.stalls_at)
      std::this_thread::sleep_for(std::exchange(watch_.stall, {}));
    sink_->write(elements, encoded);
    const WallTime now = WallTime::clock::now();
    for (std::size_t i = 0; i < elements.size(); ++i) note(elements.stamp(i), clock_at(elements, i), now);
  }

 private:
  Timestamp clock_at(const Elements<Row>& elements, std::size_t index) const {
    const std::uint64_t step = elements.step(index);
    return step < watch_.steps.size() ? watch_.steps[step] : max_time;
  }

  void note(const Stamp& stamp, Timestamp clock, WallTime now) {
    using Sample = std::chrono::duration<float>;
    if (stamp.retraction || clock == max_time || clock < watch_.counts_from) return;
    const Timing timing = stamp.pane.timing;
    receipts_.latencies[static_cast<std::size_t>(timing)].push_back(
        Sample{now - watch_.pace.due(clock)}.count());
    if (timing == Timing::on_time) receipts_.waits.push_back(Sample{clock - stamp.window.end}.count());
  }

  std::unique_ptr<Sink<Row>> sink_;
  Stopwatch watch_;
  Receipts& receipts_;
};

}  // namespace

std::unique_ptr<Sink<Row>> timed(std::unique_ptr<Sink<Row>> sink, const Stopwatch& stopwatch,
                                 Receipts& receipts) {
  return std::make_unique<TimedSink>(std::move(sink), stopwatch, receipts);
}

}  // namespace tidemark::bench
