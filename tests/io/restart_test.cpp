#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include "io/support.hpp"
#include "tidemark/io/detail/compression.hpp"
#include "tidemark/sinks/files.hpp"
#include "tidemark/sources/clicks.hpp"

namespace tidemark::io_test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;

void append(const std::string& path, std::string_view bytes) { std::ofstream(path, std::ios::app) << bytes; }

/// Plays the engine's part for a sink of whole records.
class SinkRestart : public WithFiles {
 protected:
  using Files = std::map<std::string, std::string>;

  void start(std::string_view name,
             const std::vector<OutputColumn>& columns = {{"", OutputColumn::From::members}}) {
    transaction.reset();
    sink_ = row_output_file(path(name), columns, options);
    sink_->recover(recovery);
    sink_->open({});
  }

  void write(int number, const char* field = "n") {
    give(*sink_, {Row{Value::object({{field, Value::integer(number)}})}});
  }

  void cut(bool last = false) { transaction = sink_->cut({.last = last}); }
  void store() { recovery.prepared = transaction->prepare(); }

  void checkpoint(bool last = false) {
    cut(last);
    store();
    transaction->commit();
  }

  [[nodiscard]] Files files() const {
    Files found;
    for (const std::string& name : listing()) found[name] = get(name);
    return found;
  }

  /// Undoes the tidying of destructors, which a killed process does not run.
  void kill() {
    const Files left = files();
    transaction.reset();
    sink_.reset();
    for (const auto& [name, bytes] : left) put(name, bytes);
  }

  /// What a reader finds, file after file.
  [[nodiscard]] Files visible() const {
    Files found;
    for (const auto& [name, bytes] : files()) {
      if (name.starts_with('.')) continue;
      const auto packing = io::detail::compression_named(name);
      packing ? io::detail::file_decompressor(*packing)->append(found[name], bytes, true)
              : void(found[name] = bytes);
    }
    return found;
  }

  /// Writes the numbers below `count`, and with a seed is killed at random steps of the protocol.
  Files run(const std::string& name, int count, std::optional<unsigned> seed) {
    for (const std::string& earlier : listing()) fs::remove(path(earlier));
    recovery.prepared.reset();
    std::mt19937 random(seed.value_or(0));
    const auto dies = [&] { return seed && random() % 6 == 0; };
    Files seen;
    for (int stored = 0; true; kill()) {
      start(name);
      for (int next = stored; !dies();) {
        for (const int end = std::min(count, next + static_cast<int>(random() % 9)); next < end;)
          write(next++);
        cut(next == count);
        if (dies()) break;
        const std::string prepared = transaction->prepare();
        if (dies()) break;
        recovery.prepared = prepared;
        stored = next;
        if (dies()) break;
        transaction->commit();
        const Files now = visible();
        for (const auto& [file, bytes] : std::exchange(seen, now))
          EXPECT_TRUE(now.at(file).starts_with(bytes));
        if (next == count) return seen;
      }
    }
  }

  WriteOptions options;
  Recovery recovery{.job_id = std::string(32, 'a'), .step = "write"};
  std::unique_ptr<Transaction> transaction;

 private:
  std::unique_ptr<Sink<Row>> sink_;
};

TEST_F(SinkRestart, KillsChangeNoByteAndLeaveNothingBehind) {
  for (const char* name : {"a.csv", "a.jsonl.gz", "a.csv.zst"}) {
    for (const Rolling& roll : {Rolling{}, Rolling{.size = 40}}) {
      options.roll = roll;
      const Files undisturbed = run(name, 30, std::nullopt);
      EXPECT_EQ(undisturbed.size() > 1, roll.size.has_value());
      for (unsigned seed = 1; seed <= 4; ++seed) {
        EXPECT_EQ(run(name, 30, seed), undisturbed) << name << ", seed " << seed;
        EXPECT_EQ(listing().size(), undisturbed.size()) << name << ", seed " << seed;
      }
    }
  }
}

TEST_F(SinkRestart, AnEarlierFileStaysUntilAllOutputIsCommitted) {
  for (const auto delivery : {Delivery::exactly_once, Delivery::at_least_once}) {
    recovery.delivery = delivery;
    recovery.prepared.reset();
    fs::permissions(put("a.csv", "old\n"), fs::perms{0640});
    start("a.csv");
    checkpoint();
    write(1);
    checkpoint();
    write(2);
    cut(true);
    store();
    EXPECT_EQ(get("a.csv"), "old\n");
    transaction->commit();
    EXPECT_EQ(files(), (Files{{"a.csv", "n\n1\n2\n"}}));
    EXPECT_EQ(fs::status(path("a.csv")).permissions(), fs::perms{0640});
  }
}

TEST_F(SinkRestart, TheDraftThatIsToReplaceItOutlivesKillsAndAWrongPath) {
  const Files old{{"a.csv.gz", "old\n"}};
  put("a.csv.gz", compressed(".gz", "old\n"));
  for (const int number : {1, 2}) {
    start("a.csv.gz");
    write(number);
    cut();
    store();
    write(9);
    kill();
  }
  EXPECT_THAT(failure<StateMismatch>([&] { start("b.csv"); }), says({"a.csv.gz", "finish", "reset"}));
  start("a.csv.gz");
  write(3);
  cut(true);
  store();
  kill();
  EXPECT_EQ(visible(), old);
  for (int restarts = 0; restarts < 2; ++restarts) {
    row_output_file(path("a.csv.gz"), {{"n"}})->recover(recovery);
    EXPECT_EQ(visible(), (Files{{"a.csv.gz", "n\n1\n2\n3\n"}}));
    EXPECT_THAT(listing(), ElementsAre("a.csv.gz"));
  }
}

TEST_F(SinkRestart, AStopBeforeTheFirstRowLeavesTheColumnsOpen) {
  put("a.csv", "old\n");
  start("a.csv");
  checkpoint(true);
  EXPECT_EQ(get("a.csv"), "");
  start("a.csv");
  write(1);
  checkpoint(true);
  start("a.csv");
  EXPECT_THAT(failure<Error>([&] { write(2, "other"); }), says({"\"other\"", "first record"}));
  EXPECT_EQ(get("a.csv"), "n\n1\n");
}

TEST_F(SinkRestart, ACommitThatWasCutShortIsCompleted) {
  start("a.csv");
  write(1);
  checkpoint();
  write(2345);
  cut();
  store();
  append(path("a.csv"), "23");
  kill();
  start("a.csv");
  EXPECT_EQ(files(), (Files{{"a.csv", "n\n1\n2345\n"}}));
}

TEST_F(SinkRestart, RecoveryAloneCompletesACommit) {
  start("a.csv");
  write(1);
  cut();
  store();
  kill();
  row_output_file(path("b.csv"), {{"n"}})->recover(recovery);
  EXPECT_EQ(files(), (Files{{"a.csv", "n\n1\n"}}));
}

TEST_F(SinkRestart, AnOutputThatWasTamperedWithIsRefusedAndLeftAlone) {
  start("a.csv");
  write(1);
  checkpoint(true);
  for (const auto& [bytes, how] :
       Files{{"n\n", "shortened"}, {"n\n2\n", "replaced"}, {"n\n1\n2\n", "grown"}}) {
    put("a.csv", bytes);
    EXPECT_THAT(failure<Error>([&] { start("a.csv"); }), says({"a.csv", how.c_str(), "another path"}));
    EXPECT_EQ(get("a.csv"), bytes);
  }
  fs::remove(path("a.csv"));
  EXPECT_THAT(failure<Error>([&] { start("a.csv"); }), says({"a.csv", "removed"}));
  put("a.csv", "n\n1\n");
  EXPECT_THAT(failure<InvalidPipeline>([&] { start("a.csv", {{"m"}}); }), says({"header", "'n'", "'m'"}));
}

TEST_F(SinkRestart, ANewPathGetsWhatTheOldOneIsNotOwed) {
  start("a.csv");
  write(1);
  cut();
  store();
  write(2);
  kill();
  start("b.csv");
  write(2, "m");
  checkpoint(true);
  EXPECT_EQ(files(), (Files{{"a.csv", "n\n1\n"}, {"b.csv", "m\n2\n"}}));

  fs::rename(path("b.csv"), path("moved.csv"));
  start("moved.csv");
  write(3, "m");
  checkpoint(true);
  EXPECT_EQ(get("moved.csv"), "m\n2\n3\n");
}

TEST_F(SinkRestart, AFreshStartInAJobThatHasRunReplacesNothing) {
  start("a.csv");
  write(1);
  checkpoint(true);
  recovery.checkpoint = 1;
  start("b.csv");
  write(2);
  checkpoint(true);
  const Files committed = files();

  const std::optional<std::string> of_b = recovery.prepared;
  for (const auto delivery : {Delivery::exactly_once, Delivery::at_least_once}) {
    for (const auto& prepared :
         {of_b, std::optional<std::string>{}, std::optional<std::string>{"of a topic"}}) {
      recovery.delivery = delivery;
      recovery.prepared = prepared;
      EXPECT_THAT(failure<InvalidPipeline>([&] { start("a.csv"); }),
                  says({"a.csv", "would be lost", "move"}));
      EXPECT_EQ(files(), committed);
    }
  }
  put("a.csv", "");
  start("a.csv");
  write(3);
  EXPECT_EQ(get("a.csv"), "n\n3\n");
}

TEST_F(SinkRestart, NorAFileThatAnotherSinkRecoversAfterIt) {
  recovery.checkpoint = 1;
  start("a.csv");
  put("a.csv", "n\n1\n");
  EXPECT_THAT(failure<InvalidPipeline>([&] { cut(); }), says({"a.csv", "would be lost"}));
  EXPECT_EQ(files(), (Files{{"a.csv", "n\n1\n"}}));
}

TEST_F(SinkRestart, WhatAnotherKindOfSinkMayOweIsNotForgotten) {
  recovery.prepared = "of a topic";
  recovery.committed = false;
  EXPECT_THAT(failure<StateMismatch>([&] { start("a.csv"); }), says({"'write'", "reset"}));
  recovery.committed = true;
  EXPECT_NO_THROW(start("a.csv"));
}

TEST_F(SinkRestart, AtLeastOnceWritesAtOnceAndDropsATornRow) {
  recovery.delivery = Delivery::at_least_once;
  start("a.csv");
  write(1);
  EXPECT_EQ(get("a.csv"), "n\n1\n");
  checkpoint();
  write(2);
  append(path("a.csv"), "\"torn\nin its quo");
  kill();
  start("a.csv");
  write(2);
  EXPECT_EQ(files(), (Files{{"a.csv", "n\n1\n2\n2\n"}}));
}

TEST_F(SinkRestart, AtLeastOnceMendsTheLastRolledFile) {
  recovery.delivery = Delivery::at_least_once;
  options.roll.size = 6;
  start("a.csv");
  checkpoint();
  for (const int number : {1, 2, 3}) write(number);
  append(path("a-000002.csv"), "4");
  kill();
  start("a.csv");
  write(1);
  EXPECT_EQ(files(),
            (Files{{"a-000001.csv", "n\n1\n2\n"}, {"a-000002.csv", "n\n3\n"}, {"a-000003.csv", "n\n1\n"}}));
}

class SourceRestart : public WithFiles {
 protected:
  /// What a new source gives after `last`.
  Lines after(const Item<Row>& last, const std::string& file) {
    const auto source = row_files({file}, named({"n"}));
    const auto splits = source->open([this](std::string_view note) { notes.emplace_back(note); });
    splits.at(0)->resume(last.after, last.bookmark);
    return fs::is_fifo(file) ? Lines{} : describe(drain(*splits.at(0)));
  }

  static Item<Row> item(const std::string& file, std::size_t index) {
    return drain(row_files({file}, named({"n"}))).at(index);
  }
};

TEST_F(SourceRestart, AFileMayGrowOrBeCorrectedAheadButNotChangeBehind) {
  std::string middle;
  for (int i = 0; i < 1500; ++i) middle += "1\n";
  const std::string file = put("a.csv", "n\n0\n" + middle + "2\nx,y\n");
  const Item<Row> last = item(file, 1501);
  put("a.csv", "n\n0\n" + middle + "2\n3\n4\n");
  EXPECT_THAT(after(last, file), ElementsAre(R"(["3"])", R"(["4"])"));
  for (const std::string& other : {"n\n9\n" + middle + "2\n3\n", "n\n0\n" + middle + "9\n3\n"}) {
    put("a.csv", other);
    EXPECT_THAT(failure<Error>([&] { after(last, file); }), says({"a.csv", "replaced", "put it back"}));
  }
  put("a.csv", "n\n0\n");
  EXPECT_THAT(failure<Error>([&] { after(last, file); }), says({"a.csv", "shortened"}));
}

TEST_F(SourceRestart, AnArchiveMayGainAMember) {
  for (const char* name : {"a.csv.gz", "a.csv.zst"}) {
    const std::string file = put(name, compressed(name, "n\n1\n2\n"));
    const Item<Row> first = item(file, 0);
    append(file, compressed(name, "3\n"));
    EXPECT_THAT(after(first, file), ElementsAre(R"(["2"])", R"(["3"])"));
    put(name, compressed(name, "n\n7\n2\n3\n"));
    EXPECT_THAT(failure<Error>([&] { after(first, file); }), says({name, "replaced"}));
  }
}

TEST_F(SourceRestart, APipeGoesOnWithANotice) {
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  after({.after = {10, 1}}, path("pipe"));
  EXPECT_THAT(notes, ElementsAre(says({"pipe", "cannot be read again"})));
}

TEST_F(SourceRestart, AFieldIsMissingOnlyIfNoRunHasSeenIt) {
  const auto earlier = row_files({put("a.jsonl", "{\"rare\":1,\"name\":2}\n")}, named({"rare", "nane"}));
  EXPECT_THAT(failure<InvalidPipeline>([&] { drain(earlier); }), says({"nane"}));

  const auto with_no_more = row_files({put("b.jsonl", "")}, named({"rare", "nane"}));
  with_no_more->restore(earlier->save());
  EXPECT_THAT(failure<InvalidPipeline>([&] { drain(with_no_more); }), says({"nane", "\"name\""}));

  const auto corrected = row_files({put("c.jsonl", "{\"name\":2}\n")}, named({"name", "rare"}));
  corrected->restore(earlier->save());
  EXPECT_THAT(describe(drain(corrected)), ElementsAre("[2,null]"));
}

TEST_F(SourceRestart, AnInferredUnitHoldsForItsFieldAlone) {
  const TimeReader earlier("t");
  EXPECT_EQ(earlier(Value::integer(1'600'000'000)), Timestamp{std::chrono::seconds{1'600'000'000}});
  TimeReader same("t", {}, [this](std::string_view note) { notes.emplace_back(note); });
  same.restore(earlier.save());
  EXPECT_EQ(same(Value::integer(5)), Timestamp{std::chrono::seconds{5}});
  EXPECT_THAT(notes, IsEmpty());

  TimeReader other("u");
  other.restore(earlier.save());
  EXPECT_THAT(failure<BadInput>([&] { return other(Value::integer(5)); }), says({"any unit"}));
  TimeReader told("t", {.format = "ms"});
  told.restore(earlier.save());
  EXPECT_EQ(told(Value::integer(5)), Timestamp{Duration{5}});
}

TEST_F(SourceRestart, GeneratedClicksGoOnUnlessTheyAreOthers) {
  const auto all = drain(clicks::generate({.count = 10}));
  const auto rest = [&](const clicks::Options& options) {
    const auto source = clicks::generate(options);
    const auto splits = source->open(nullptr);
    splits.at(0)->resume(all.at(6).after, all.at(6).bookmark);
    return drain(*splits.at(0));
  };
  const auto value = &Item<clicks::Click>::value;
  EXPECT_TRUE(std::ranges::equal(rest({.count = 10}), std::span(all).subspan(7), {}, value, value));
  EXPECT_THAT(failure<Error>([&] { rest({.count = 10, .seed = 2}); }), says({"options"}));
  EXPECT_THAT(failure<Error>([&] { rest({.count = 6}); }), says({"options"}));
}

}  // namespace
}  // namespace tidemark::io_test
