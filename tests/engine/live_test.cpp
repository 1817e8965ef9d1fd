#include <future>
#include <mutex>
#include <thread>

#include "engine/support.hpp"
#include "tidemark/testing/capture.hpp"
#include "tidemark/tidemark.hpp"

namespace tidemark::engine_test {
namespace {

using namespace std::chrono_literals;

/// An event, or a record: a number that is its own event time in seconds.
using Item = std::variant<SourceEvent, int>;

class ItemChunk final : public Chunk<int> {
 public:
  explicit ItemChunk(std::vector<Item> all) : items(std::move(all)) {}

  void decode(Records<int>& records) override {
    for (const Item& item : items) {
      const int* number = std::get_if<int>(&item);
      number ? records.add(*number, Timestamp{1s * *number}) : records.replay(std::get<SourceEvent>(item));
    }
  }
  [[nodiscard]] Place place(std::size_t /*item*/) const override { return {}; }
  [[nodiscard]] Position position_after(std::size_t /*item*/) const override { return {}; }

  std::vector<Item> items;
};

/// A partition that the test writes to.
class Log {
 public:
  void append(std::vector<Item> items) {
    change([&] { unread_.insert(unread_.end(), items.begin(), items.end()); });
  }
  void set(Backlog backlog) {
    change([&] { backlog_ = backlog; });
  }
  void end() {
    change([&] { ended_ = true; });
  }

  Polled<int> poll(const PollRequest& request) {
    const std::scoped_lock lock{mutex_};
    wake_ = request.wake;
    if (unread_.empty()) return {.ended = ended_, .backlog = backlog_};
    return {std::make_unique<ItemChunk>(std::exchange(unread_, {}))};
  }

  void detach() {
    const std::scoped_lock lock{mutex_};
    wake_ = nullptr;
  }

 private:
  void change(const std::function<void()>& edit) {
    const std::scoped_lock lock{mutex_};
    edit();
    if (wake_) wake_();
  }

  std::mutex mutex_;
  std::vector<Item> unread_;
  Backlog backlog_ = Backlog::none;
  bool ended_ = false;
  std::function<void()> wake_;
};

class LogSplit final : public Split<int> {
 public:
  explicit LogSplit(Log& log) : log_(log) {}
  ~LogSplit() override { log_.detach(); }
  Polled<int> poll(const PollRequest& request) override { return log_.poll(request); }

 private:
  Log& log_;
};

class LogSource final : public Source<int> {
 public:
  LogSource(std::span<Log> logs, bool replays) : logs_(logs), replays_(replays) {}

  [[nodiscard]] SourceTraits traits() const override {
    return {.event_times = true, .endless = !replays_, .replays = replays_, .watermark_delay = 0s};
  }
  std::vector<std::unique_ptr<Split<int>>> open(const Notify& /*notify*/) override {
    std::vector<std::unique_ptr<Split<int>>> splits;
    for (Log& log : logs_) splits.push_back(std::make_unique<LogSplit>(log));
    return splits;
  }

 private:
  std::span<Log> logs_;
  bool replays_;
};

class ItemJournal final : public Journal {
 public:
  explicit ItemJournal(std::vector<Item>& items) : items_(items) {}

  void write(std::span<const SourceEvent> events) override {
    for (const SourceEvent& event : events) {
      items_.emplace_back(event);
      for (std::size_t i = 0; i < event.count; ++i) {
        items_.push_back(dynamic_cast<const ItemChunk&>(*event.chunk).items[event.first + i]);
      }
    }
  }

 private:
  std::vector<Item>& items_;
};

/// Counts in windows of ten seconds, from two partitions. Every run is also replayed from its journal.
class Live : public ::testing::Test {
 protected:
  void start(const ReadOptions<int>& options, const Firing& firing = {}) {
    firing_ = firing;
    const auto input = pipeline.read(std::make_unique<LogSource>(logs, false), options);
    panes = count_by_window(input.record(std::make_unique<ItemJournal>(journal_)));
    run_ = std::async(std::launch::async, [this] { return pipeline.run({.threads = 2}); });
  }

  static void await(const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + 60s;
    while (!condition() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    EXPECT_TRUE(condition());
  }

  WatermarkStatus status() const {
    return pipeline.watermarks().empty() ? WatermarkStatus{} : pipeline.watermarks().front();
  }

  /// Returns the counts of the panes.
  std::vector<std::int64_t> finish() {
    pipeline.drain();
    const RunSummary live = run_.get();

    Log recording;
    recording.append(journal_);
    recording.end();
    Pipeline replay;
    const auto replayed =
        count_by_window(replay.read(std::make_unique<LogSource>(std::span{&recording, 1}, true)));
    EXPECT_EQ(replay.run({.threads = 1, .batch_size = 1}).late, live.late);
    EXPECT_TRUE(*replayed == *panes);

    std::vector<std::int64_t> counts;
    for (const auto& pane : *panes) counts.push_back(pane.value);
    return counts;
  }

  using Panes = std::shared_ptr<const std::vector<testing::Captured<std::int64_t>>>;

  std::array<Log, 2> logs;
  Pipeline pipeline;
  Panes panes;
  std::function<Stream<int>(const Stream<int>&)> before_windows = std::identity{};

 private:
  Panes count_by_window(const Stream<int>& numbers) const {
    return testing::capture(before_windows(numbers).window(fixed(10s), firing_).combine(count()));
  }

  Firing firing_;
  std::vector<Item> journal_;
  std::future<RunSummary> run_;
};

using Counts = std::vector<std::int64_t>;

TEST_F(Live, ABundleDoesNotWaitAndItsResultsKeepTheirPlaces) {
  before_windows = [](const Stream<int>& numbers) {
    return numbers.process_bundles<int>([](Bundle<int, int>& bundle) {
      for (std::size_t i = 0; i < bundle.size(); ++i) bundle.emit(i, bundle.value(i));
    });
  };
  logs[0].append({1, 5, 25, 7});
  logs[1].end();
  start({});
  await([&] { return pipeline.progress().late == 1; });
  EXPECT_EQ(finish(), (Counts{2, 1}));
}

TEST_F(Live, AnEmptySplitHoldsTheWatermarkUntilItIsIdle) {
  logs[0].append({1, 5, 25});
  logs[0].set(Backlog::unknown);
  logs[1].set(Backlog::unknown);
  start(ReadOptions<int>{}.idle_timeout(1ms));
  await([&] { return pipeline.progress().read == 3 && status().held_by == "split 1"; });
  EXPECT_EQ(status(), (WatermarkStatus{"read", min_time, "split 1", 2, 0}));

  logs[1].set(Backlog::none);
  await([&] { return pipeline.progress().panes == 1; });
  logs[1].append({2});
  await([&] { return pipeline.progress().late == 1; });
  EXPECT_EQ(finish(), (Counts{2, 1}));
}

TEST_F(Live, ASplitWithUnreadRecordsIsWaitedFor) {
  logs[0].append({1, 50});
  logs[1].set(Backlog::unread);
  start(ReadOptions<int>{}.idle_timeout(0ms));
  logs[1].append({2, 3, 50});
  logs[1].set(Backlog::none);
  await([&] { return pipeline.progress().read == 5; });
  EXPECT_EQ(finish(), (Counts{3, 2}));
}

TEST_F(Live, TheWatermarkStaysWhileAllSplitsAreIdle) {
  logs[0].append({1});
  logs[1].append({2});
  start(ReadOptions<int>{}.idle_timeout(1ms));
  await([&] { return status().idle_splits == 2; });
  logs[0].append({3});
  await([&] { return pipeline.progress().read == 3; });
  EXPECT_EQ(finish(), (Counts{3}));
}

TEST_F(Live, TheWatermarkRisesToTheFurthestSplitThoughThatWentIdleFirst) {
  logs[0].append({1, 25});
  logs[1].set(Backlog::unknown);
  start(ReadOptions<int>{}.idle_timeout(1ms));
  await([&] { return pipeline.progress().read == 2 && status().idle_splits == 1; });
  EXPECT_EQ(status(), (WatermarkStatus{"read", min_time, "split 1", 2, 1}));

  logs[1].set(Backlog::none);
  await([&] { return status().idle_splits == 2; });
  logs[1].append({2});
  await([&] { return pipeline.progress().read == 3; });
  EXPECT_EQ(finish(), (Counts{1, 1}));
}

TEST_F(Live, IdleAdvanceClosesTheLastWindow) {
  logs[0].append({9});
  start(ReadOptions<int>{}.idle_timeout(1ms).idle_advance());
  await([&] { return pipeline.progress().panes == 1; });
  EXPECT_EQ(finish(), (Counts{1}));
}

TEST_F(Live, TheClockTicksForATimerWhileThereIsNothingToRead) {
  start({}, {.trigger = after_watermark().early(after_delay(5ms)), .mode = Mode::accumulating});
  for (const unsigned records : {1, 2, 3}) {
    logs.at(records % 2).append({4});
    await([&] { return pipeline.progress().panes == records; });
  }
  EXPECT_EQ(finish(), (Counts{1, 2, 3, 3}));
}

TEST_F(Live, AWindowThatWouldNeverFireIsRefused) {
  const auto input = pipeline.read(std::make_unique<LogSource>(logs, false));
  EXPECT_TRUE(refuses("would never fire", [&] { std::ignore = input.combine(count()); }));
}

}  // namespace
}  // namespace tidemark::engine_test
