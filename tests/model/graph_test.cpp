#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "model/engine.hpp"
#include "model/random.hpp"
#include "model/restarts.hpp"
#include "tidemark/testing/capture.hpp"

// Graphs beyond the model's chains. They must not depend on threads, batches, restarts or memory, and where
// nothing is late they must give what a few nested loops give.

namespace tidemark::model {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAreArray;

using Values = std::vector<std::int64_t>;
using Result = Keyed<std::string, Values>;
using Output = std::vector<testing::Captured<Result>>;
using Graph = std::function<Stream<Result>(const Stream<Entry>& left, const Stream<Entry>& right)>;

constexpr std::int64_t time_span = 20;

struct Inputs {
  Input left;
  Input right;
};

/// The two sides cover the same times and keys.
Inputs random_inputs(Random& random) {
  const bool large = random.percent(4);
  Input left = random.input({.records = large ? 1500 : random.between(0, 100),
                             .keys = large ? 200 : random.between(1, 6),
                             .span = time_span,
                             .records_per_span = large ? 100 : 8});
  Input right = left;
  for (std::size_t i = 0; i < left.splits.size(); ++i) {
    std::erase_if(left.splits[i], [](const Record& record) { return record.value % 3 == 0; });
    std::erase_if(right.splits[i], [](const Record& record) { return record.value % 3 != 0; });
  }
  if (right.policy.watermark_delay) right.policy.watermark_delay = random.milliseconds(0, time_span);
  return {left, right};
}

/// The delay exceeds all disorder, but watermarks still move and state still expires along the way.
Inputs punctual_inputs(Random& random) {
  Inputs inputs = random_inputs(random);
  for (Input* input : {&inputs.left, &inputs.right}) {
    if (input->policy.watermark_delay) input->policy.watermark_delay = Duration{8 * time_span};
  }
  return inputs;
}

std::vector<Element> records_of(const Input& input) {
  std::vector<Element> records;
  for (const Step& step : merge_splits(input).steps)
    records.insert(records.end(), step.bundle.begin(), step.bundle.end());
  return records;
}

std::pair<Output, RunSummary> run(const Graph& graph, const Inputs& inputs, const RunOptions& options) {
  std::vector<std::shared_ptr<const Output>> parts;
  const RunSummary summary = run_to_the_end(options, [&](Pipeline& pipeline) {
    const Stream<Entry> left = read(pipeline, inputs.left);
    const Stream<Entry> right = read(pipeline, inputs.right);
    parts.push_back(testing::capture(graph(left, right)));
  });
  Output output;
  for (const auto& part : parts) output.insert(output.end(), part->begin(), part->end());
  return {output, summary};
}

/// Returns the output, which every way of running the graph must give.
Output run_in_several_ways(Random& random, const Graph& graph, const Inputs& inputs) {
  const auto [output, summary] = run(graph, inputs, {.threads = 1, .batch_size = 1});
  EXPECT_EQ(summary.read, summary.accepted + summary.filtered + summary.late + summary.bad);
  for (const StepSummary& step : summary.steps) {
    EXPECT_EQ(step.in, step.accepted + step.filtered + step.late + step.bad) << step.name;
  }
  for (const RunOptions& options :
       {RunOptions{.threads = 4}, random.run_options(), random.durable_options(inputs.left)}) {
    SCOPED_TRACE(model::describe(options) + "\nleft: " + model::describe(inputs.left) +
                 "\nright: " + model::describe(inputs.right));
    const auto [other_output, other_summary] = run(graph, inputs, options);
    EXPECT_THAT(other_output, ElementsAreArray(output));
    EXPECT_TRUE(other_summary == summary);
  }
  return output;
}

std::vector<Values> values_of(const Output& output) {
  std::vector<Values> values;
  for (const auto& captured : output) values.push_back(captured.value.value);
  return values;
}

std::vector<Values> sorted(std::vector<Values> rows) {
  std::ranges::sort(rows);
  return rows;
}

Firing firing_without_retractions(Random& random) {
  Firing firing = random.firing(time_span);
  if (firing.mode == Mode::retracting) firing.mode = Mode::accumulating;
  return firing;
}

Stream<Entry> totals(const Stream<Result>& results) {
  return results.allow_repeats().map([](const Result& result) {
    return Entry{result.key, std::reduce(result.value.begin(), result.value.end())};
  });
}

Stream<Result> collected(const Stream<Entry>& entries, const Windows& windows, const Firing& firing) {
  return entries.key_by(&Entry::key).window(windows, firing).combine(collect(&Entry::value));
}

/// Gives {left value, right value}, or only the left value for want of a match.
Stream<Result> left_joined(const Stream<Entry>& left, const Stream<Entry>& right, Within within) {
  return left.key_by(&Entry::key).left_join(right.key_by(&Entry::key), within).map([](const auto& pair) {
    const auto& [first, second] = pair.value;
    return Result{pair.key, second ? Values{first.value, second->value} : Values{first.value}};
  });
}

Within random_interval(Random& random) {
  const Duration from = random.milliseconds(-time_span, time_span);
  return {from, from + random.milliseconds(0, time_span)};
}

/// Gives {value, the sum of `side` in its window}.
Stream<Result> beside_total(const Stream<Entry>& main, const Stream<Entry>& side) {
  return main.map(side.combine(sum(&Entry::value)).as_view(), [](const Entry& entry, std::int64_t total) {
    return Result{entry.key, {entry.value, total}};
  });
}

Stream<Result> deduplicated(const Stream<Entry>& entries, Duration within) {
  return entries.key_by(&Entry::key).deduplicate(within).map([](const Entry& entry) {
    return Result{entry.key, {entry.value}};
  });
}

/// Buffers values, and flushes them after a pause in event time, after a wait on the clock, and at expiry.
Stream<Result> buffered(const Stream<Entry>& entries, Duration pause, Duration wait) {
  using Context = StatefulContext<std::string, Values, Result>;
  const auto flush = [](Context& context) {
    if (!context.state().empty()) context.emit({context.key(), context.state()});
    context.clear();
  };
  return entries.key_by(&Entry::key)
      .stateful<Values, Result>(
          [=](const Entry& entry, Context& context) {
            if (context.state().empty()) context.set_clock_timer("wait", context.clock() + wait);
            context.state().push_back(entry.value);
            if (entry.value % 4 == 0) return context.cancel_timer("pause");
            context.set_timer("pause", std::min(context.time() + pause, context.window().last()));
          },
          [=](std::string_view, Context& context) { flush(context); }, flush);
}

TEST(AnyThreadsAndBatches, BranchesThatMeetAgainInAFlatten) {
  for_each_seed(30, [](Random& random) {
    const std::array windows{random.windows(time_span), random.windows(time_span),
                             random.windows(3 * time_span)};
    const std::array firings{firing_without_retractions(random), firing_without_retractions(random),
                             random.firing(time_span)};
    const auto graph = [&](const Stream<Entry>& left, const Stream<Entry>& right) {
      const auto aligned = [&](const Stream<Entry>& branch) { return branch.window(windows[2], firings[2]); };
      const Stream<Entry> all =
          flatten(aligned(totals(collected(left, windows[0], firings[0]))), aligned(left),
                  aligned(totals(collected(right, windows[1], firings[1]))));
      return collected(all, nullptr, {});
    };
    run_in_several_ways(random, graph, random_inputs(random));
  });
}

TEST(AnyThreadsAndBatches, EveryKindOfStatefulStepInOneGraph) {
  for_each_seed(30, [](Random& random) {
    const Within within = random_interval(random);
    const Duration pause = random.milliseconds(0, time_span);
    const Duration wait = random.milliseconds(0, 2 * time_span);
    const Windows windows = random.fixed_or_sliding_windows(time_span);
    const Windows side_windows = fixed(random.milliseconds(1, 2 * time_span));
    const Firing firing = firing_without_retractions(random);
    const auto graph = [&](const Stream<Entry>& left, const Stream<Entry>& right) {
      const Stream<Entry> pairs = totals(left_joined(totals(deduplicated(left, pause / 4)), right, within));
      const Stream<Result> viewed =
          beside_total(pairs.window(windows, firing), right.window(side_windows, firing));
      return collected(totals(buffered(totals(viewed), pause, wait)), nullptr, {});
    };
    run_in_several_ways(random, graph, random_inputs(random));
  });
}

TEST(AnyThreadsAndBatches, StagesThatTakeTheirTurnsInAStormOutOfOrder) {
  for_each_seed(30, [](Random& random) {
    const std::array windows{random.fixed_or_sliding_windows(time_span), random.windows(time_span),
                             random.windows(time_span), fixed(random.milliseconds(1, 2 * time_span))};
    const std::array firings{firing_without_retractions(random), firing_without_retractions(random),
                             firing_without_retractions(random)};
    const auto graph = [&](const Stream<Entry>& left, const Stream<Entry>& right) {
      const auto panes = [&](const Stream<Entry>& input, std::size_t kind, const Windows& next) {
        return totals(collected(input, windows[kind], firings[kind])).window(next, firings[0]);
      };
      const Stream<Entry> earlier = panes(left, 1, windows[0]);
      const Stream<Entry> later = panes(right, 2, windows[0]);
      return beside_total(flatten(later, earlier), panes(left, 2, windows[3]));
    };
    run_in_several_ways(random, graph, random_inputs(random));
  });
}

TEST(AnyThreadsAndBatches, CoGroupKeepsWhatAGroupingOfBothSidesKeeps) {
  for_each_seed(30, [](Random& random) {
    const Windows windows = random.windows(time_span);
    const Firing firing = random.firing(time_span);
    const auto co_grouped = [&](const Stream<Entry>& left, const Stream<Entry>& right) {
      const auto keyed = [&](const Stream<Entry>& side) {
        return side.key_by(&Entry::key).window(windows, firing);
      };
      return keyed(left).co_group(keyed(right)).map([](const auto& group) {
        Result result{group.key, {}};
        for (const Entry& entry : std::get<0>(group.value)) result.value.push_back(entry.value);
        for (const Entry& entry : std::get<1>(group.value)) result.value.push_back(entry.value);
        return result;
      });
    };
    const auto grouped = [&](const Stream<Entry>& left, const Stream<Entry>& right) {
      return collected(flatten(left, right), windows, firing);
    };
    const Inputs inputs = random_inputs(random);
    Output expected = run(grouped, inputs, {}).first;
    for (auto& pane : expected) {
      const auto is_right = [](std::int64_t value) { return value % 3 == 0; };
      const Values both = pane.value.value;
      std::erase_if(pane.value.value, is_right);
      std::ranges::copy_if(both, std::back_inserter(pane.value.value), is_right);
    }
    EXPECT_THAT(run_in_several_ways(random, co_grouped, inputs), ElementsAreArray(expected));
  });
}

TEST(NothingLate, AJoinGivesEveryPairWithinItsIntervalAndEveryLeftWithout) {
  for_each_seed(30, [](Random& random) {
    const Inputs inputs = punctual_inputs(random);
    const Within within = random_interval(random);
    const std::vector<Element> rights = records_of(inputs.right);
    std::vector<Values> expected;
    for (const Element& left : records_of(inputs.left)) {
      const std::size_t before = expected.size();
      for (const Element& right : rights) {
        const Duration apart = right.stamp.time - left.stamp.time;
        if (apart < within.from || apart > within.to || left.key != right.key) continue;
        expected.push_back({left.values[0], right.values[0]});
      }
      if (expected.size() == before) expected.push_back(left.values);
    }
    const auto graph = [&](const auto& left, const auto& right) { return left_joined(left, right, within); };
    EXPECT_THAT(sorted(values_of(run_in_several_ways(random, graph, inputs))),
                ElementsAreArray(sorted(expected)));
  });
}

TEST(NothingLate, DeduplicationPassesWhatIsFarFromAllThatPassed) {
  for_each_seed(30, [](Random& random) {
    const Inputs inputs{punctual_inputs(random).left, {}};
    const Duration within = random.milliseconds(0, time_span);
    std::map<std::string, std::vector<Timestamp>> passed;
    std::vector<Values> expected;
    for (const Element& record : records_of(inputs.left)) {
      const auto near = [&](Timestamp other) { return abs(other - record.stamp.time) <= within; };
      if (std::ranges::any_of(passed[record.key], near)) continue;
      passed[record.key].push_back(record.stamp.time);
      expected.push_back(record.values);
    }
    const auto graph = [&](const auto& left, const auto&) { return deduplicated(left, within); };
    EXPECT_THAT(values_of(run_in_several_ways(random, graph, inputs)), ElementsAreArray(expected));
  });
}

TEST(NothingLate, ASideInputShowsEachElementItsWholeWindow) {
  for_each_seed(30, [](Random& random) {
    const Inputs inputs = punctual_inputs(random);
    const Duration size = random.milliseconds(1, 2 * time_span);
    const auto window_of = [&](const Element& record) {
      return (milliseconds(record.stamp.time) + 1000 * size.count()) / size.count();
    };
    std::map<std::int64_t, std::int64_t> sums;
    for (const Element& record : records_of(inputs.right)) sums[window_of(record)] += record.values[0];
    std::vector<Values> expected;
    for (const Element& record : records_of(inputs.left))
      expected.push_back({record.values[0], sums[window_of(record)]});

    const auto graph = [&](const Stream<Entry>& left, const Stream<Entry>& right) {
      return beside_total(left.window(fixed(size)), right.window(fixed(size)));
    };
    EXPECT_THAT(sorted(values_of(run_in_several_ways(random, graph, inputs))),
                ElementsAreArray(sorted(expected)));
  });
}

TEST(NothingLate, TimersFlushEveryElementOnceAndInTimeForTheNextStage) {
  for_each_seed(30, [](Random& random) {
    const Inputs inputs{punctual_inputs(random).left, {}};
    const Duration size = random.milliseconds(1, 3 * time_span);
    const Duration pause = random.milliseconds(0, time_span);
    const Duration wait = random.milliseconds(0, 2 * time_span);
    const auto graph = [&](const Stream<Entry>& left, const Stream<Entry>&) {
      const Stream<Entry> flushed =
          buffered(left.window(fixed(size)), pause, wait).flat_map([](const Result& result) {
            std::vector<Entry> entries;
            entries.reserve(result.value.size());
            for (const std::int64_t value : result.value) entries.push_back({result.key, value});
            return entries;
          });
      return collected(flushed, fixed(1ms), {});
    };
    Values seen;
    for (const Values& values : values_of(run_in_several_ways(random, graph, inputs))) {
      seen.insert(seen.end(), values.begin(), values.end());
    }
    Values expected;
    for (const Element& record : records_of(inputs.left)) expected.push_back(record.values[0]);
    std::ranges::sort(seen);
    std::ranges::sort(expected);
    EXPECT_THAT(seen, ElementsAreArray(expected));
  });
}

}  // namespace
}  // namespace tidemark::model
