#include "timed_sink.hpp"

#include <thread>
#include <utility>

namespace tidemark::latency {
namespace {

class MeasuredSink final : public Sink<Row> {
 public:
  MeasuredSink(std::unique_ptr<Sink<Row>> sink, const SinkTiming& timing, SinkSamples& samples)
      : sink_(std::move(sink)), timing_(timing), samples_(samples) {}

  void open(const StreamTraits& traits) override { sink_->open(traits); }
  void prepare() override { sink_->prepare(); }
  void commit() override { sink_->commit(); }
  void recover(const Recovery& recovery) override { sink_->recover(recovery); }
  std::unique_ptr<Transaction> cut(const Checkpoint& checkpoint) override { return sink_->cut(checkpoint); }
  void encode(const Elements<Row>& elements, std::string& encoded) const override {
    sink_->encode(elements, encoded);
  }

  bool writes_promptly() const override {
    return timing_.stall == decltype(timing_.stall){} && sink_->writes_promptly();
  }

  void write(const Elements<Row>& elements, std::string_view encoded) override {
    if (clock_at(elements, elements.size() - 1) > timing_.stalls_at)
      std::this_thread::sleep_for(std::exchange(timing_.stall, {}));
    sink_->write(elements, encoded);
    const SteadyTime now = timing_.pace.now();
    for (std::size_t i = 0; i < elements.size(); ++i) note(elements.stamp(i), clock_at(elements, i), now);
  }

 private:
  Timestamp clock_at(const Elements<Row>& elements, std::size_t index) const {
    const std::uint64_t step = elements.step(index);
    return step < timing_.steps.size() ? timing_.steps[step] : max_time;
  }

  void note(const Stamp& stamp, Timestamp clock, SteadyTime now) {
    using Sample = std::chrono::duration<float>;
    if (stamp.retraction || clock == max_time || clock < timing_.counts_from) return;
    const Timing timing = stamp.pane.timing;
    samples_.latencies[static_cast<std::size_t>(timing)].push_back(
        Sample{now - timing_.pace.due(clock)}.count());
    if (timing == Timing::on_time) samples_.waits.push_back(Sample{clock - stamp.window.end}.count());
  }

  std::unique_ptr<Sink<Row>> sink_;
  SinkTiming timing_;
  SinkSamples& samples_;
};

}  // namespace

std::unique_ptr<Sink<Row>> timed(std::unique_ptr<Sink<Row>> sink, const SinkTiming& timing,
                                 SinkSamples& samples) {
  return std::make_unique<MeasuredSink>(std::move(sink), timing, samples);
}

}  // namespace tidemark::latency
