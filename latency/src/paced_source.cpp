#include "paced_source.hpp"

#include <span>
#include <utility>

#include "timers.hpp"

namespace tidemark::latency {
namespace {

struct Timetable {
  std::span<const Timestamp> clocks;
  std::span<const std::size_t> cuts;
  Pace& pace;
  SourceLag& source_lag;

  void note_processed(std::size_t entries) const {
    source_lag.finished = pace.now();
    if (entries <= clocks.size() / 10 * 9) return;
    source_lag.least_lag =
        std::min<Seconds>(source_lag.least_lag, source_lag.finished - pace.due(clocks[entries - 1]));
  }
};

class TimedChunk final : public Chunk<Row> {
 public:
  TimedChunk(std::unique_ptr<Chunk<Row>> chunk, const Timetable& timetable)
      : chunk_(std::move(chunk)), timetable_(timetable) {}

  void decode(Records<Row>& records) override { chunk_->decode(records); }
  Place place(std::size_t item) const override { return chunk_->place(item); }
  std::string bytes(std::size_t item) const override { return chunk_->bytes(item); }
  Position position_after(std::size_t item) const override { return chunk_->position_after(item); }
  void processed(std::size_t count) override {
    if (count > 0) timetable_.note_processed(position_after(count - 1).count);
  }

 private:
  std::unique_ptr<Chunk<Row>> chunk_;
  const Timetable& timetable_;
};

class PacedSplit final : public Split<Row> {
 public:
  PacedSplit(std::unique_ptr<Split<Row>> split, const Timetable& timetable)
      : split_(std::move(split)), timetable_(timetable) {}

  Polled<Row> poll(const PollRequest& request) override {
    const auto& [clocks, cuts, pace, source_lag] = timetable_;
    if (!timer_) timer_.emplace(request.wake);
    pace.start();
    if (given_ == clocks.size()) return {.ended = true};

    const std::size_t limit =
        std::min({given_ + request.max_records, clocks.size(), *std::ranges::upper_bound(cuts, given_)});
    const std::size_t count = count_due(clocks.subspan(given_, limit - given_));
    if (count == 0) {
      timer_->set(pace.due(clocks[given_]));
      return {};
    }
    given_ += count;
    Polled<Row> polled = split_->poll({.max_records = count});
    if (polled.chunk) polled.chunk = std::make_unique<TimedChunk>(std::move(polled.chunk), timetable_);
    return polled;
  }

  std::string name() const override { return split_->name(); }

 private:
  std::size_t count_due(std::span<const Timestamp> clocks) const {
    const SteadyTime now = timetable_.pace.now();
    const auto is_due = [&](Timestamp clock) { return timetable_.pace.due(clock) <= now; };
    return std::ranges::partition_point(clocks, is_due) - clocks.begin();
  }

  std::unique_ptr<Split<Row>> split_;
  const Timetable& timetable_;
  std::size_t given_ = 0;
  std::optional<WakeTimer> timer_;
};

class PacedSource final : public Source<Row> {
 public:
  PacedSource(std::unique_ptr<Source<Row>> source, const Timetable& timetable)
      : source_(std::move(source)), timetable_(timetable) {}

  SourceTraits traits() const override { return source_->traits(); }

  std::vector<std::unique_ptr<Split<Row>>> open(const Notify& notify) override {
    std::vector<std::unique_ptr<Split<Row>>> splits = source_->open(notify);
    splits.front() = std::make_unique<PacedSplit>(std::move(splits.front()), timetable_);
    return splits;
  }

  void close() noexcept override { source_->close(); }

 private:
  std::unique_ptr<Source<Row>> source_;
  Timetable timetable_;
};

}  // namespace

std::unique_ptr<Source<Row>> paced(std::unique_ptr<Source<Row>> source, const Schedule& schedule,
                                   Timestamp end, Pace& pace, SourceLag& source_lag) {
  const std::span played(schedule.clocks.begin(), std::ranges::upper_bound(schedule.clocks, end));
  if (played.empty()) source_lag.least_lag = {};
  return std::make_unique<PacedSource>(std::move(source), Timetable{played, schedule.cuts, pace, source_lag});
}

}  // namespace tidemark::latency
