#include <gmock/gmock.h>

#include <atomic>
#include <numeric>
#include <random>

#include "engine/support.hpp"
#include "tidemark/testing/capture.hpp"
#include "tidemark/testing/script.hpp"
#include "tidemark/testing/state.hpp"
#include "tidemark/tidemark.hpp"

// The steps that take many elements in a call, and those that set times.

namespace tidemark::engine_test::bundles {
namespace {

using namespace std::chrono_literals;
using testing::at;
using testing::capture;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Le;
using ::testing::Pair;
using testing::Script;

using Lines = std::vector<std::string>;
using Build = std::function<Stream<std::string>(Pipeline&)>;

std::vector<int> up_to(int end) {
  std::vector<int> numbers(end);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Timestamp as_seconds(int number) { return at(1s * number); }

ReadOptions<int> timed() { return ReadOptions<int>{}.event_time(as_seconds); }

std::string line_of(const std::string& value, const Stamp& stamp) {
  return (stamp.retraction ? "-" : "") + value + " @" +
         (stamp.time == min_time ? "none" : std::to_string(stamp.time.time_since_epoch().count()));
}

/// With state, the run is stopped and resumed after every so many records.
Lines lines_of(const Build& build, RunOptions options, std::uint64_t records_between_stops = 0) {
  Lines lines;
  for (std::uint64_t read = 0;;) {
    Pipeline pipeline;
    build(pipeline).for_each(
        [&](const std::string& value, const Stamp& stamp) { lines.push_back(line_of(value, stamp)); });
    options.on_checkpoint = [&](const Checkpoint&) {
      if (pipeline.progress().read >= read + records_between_stops) pipeline.stop();
    };
    const RunSummary summary = pipeline.run(options);
    if (!summary.interrupted) return lines;
    read = summary.read;
  }
}

/// The output, which no way of running may change.
Lines same_lines_of(const Build& build, std::uint64_t records_between_stops = 3) {
  Lines first = lines_of(build, {.threads = 1});
  EXPECT_EQ(lines_of(build, {.threads = 1, .batch_size = 1}), first);
  EXPECT_EQ(lines_of(build, {.threads = 3, .batch_size = 2}), first);
  EXPECT_EQ(lines_of(build, {.threads = 4, .batch_size = 37}), first);
  EXPECT_EQ(lines_of(build, {.threads = 2, .batch_size = 5, .memory = 4096}), first);
  const RunOptions with_state{
      .threads = 2, .batch_size = records_between_stops / 3, .state = testing::state_in_memory()};
  EXPECT_EQ(lines_of(build, with_state, records_between_stops), first);
  return first;
}

template <class Key, class Value>
std::string keyed_text(const Keyed<Key, Value>& keyed) {
  return ::testing::PrintToString(keyed.key) + '=' + ::testing::PrintToString(keyed.value);
}

std::string count_text(std::int64_t count) { return std::to_string(count); }

/// Gives one result for each bundle, which lists its elements.
struct Lister {
  void start() { text = "["; }
  void operator()(Bundle<int, std::string>& bundle) {
    for (std::size_t i = 0; i < bundle.size(); ++i) text += std::to_string(bundle.value(i));
  }
  void finish(Bundle<int, std::string>& bundle) const { bundle.emit_at_finish(text + ']', bundle.stamp(0)); }

  std::string text;
};

TEST(Bundles, EndAtTheirSizeAndAtTheEndOfInput) {
  const auto build = [](Pipeline& pipeline) {
    return pipeline.from_values(up_to(10)).process_bundles<std::string>(Lister{}, {.size = 4});
  };
  EXPECT_THAT(same_lines_of(build), ElementsAre("[0123] @none", "[4567] @none", "[89] @none"));
}

TEST(Bundles, NeverPartWhatCameTogether) {
  const auto build = [](Pipeline& pipeline) {
    return pipeline.from_values(up_to(5))
        .flat_map([](int number) { return std::vector(3, number); })
        .process_bundles<std::string>(Lister{}, {.size = 4});
  };
  EXPECT_THAT(same_lines_of(build), ElementsAre("[000111] @none", "[222333] @none", "[444] @none"));
}

TEST(Bundles, CanEndWithEachStepOfAScript) {
  Script<int> script;
  script.add_bundle({{1, at(1ms)}, {2, at(2ms)}}).add(3, at(3ms)).advance_watermark(at(1s)).add(4, at(4ms));
  const auto build = [&](Pipeline& pipeline) {
    return pipeline.read(script.source()).process_bundles<std::string>(Lister{}, {.spans_steps = false});
  };
  EXPECT_THAT(same_lines_of(build), ElementsAre("[12] @1", "[3] @3", "[4] @4"));
}

TEST(Bundles, GiveResultsToSeveralOutputsInTheOrderOfTheirElements) {
  Pipeline pipeline;
  const auto backwards = [](Bundle<int, int, std::string>& bundle) {
    bundle.emit_at_finish<1>("end", bundle.stamp(0));
    for (std::size_t i = bundle.size(); i > 0; --i) {
      const int number = bundle.value(i - 1);
      for (int copy = 0; copy < number; ++copy) bundle.emit(i - 1, 10 * number + copy);
      if (number == 0) bundle.emit<1>(i - 1, "zero", at(7s));
    }
  };
  const auto [numbers, words] =
      pipeline.from_values(up_to(3), timed()).window(fixed(2s)).process_bundles<int, std::string>(backwards);
  std::vector<std::pair<int, Timestamp>> ends;
  numbers.for_each([&](int number, const Stamp& stamp) { ends.emplace_back(number, stamp.window.end); });
  Lines lines;
  words.for_each([&](const std::string& word, const Stamp& stamp) { lines.push_back(line_of(word, stamp)); });
  EXPECT_EQ(pipeline.run().accepted, 3U);
  EXPECT_THAT(ends, ElementsAre(Pair(10, at(2s)), Pair(20, at(4s)), Pair(21, at(4s))));
  EXPECT_THAT(lines, ElementsAre("zero @7000", "end @0"));
}

TEST(Bundles, HoldTheWatermarkOnlyWhileTheyAreOpen) {
  const auto pass_on = [](Bundle<int, int>& bundle) {
    for (std::size_t i = 0; i < bundle.size(); ++i) bundle.emit(i, bundle.value(i));
  };
  const auto counts = [&](Pipeline& pipeline) {
    return pipeline.from_values(up_to(30), timed().watermark_delay(0s))
        .process_bundles<int>(pass_on, {.size = 7})
        .window(fixed(10s))
        .combine(count());
  };
  EXPECT_THAT(same_lines_of([&](Pipeline& pipeline) { return counts(pipeline).map(count_text); }),
              ElementsAre("10 @9999", "10 @19999", "10 @29999"));

  Pipeline pipeline;
  const auto panes = capture(counts(pipeline));
  pipeline.run();
  EXPECT_EQ(panes->at(0).step, 13U);
  EXPECT_EQ(panes->at(1).step, 20U);
}

TEST(Bundles, KeepTheirSideInputsThroughARestart) {
  const auto build = [](Pipeline& pipeline) {
    const auto numbers = pipeline.from_values(up_to(20), timed().watermark_delay(0s)).window(fixed(5s));
    const auto add_up = [](Bundle<Viewed<int, std::int64_t>, std::string>& bundle) {
      std::int64_t total = 0;
      for (std::size_t i = 0; i < bundle.size(); ++i) total += *bundle.value(i).view;
      bundle.emit(0, std::to_string(total));
    };
    return numbers.with_view(numbers.combine(sum()).as_view())
        .process_bundles<std::string>(add_up, {.size = 12});
  };
  // The windows' sums are 10, 35, 60 and 85.
  EXPECT_THAT(same_lines_of(build), ElementsAre("345 @0", "605 @12000"));
}

TEST(Bundles, RefuseWhatCannotBeRight) {
  const auto run = [](const std::function<void(Bundle<int, int>&)>& function, Bundling bundling = {}) {
    Pipeline pipeline;
    (void)pipeline.from_values(up_to(2), timed()).process_bundles<int>(function, bundling);
    pipeline.run();
  };
  EXPECT_TRUE(refuses("size of a bundle is 0", [&] { run([](auto&) {}, {.size = 0}); }));
  EXPECT_TRUE(refuses<StepFailed>("has no element 2", [&] { run([](auto& all) { all.emit(2, 0); }); }));
  EXPECT_TRUE(
      refuses<StepFailed>("allows a skew of", [&] { run([](auto& all) { all.emit(1, 0, at(0s)); }); }));
  EXPECT_TRUE(
      refuses<StepFailed>("allows a skew of", [&] { run([](auto& all) { all.emit_at_finish(0, {}); }); }));
  EXPECT_TRUE(refuses<StepFailed>("not one of this stream's", [&] {
    run([](auto& all) { all.emit(0, 0, Stamp{at(1s), {at(0s), at(2s)}}); });
  }));
}

TEST(NewTimes, LetAnInputWithoutTimesBeWindowedInAnyOrder) {
  const auto build = [](Pipeline& pipeline) {
    return pipeline.from_values(std::vector{25, 3, 14, 1, 26, 2})
        .filter([](int number) { return number != 14; })
        .with_time(as_seconds)
        .window(fixed(10s))
        .combine(sum())
        .map(count_text);
  };
  EXPECT_THAT(same_lines_of(build), ElementsAre("6 @9999", "51 @29999"));
}

TEST(NewTimes, MoveBackOnlyByTheSkewWhichHoldsTheWatermark) {
  const auto late_with = [](Skew skew, bool in_bundles) {
    const auto earlier = [](int number) { return as_seconds(number - 5); };
    const auto all_earlier = [&](Bundle<int, int>& bundle) {
      for (std::size_t i = 0; i < bundle.size(); ++i)
        bundle.emit(i, bundle.value(i), earlier(bundle.value(i)));
    };
    Pipeline pipeline;
    const auto numbers = pipeline.from_values(up_to(20), timed().watermark_delay(0s));
    const auto moved = in_bundles ? numbers.process_bundles<int>(all_earlier, {.size = 1}, skew)
                                  : numbers.with_time(earlier, skew);
    const auto late = capture(moved.window(fixed(1s)).combine(count()).late());
    pipeline.run({.batch_size = 3});
    return late->size();
  };
  for (const bool in_bundles : {false, true}) {
    EXPECT_EQ(late_with({5s}, in_bundles), 0U);
    EXPECT_EQ(late_with({max_duration}, in_bundles), 0U);
    EXPECT_EQ(late_with({.allowed = 5s, .holds_watermark = false}, in_bundles), 19U);
    EXPECT_TRUE(refuses<StepFailed>("allows a skew of 4s", [&] { late_with({4s}, in_bundles); }));
    EXPECT_TRUE(refuses("the allowed skew is", [&] { late_with({-1s}, in_bundles); }));
  }
}

TEST(NewTimes, MayOpenASessionThatOutlastsEveryWatermark) {
  const auto pass_on = [](Bundle<std::int64_t, std::int64_t>& bundle) {
    for (std::size_t i = 0; i < bundle.size(); ++i) bundle.emit(i, bundle.value(i));
  };
  Pipeline pipeline;
  const auto panes = capture(pipeline.from_values(up_to(3))
                                 .with_time([](int) { return end_of_global_window; })
                                 .window(sessions(48h))
                                 .combine(count())
                                 .process_bundles<std::int64_t>(pass_on));
  pipeline.run();
  ASSERT_EQ(panes->size(), 1U);
  EXPECT_EQ(panes->front().value, 3);
}

TEST(Lateness, CanBeLoweredInALaterStep) {
  Script<int> script;
  script.add(1, at(1s)).advance_watermark(at(15s)).add(2, at(2s));
  Pipeline pipeline;
  const auto patient =
      pipeline.read(script.source()).window(fixed(10s), {.allowed_lateness = 1min, .mode = Mode::discarding});
  const auto kept = capture(patient.combine(sum()));
  const auto dropped = capture(patient.with_firing({.allowed_lateness = 2s}).combine(sum()).late());
  pipeline.run();
  EXPECT_EQ(kept->size(), 2U);
  ASSERT_EQ(dropped->size(), 1U);
  EXPECT_EQ(dropped->front().value.value, 2);
}

/// Elements with many keys, some out of order, between moves of the watermark and the clock.
Script<int> random_script(unsigned seed) {
  std::mt19937 random{seed};
  const auto below = [&](unsigned end) { return static_cast<int>(random() % end); };
  Script<int> script;
  for (int now = 100; now < 1000; ++now) {
    script.add(below(1000), at(1ms * (now - below(60))));
    if (below(90) == 0) script.advance_watermark(at(1ms * (now - 20)));
    if (below(70) == 0) script.advance_clock(at(1ms * now));
  }
  return script;
}

int key_of(int number) { return number % 100; }

/// Order matters to it, and its accumulator is bytes.
struct Spelling {
  using Accumulator = std::string;

  static std::string fold(const Partial<std::string, int>& partial) {
    std::string text;
    for (const std::string& earlier : partial.accumulators) text += earlier;
    for (const int number : partial.elements) text += std::to_string(number) + ' ';
    return text;
  }

  [[nodiscard]] Lines extract(std::span<const Partial<std::string, int>> partials) const {
    Lines results;
    for (const auto& partial : partials) {
      results.push_back(fold(partial));
      if (sizes != nullptr) sizes->push_back(partial.accumulators.size() + partial.elements.size());
    }
    if (calls != nullptr) ++*calls;
    return results;
  }

  int* calls = nullptr;
  std::vector<std::size_t>* sizes = nullptr;
};

TEST(BatchCombiners, GiveThePanesOfAPlainOne) {
  const Script<int> script = random_script(1);
  const Firing firing{.trigger = after_watermark().early(after_count(7)).late(after_count(1)),
                      .allowed_lateness = 20ms,
                      .mode = Mode::retracting};
  for (const Windows& windows : {sessions(15ms), sliding(200ms, 100ms)}) {
    const auto keyed = [&](Pipeline& pipeline) {
      return pipeline.read(script.source())
          .key_by([](int number) { return number % 9; })
          .window(windows, firing);
    };
    const auto plain = [&](Pipeline& pipeline) {
      return keyed(pipeline).group().map(
          [](const auto& pane) { return keyed_text(Keyed{pane.key, Spelling::fold({{}, pane.value})}); });
    };
    const auto batched = [&](Pipeline& pipeline) {
      return keyed(pipeline).combine_batches(Spelling{}, {.size = 3}).map(keyed_text<int, std::string>);
    };
    EXPECT_EQ(same_lines_of(batched, 150), lines_of(plain, {}));
  }
}

TEST(BatchCombiners, ExtractManyKeysInACallAndKeepFewElements) {
  int calls = 0;
  std::vector<std::size_t> sizes;
  Pipeline pipeline;
  const auto spelt = pipeline.from_values(up_to(7000))
                         .key_by(key_of)
                         .combine_batches(Spelling{&calls, &sizes}, {.size = 50})
                         .named("spelt");
  const auto late = capture(spelt.late());
  pipeline.run();
  EXPECT_EQ(calls, 2);
  EXPECT_EQ(sizes.size(), 100U);
  EXPECT_THAT(sizes, Each(Le(50U)));
  EXPECT_TRUE(late->empty());
}

using TallyContext = StatefulContext<int, std::string, std::string>;
using TallyCall = StatefulCall<int, int, std::string, std::string>;

void tally_element(int number, TallyContext& context) {
  context.state() += std::to_string(number) + ' ';
  if (number % 7 == 0) context.emit(context.state());
  context.set_timer("report", std::min(context.time() + 30ms, context.window().last()));
  context.set_timer("spare", context.window().last());
  if (number % 3 == 0) context.set_clock_timer("clock", context.clock() + 10ms);
}

void tally_timer(std::string_view name, TallyContext& context) {
  context.emit(std::to_string(context.key()) + ' ' + std::string{name} + ' ' + context.state());
  if (name != "report") return context.clear();
  context.set_timer("again", context.time());
  if (context.state().size() % 2 == 0) context.cancel_timer("spare");
}

void tally_calls(std::span<TallyCall> calls) {
  for (TallyCall& call : calls)
    call.element() != nullptr ? tally_element(*call.element(), call) : tally_timer(call.timer(), call);
}

TEST(StatefulBatches, GiveWhatAPlainStepGivesForTheSameBundles) {
  const Script<int> script = random_script(2);
  const auto at_once = [](Bundle<int, int>& bundle) {
    for (std::size_t i = 0; i < bundle.size(); ++i) bundle.emit_at_finish(bundle.value(i), bundle.stamp(i));
  };
  // A later stage shows the holds of the timers too.
  const auto regrouped = [](const Stream<std::string>& lines) {
    return flatten(lines, lines.combine(count()).map(count_text));
  };
  for (const Bundling bundling : {Bundling{.spans_steps = false}, Bundling{.size = 64}}) {
    const auto numbers = [&](Pipeline& pipeline) {
      return pipeline.read(script.source()).window(fixed(250ms));
    };
    const auto plain = [&](Pipeline& pipeline) -> Stream<std::string> {
      return numbers(pipeline)
          .process_bundles<int>(at_once, bundling)
          .key_by(key_of)
          .stateful<std::string, std::string>(tally_element, tally_timer);
    };
    const auto batched = [&](Pipeline& pipeline) -> Stream<std::string> {
      return numbers(pipeline).key_by(key_of).stateful_batches<std::string, std::string>(tally_calls,
                                                                                         bundling);
    };
    const Lines expected = lines_of(plain, {});
    EXPECT_GT(expected.size(), 900U);
    EXPECT_EQ(same_lines_of(batched, 150), expected);
    EXPECT_EQ(same_lines_of([&](Pipeline& pipeline) { return regrouped(batched(pipeline)); }, 150),
              lines_of([&](Pipeline& pipeline) { return regrouped(plain(pipeline)); }, {}));
  }
}

TEST(StatefulBatches, ServeManyKeysInACallThoughTheyHaveSpilled) {
  for (const std::optional<std::size_t> memory : {std::optional<std::size_t>{}, {16384}}) {
    std::atomic<int> batches = 0;
    const auto add_up = [&](std::span<StatefulCall<int, int, int, int>> calls) {
      ++batches;
      for (auto& call : calls) {
        if (call.element() == nullptr) {
          call.emit(call.state());
        } else {
          call.state() += *call.element();
          call.set_timer("end", call.window().last());
        }
      }
    };
    Pipeline pipeline;
    std::vector<int> sums;
    pipeline.from_values(up_to(6000))
        .key_by([](int number) { return number % 3000; })
        .stateful_batches<int, int>(add_up)
        .for_each([&](int total) { sums.push_back(total); });
    pipeline.run({.threads = 2, .memory = memory});
    ASSERT_EQ(sums.size(), 3000U);
    for (int key = 0; key < 3000; ++key) ASSERT_EQ(sums[key], 2 * key + 3000);
    EXPECT_LT(batches, 40);
  }
}

}  // namespace
}  // namespace tidemark::engine_test::bundles
