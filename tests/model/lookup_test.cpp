#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

#include "model/engine.hpp"
#include "model/random.hpp"
#include "model/restarts.hpp"
#include "operators/row_versions.hpp"
#include "tidemark/testing/script.hpp"
#include "time/table_progress.hpp"

namespace tidemark::model {
namespace {

using namespace std::chrono_literals;
using testing::at;
using ::testing::ElementsAre;
using testing::Script;
using testing::Timed;

using Enriched = Joined<Entry, std::optional<Entry>>;
using MaybeRow = std::optional<std::int64_t>;

/// All that can be seen of a run.
struct LookedUp {
  /// The record, its row, its time, and the step at which it left.
  std::vector<std::tuple<std::int64_t, MaybeRow, Timestamp, std::uint64_t>> found;
  std::vector<std::int64_t> late;
  std::vector<std::int64_t> counted;  ///< By the windows after the lookup, if there are any.
  std::vector<std::int64_t> late_for_windows;

  [[nodiscard]] std::map<std::int64_t, MaybeRow> rows() const {
    std::map<std::int64_t, MaybeRow> all;
    for (const auto& [record, row, time, step] : found) EXPECT_TRUE(all.emplace(record, row).second);
    return all;
  }

  friend bool operator==(const LookedUp&, const LookedUp&) = default;
};

struct LookupCase {
  Script<Entry> records;
  Script<Entry> table;
  Duration lateness{};
  std::optional<Duration> window;
};

LookedUp look_up(const LookupCase& given, const RunOptions& options = {}) {
  LookedUp seen;
  run_to_the_end(options, [&](Pipeline& pipeline) {
    const auto records =
        pipeline.read(given.records.source()).with_firing({.allowed_lateness = given.lateness});
    const auto table = pipeline.read(given.table.source());
    const auto found = records.key_by(&Entry::key).lookup(table.key_by(&Entry::key));
    found.write(detail::visiting_sink<Enriched>([&seen](const Elements<Enriched>& all, std::size_t i) {
      const auto& [record, row] = all.value(i);
      seen.found.emplace_back(record.value, row ? MaybeRow{row->value} : std::nullopt, all.stamp(i).time,
                              all.step(i));
    }));
    found.late().for_each([&seen](const Late<std::variant<Entry, Entry>>& late) {
      seen.late.push_back(std::get<0>(late.value).value);
    });
    if (!given.window) return;
    const auto panes = found.map([](const Enriched& each) { return each.left.value; })
                           .window(fixed(*given.window), {.mode = Mode::discarding})
                           .group();
    panes.for_each([&seen](const std::vector<std::int64_t>& pane) {
      seen.counted.insert(seen.counted.end(), pane.begin(), pane.end());
    });
    panes.late().for_each(
        [&seen](const Late<std::int64_t>& late) { seen.late_for_windows.push_back(late.value); });
  });
  return seen;
}

struct DrawnStream {
  Script<Entry> script;
  std::vector<Timed<Entry>> elements;
  std::vector<Duration> behind;  ///< How far each was behind its watermark.
};

/// Many share a time. The watermark now and then leaps, so that a storm of records is let go at once.
DrawnStream draw_stream(Random& random, std::int64_t count, std::int64_t keys, std::int64_t percent_late) {
  DrawnStream drawn;
  const auto percent_moves = random.one_of<std::int64_t>({2, 30, 100});
  const std::int64_t stride = 1 + 60'000 / (count * percent_moves);
  Timestamp watermark = at(-50ms);
  for (std::int64_t value = 0; value < count; ++value) {
    if (value == 0 || random.percent(percent_moves))
      drawn.script.advance_watermark(watermark += random.milliseconds(0, stride));
    const Duration behind =
        random.percent(percent_late) ? random.milliseconds(1, 60) : random.milliseconds(-20, 0);
    const Entry entry{std::to_string(random.between(1, keys)), value};
    drawn.script.add(entry, watermark - behind);
    drawn.elements.push_back({entry, watermark - behind});
    drawn.behind.push_back(behind);
  }
  return drawn;
}

/// The plain model: of the key's changes up to the record's time, the latest, and of those the last to come.
MaybeRow valid_row(const std::vector<Timed<Entry>>& changes, const Timed<Entry>& record) {
  const Timed<Entry>* best = nullptr;
  for (const Timed<Entry>& change : changes) {
    if (change.value.key != record.value.key || change.time > record.time) continue;
    if (best == nullptr || change.time >= best->time) best = &change;
  }
  return best == nullptr ? std::nullopt : MaybeRow{best->value.value};
}

void expect_as_the_model(const LookedUp& seen, const DrawnStream& records, const DrawnStream& table,
                         const LookupCase& given) {
  const std::map<std::int64_t, MaybeRow> rows = seen.rows();
  EXPECT_EQ(rows.size() + seen.late.size(), records.elements.size());
  for (const auto& [record, row] : rows)
    EXPECT_EQ(row, valid_row(table.elements, records.elements[record])) << record;
  for (const std::int64_t record : seen.late)
    EXPECT_GT(records.behind[record], given.lateness + given.window.value_or(0ms)) << record;
  if (!given.window) return;
  EXPECT_EQ(seen.counted.size() + seen.late_for_windows.size(), rows.size());
  for (const std::int64_t record : seen.late_for_windows) EXPECT_GT(records.behind[record], given.lateness);
}

TEST(Lookup, GivesWhatThePlainModelDoesHoweverItIsRun) {
  for_each_seed(40, [](Random& random) {
    const auto keys = random.one_of<std::int64_t>({1, 5, 60});
    const DrawnStream records = draw_stream(random, random.between(1, 250), keys, 15);
    const DrawnStream table = draw_stream(random, random.between(1, 120), keys, 0);
    const LookupCase given{records.script, table.script, random.one_of({0ms, 0ms, 25ms}),
                           random.one_of<std::optional<Duration>>({std::nullopt, 1ms, 20ms})};
    const LookedUp plain = look_up(given, {.threads = 1});
    expect_as_the_model(plain, records, table, given);

    RunOptions spilling = random.run_options();
    spilling.memory = random.one_of<std::size_t>({0, 4000});
    const Input as_large{{std::vector<Record>(2 * (records.elements.size() + table.elements.size()))}};
    for (const RunOptions& options : {random.run_options(), spilling, random.durable_options(as_large)})
      EXPECT_EQ(look_up(given, options), plain) << model::describe(options);
  });
}

TEST(Lookup, AChangeHoldsFromItsVeryTimeThoughItComesLater) {
  LookupCase given;
  given.records.add({"a", 9}, at(9ms)).add({"a", 10}, at(10ms)).advance_watermark(at(50ms));
  given.table.add({"a", 1}, at(0ms))
      .advance_watermark(at(10ms))
      .add({"a", 2}, at(10ms))
      .add({"a", 3}, at(10ms));
  EXPECT_EQ(look_up(given).rows(), (std::map<std::int64_t, MaybeRow>{{9, 1}, {10, 3}}));
}

TEST(Lookup, ARecordWaitsForTheTableAndNotForItsOwnWatermark) {
  LookupCase given;
  given.table.add({"a", 1}, at(0ms)).advance_watermark(at(100ms));
  given.records.advance_watermark(at(1ms)).add({"a", 50}, at(50ms)).add({"a", 100}, at(100ms));
  // The first leaves in its own step, and the second when the table ends.
  EXPECT_THAT(look_up(given).found, ElementsAre(std::tuple{50, 1, at(50ms), 3U},
                                                ::testing::FieldsAre(100, 1, at(100ms), ::testing::Gt(4U))));
}

TEST(Lookup, ALateChangeCountsForTheRecordsAfterIt) {
  LookupCase given;
  given.table.add({"a", 1}, at(0ms))
      .advance_watermark(at(100ms))
      .add({"a", 2}, at(5ms))
      .add({"b", 3}, at(5ms));
  given.records.advance_watermark(at(1ms)).add({"a", 0}, at(10ms)).advance_watermark(at(200ms));
  given.records.add({"a", 1}, at(200ms)).add({"b", 2}, at(200ms));
  EXPECT_EQ(look_up(given).rows(), (std::map<std::int64_t, MaybeRow>{{0, 1}, {1, 2}, {2, 3}}));
}

TEST(Lookup, ARecordFarBehindIsLateOnlyIfItsRowIsGone) {
  LookupCase given;
  given.table.add({"a", 1}, at(0ms)).add({"a", 2}, at(20ms)).advance_watermark(at(200ms));
  given.records.advance_watermark(at(100ms)).add({"a", 19}, at(19ms)).add({"a", 20}, at(20ms));
  given.records.add({"b", 0}, at(0ms));
  const LookedUp strict = look_up(given);
  EXPECT_EQ(strict.rows(), (std::map<std::int64_t, MaybeRow>{{20, 2}, {0, std::nullopt}}));
  EXPECT_THAT(strict.late, ElementsAre(19));

  given.lateness = 81ms;
  EXPECT_EQ(look_up(given).rows().at(19), 1);
  given.lateness = 80ms;
  EXPECT_THAT(look_up(given).late, ElementsAre(19));
}

TEST(Lookup, RefusesWhatHasNoTimeToGoBy) {
  Pipeline pipeline;
  const auto entries = pipeline.read(Script<Entry>{}.source()).key_by(&Entry::key);
  const auto totals = entries.combine(sum(&Entry::value)).key_by(&Entry::key);
  const auto panes = entries.window(fixed(1s), {.allowed_lateness = 1s, .mode = Mode::retracting})
                         .combine(sum(&Entry::value))
                         .key_by(&Entry::key);
  const auto refusal = [](const char* part) {
    return ::testing::ThrowsMessage<InvalidPipeline>(::testing::HasSubstr(part));
  };
  EXPECT_THAT([&] { static_cast<void>(entries.lookup(totals)); },
              refusal("its table is results of the global"));
  EXPECT_THAT([&] { static_cast<void>(panes.lookup(entries)); }, refusal("retracting panes"));
}

/// A row of the plain model, which frees nothing.
struct PlainRow {
  std::string row;
  Timestamp from;
  Timestamp until = max_time;
};

std::optional<std::string> plain_row_at(const std::vector<PlainRow>& rows, Timestamp time) {
  const PlainRow* best = nullptr;
  for (const PlainRow& each : rows) {
    if (each.from <= time && time < each.until && (best == nullptr || each.from >= best->from)) best = &each;
  }
  return best == nullptr ? std::nullopt : std::optional{best->row};
}

detail::RowVersions stored_and_loaded(const detail::RowVersions& versions) {
  Encoder out;
  versions.save(out);
  Decoder in{out.bytes()};
  detail::RowVersions loaded;
  loaded.load(in);
  EXPECT_TRUE(in.at_end());
  return loaded;
}

TEST(RowVersions, KeepJustWhatIsNeededAndAreNeverWrong) {
  for_each_seed(100, [](Random& random) {
    const detail::TableRules rules{.replaces = false, .retracts = true};
    detail::RowVersions versions;
    std::vector<PlainRow> all;
    Timestamp horizon = at(0ms);
    for (int step = 0; step < 100; ++step) {
      horizon += random.milliseconds(0, 4);
      versions.forget_before(horizon);
      const Timestamp time = horizon + random.milliseconds(-10, 10);
      const auto live = std::ranges::find(all, max_time, &PlainRow::until);
      if (live != all.end() && random.percent(55)) {
        live->until = std::max(time, live->from);
        versions.retract(live->until, live->row, rules);
      } else {
        all.push_back({std::to_string(step), time});
        versions.add(time, all.back().row, rules, horizon);
      }
      versions.forget_before(horizon);
      if (random.percent(20)) versions = stored_and_loaded(versions);

      ASSERT_EQ(std::ssize(versions),
                std::ranges::count_if(all, [&](const PlainRow& each) { return each.until > horizon; }));
      for (Timestamp asked = horizon - 15ms; asked < horizon + 15ms; asked += tick) {
        if (!versions.knows(asked, rules, horizon)) continue;
        ASSERT_EQ(versions.at(asked), plain_row_at(all, asked)) << milliseconds(asked);
      }
    }
  });
}

TEST(TableProgress, AnIdleTablePassesTheRecordsSoFarButNoWrongClock) {
  detail::TableProgress progress;
  progress.advance_while_idle(min_time, at(1h));
  EXPECT_EQ(progress.complete_before, min_time);
  progress.see_record(at(10ms));
  progress.advance_while_idle(at(5ms), at(1h));
  EXPECT_EQ(progress.complete_before, at(11ms));
  progress.see_record(at(9000h));
  progress.advance_while_idle(at(5ms), at(1h));
  EXPECT_EQ(progress.complete_before, at(1h + 1ms));
  EXPECT_TRUE(progress.keeps_records_waiting());
}

}  // namespace
}  // namespace tidemark::model
