#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "model/engine.hpp"
#include "model/random.hpp"

namespace tidemark::model {
namespace {

std::string describe(const Emitted& emitted) {
  const auto& [time, window, pane, retraction] = emitted.pane.stamp;
  std::string text =
      fmt::format("step {}: key {} [{}, {}) at {}, {} {}/{}{}{}{}:", emitted.step,
                  std::stoi(emitted.pane.key), milliseconds(window.start), milliseconds(window.end),
                  milliseconds(time), to_string(pane.timing), pane.index, pane.non_speculative_index,
                  pane.first ? " first" : "", pane.last ? " last" : "", retraction ? " retracted" : "");
  for (const std::int64_t value : emitted.pane.values) text += fmt::format(" {}", value);
  return text;
}

std::string describe(const Dropped& dropped) {
  return fmt::format("{} dropped by watermark {}", dropped.value, milliseconds(dropped.watermark));
}

std::string describe(const Input& input, const std::vector<Link>& chain, const RunOptions& options) {
  std::string text = model::describe(options) + ", " + model::describe(input);
  const std::vector<Stage> stages = stages_of(chain);
  for (std::size_t i = 0; i < chain.size(); ++i) {
    text += fmt::format("\nstage {}: {}, fold {}, {} keys joined", i, model::describe(stages[i].strategy),
                        static_cast<int>(chain[i].fold), chain[i].keys_joined);
  }
  return text;
}

template <class T>
::testing::AssertionResult same(const std::vector<T>& engine, const std::vector<T>& model) {
  if (engine == model) return ::testing::AssertionSuccess();
  const auto parting = static_cast<std::size_t>(std::ranges::mismatch(engine, model).in1 - engine.begin());
  auto failure = ::testing::AssertionFailure() << "they part at item " << parting;
  for (const auto& [name, items] : {std::pair{"engine", &engine}, std::pair{" model", &model}}) {
    for (std::size_t i = parting; i < std::min(parting + 3, items->size()); ++i) {
      failure << '\n' << name << ": " << describe((*items)[i]);
    }
  }
  return failure;
}

auto counts(const RunSummary& run) {
  return std::tuple{run.read, run.accepted, run.filtered, run.late, run.bad, run.panes, run.retractions};
}

auto counts(const StepSummary& step) {
  return std::tuple{step.in,  step.accepted, step.filtered,   step.late, step.late_in_some_windows,
                    step.bad, step.panes,    step.retractions};
}

void expect_engine_to_match_model(Random& random, const Input& input, const std::vector<Link>& chain,
                                  bool restarting = false) {
  const RunOptions options = restarting ? random.durable_options(input) : random.run_options();
  const bool source_per_split = random.percent(20);
  SCOPED_TRACE(describe(input, chain, options) + (source_per_split ? "\neach split is a source" : ""));
  const Chained model = run_on_model(input, chain);
  const Chained engine = run_on_engine(input, chain, options, source_per_split);
  for (std::size_t i = 0; i < chain.size(); ++i) {
    ASSERT_TRUE(same(engine.stages[i].panes, model.stages[i].panes)) << "stage " << i;
    ASSERT_TRUE(same(engine.stages[i].dropped, model.stages[i].dropped)) << "stage " << i;
    ASSERT_EQ(counts(engine.stages[i].summary), counts(model.stages[i].summary)) << "stage " << i;
  }
  ASSERT_EQ(counts(engine.summary), counts(model.summary));
}

InputShape small_shape(Random& random) {
  return {.records = random.between(0, 60),
          .keys = random.between(1, 6),
          .records_per_span = random.between(2, 12)};
}

Fold any_fold(Random& random) { return random.one_of({Fold::list, Fold::bag, Fold::sum}); }

Link first_link(Random& random, std::int64_t span) {
  return {random.windows(span), random.firing(span), any_fold(random)};
}

/// Inherits all, some or none of the settings. After retractions it retracts too, in windows that never
/// merge.
Link later_link(Random& random, bool takes_retractions, std::int64_t span) {
  Link link{.fold = any_fold(random), .keys_joined = random.one_of({1, 2, 1000})};
  if (random.percent(70)) {
    link.windows = takes_retractions ? random.fixed_or_sliding_windows(3 * span) : random.windows(3 * span);
  }
  if (random.percent(50)) link.firing = random.firing(span);
  if (takes_retractions) link.firing.mode.reset();
  return link;
}

std::vector<Link> random_chain(Random& random, std::size_t length, std::int64_t span) {
  std::vector<Link> chain{first_link(random, span)};
  while (chain.size() < length) {
    chain.push_back(later_link(random, stages_of(chain).back().strategy.mode == Mode::retracting, span));
  }
  return chain;
}

TEST(EngineMatchesModel, InOneStage) {
  for_each_seed(600, [](Random& random) {
    const Input input = random.input(small_shape(random));
    expect_engine_to_match_model(random, input, random_chain(random, 1, 10));
  });
}

TEST(EngineMatchesModel, InChainedStages) {
  for_each_seed(200, [](Random& random) {
    const Input input = random.input(small_shape(random));
    expect_engine_to_match_model(random, input, random_chain(random, random.between(2, 3), 10));
  });
}

TEST(EngineMatchesModel, OverManyRoundsAndThousandsOfKeys) {
  for_each_seed(4, [](Random& random) {
    const InputShape shape{.records = 10'000, .keys = 4000, .span = 1000, .records_per_span = 1500};
    const Input input = random.input(shape);
    expect_engine_to_match_model(random, input, random_chain(random, 1, shape.span));
  });
}

TEST(EngineMatchesModel, OverManyRoundsInChainedStages) {
  for_each_seed(3, [](Random& random) {
    const InputShape shape{.records = 1000, .keys = 20, .span = 100, .records_per_span = 30};
    const Input input = random.input(shape);
    expect_engine_to_match_model(random, input, random_chain(random, 2, shape.span));
  });
}

TEST(EngineMatchesModel, ThroughRestartsAndSpilling) {
  for_each_seed(300, [](Random& random) {
    const Input input = random.input(small_shape(random));
    expect_engine_to_match_model(random, input, random_chain(random, random.between(1, 3), 10), true);
  });
}

TEST(EngineMatchesModel, ThroughRestartsAndSpillingOfThousandsOfKeys) {
  for_each_seed(2, [](Random& random) {
    const InputShape shape{.records = 12'000, .keys = 8000, .span = 1000, .records_per_span = 6000};
    const Input input = random.input(shape);
    expect_engine_to_match_model(random, input, random_chain(random, 1, shape.span), true);
  });
}

TEST(Windows, HoldExactlyTheTimesBetweenTheirBounds) {
  for_each_seed(300, [](Random& random) {
    const Duration size = random.milliseconds(1, 20);
    const Duration period = random.percent(30) ? size : random.milliseconds(1, 25);
    const Duration offset = random.milliseconds(0, period.count() - 1);
    const Timestamp time{random.milliseconds(-60, 60)};
    std::vector<Window> expected;
    for (Timestamp start{offset - 100 * period}; start <= time; start += period) {
      if (time < start + size) expected.push_back({start, start + size});
    }
    std::vector<Window> assigned;
    (size == period ? fixed(size, offset) : sliding(size, period, offset))->assign(time, assigned);
    std::ranges::sort(assigned);
    EXPECT_EQ(assigned, expected);
  });
}

/// The sum in each key's each window.
using Table = std::map<std::pair<std::string, Window>, std::int64_t>;

/// Adds a row for each pane and removes one for each retraction, which must repeat the row exactly.
Table replay(const std::vector<Emitted>& panes) {
  std::map<Table::key_type, Element> rows;
  for (auto [step, pane] : panes) {
    const std::pair place{pane.key, pane.stamp.window};
    if (std::exchange(pane.stamp.retraction, false)) {
      EXPECT_TRUE(rows.contains(place) && rows[place] == pane) << "no such row: " << describe({step, pane});
      rows.erase(place);
    } else {
      EXPECT_TRUE(rows.emplace(place, pane).second) << "an earlier row stands: " << describe({step, pane});
    }
  }
  Table table;
  for (const auto& [place, pane] : rows) table[place] = std::reduce(pane.values.begin(), pane.values.end());
  return table;
}

Table merge_sessions(const Table& table) {
  Table merged;
  for (auto [place, sum] : table) {
    auto [key, window] = place;
    // Rows come in order of their ends, so only the newest can overlap this one.
    while (!merged.empty()) {
      const auto newest = std::prev(merged.end());
      if (newest->first.first != key || newest->first.second.end <= window.start) break;
      window.start = std::min(window.start, newest->first.second.start);
      sum += newest->second;
      merged.erase(newest);
    }
    merged[{key, window}] = sum;
  }
  return merged;
}

std::vector<Window> windows_of(const Link& link, Timestamp time) {
  std::vector<Window> windows;
  link.windows->assign(time, windows);
  return windows;
}

/// Calls `visit(element, horizon)` for each record, where windows that end by the horizon have expired.
void visit_records(const Input& input, const Link& link,
                   const std::function<void(const Element&, Timestamp)>& visit) {
  Timestamp watermark = min_time;
  for (const Step& step : merge_splits(input).steps) {
    for (const Element& element : step.bundle)
      visit(element, watermark - link.firing.allowed_lateness.value_or(Duration{}));
    watermark = std::max(watermark, step.watermark);
  }
}

Table batch_answer(const Input& input, const Link& link) {
  Table table;
  visit_records(input, link, [&](const Element& element, Timestamp horizon) {
    for (const Window& window : windows_of(link, element.stamp.time)) {
      if (window.end > horizon) table[{element.key, window}] += element.values.front();
    }
  });
  return link.windows->merges() ? merge_sessions(table) : table;
}

/// In Beam, a record that is just in time can fall inside a session that has expired, and then starts
/// another. No batch does that, so those records are filtered.
void filter_stragglers(Input& input, const Link& link) {
  std::set<std::int64_t> stragglers;
  visit_records(input, link, [&](const Element& element, Timestamp horizon) {
    const Window session = windows_of(link, element.stamp.time).front();
    if (session.start < horizon && session.end > horizon) stragglers.insert(element.values.front());
  });
  for (std::vector<Record>& split : input.splits) {
    for (Record& record : split) {
      if (stragglers.contains(record.value)) record.verdict = Record::Verdict::filtered;
    }
  }
}

TEST(Retractions, LeaveTheBatchAnswerOverTheRecordsNotDroppedThroughTwoStages) {
  for_each_seed(200, [](Random& random) {
    Input input = random.input(small_shape(random));
    Link first{
        random.percent(60) ? sessions(random.milliseconds(1, 10)) : random.fixed_or_sliding_windows(10),
        random.firing(10), any_fold(random)};
    first.firing.mode = Mode::retracting;
    first.firing.timestamp = PaneTime::end;
    Link second = later_link(random, true, 10);
    second.keys_joined = 1000;
    if (first.windows->merges()) filter_stragglers(input, first);
    const RunOptions options = random.run_options();
    SCOPED_TRACE(describe(input, {first, second}, options));

    const Table sums = batch_answer(input, first);
    Table totals;
    for (const auto& [place, sum] : sums) {
      const auto& [key, window] = place;
      for (const Window& wider : second.windows ? windows_of(second, window.last()) : std::vector{window}) {
        totals[{std::string(key.size(), '0'), wider}] += sum;
      }
    }
    const Chained engine = run_on_engine(input, {first, second}, options);
    EXPECT_EQ(replay(engine.stages[0].panes), sums);
    EXPECT_EQ(replay(engine.stages[1].panes), totals);
  });
}

}  // namespace
}  // namespace tidemark::model
