#include <fstream>

#include "recording/follower.hpp"
#include "tidemark/io/detail/file_state.hpp"
#include "tidemark/io/detail/saved.hpp"

namespace tidemark::recording_test {
namespace {

using namespace std::string_view_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;

/// Each case is run while the job is down and while it is only behind, with and without a glob.
class Rotation : public WithLogs, public ::testing::WithParamInterface<std::tuple<bool, const char*>> {
 protected:
  Rotation() { follower.patterns = {path(std::get<1>(GetParam()))}; }

  void begin(std::string_view bytes) {
    put("a.log", bytes);
    follower.catch_up();
    look_away();
  }

  void look_away() {
    if (std::get<0>(GetParam())) follower.stop();
  }

  /// A restart must then find nothing more.
  Lines all_lines() {
    Lines lines = follower.catch_up();
    follower.stop();
    EXPECT_EQ(follower.catch_up(), lines);
    return lines;
  }
};

INSTANTIATE_TEST_SUITE_P(, Rotation, ::testing::Combine(::testing::Bool(), ::testing::Values("a.log", "a*")),
                         [](const auto& test) {
                           return std::string(std::get<0>(test.param) ? "Down" : "Behind") +
                                  (std::get<1>(test.param) == "a*"sv ? "UnderAGlob" : "");
                         });

TEST_P(Rotation, TwoRenamesAreReadInOrder) {
  begin("one\n");
  add("a.log", "two\n");
  move("a.log", "a.log.1");
  put("a.log", "three\n");
  move("a.log.1", "a.log.2");
  move("a.log", "a.log.1");
  put("a.log", "four\n");
  EXPECT_THAT(all_lines(), ElementsAre("one", "two", "three", "four"));
}

TEST_P(Rotation, UnreadLinesAreFoundInACopy) {
  begin("one\n");
  add("a.log", "two\n");
  copy_and_truncate("a.log", "a.log.1");
  add("a.log", "three\n");
  EXPECT_THAT(all_lines(), ElementsAre("one", "two", "three"));
}

TEST_P(Rotation, AFileThatWasEmptyMayHaveBeenFilledAndCopied) {
  begin("");
  add("a.log", "one\n");
  copy_and_truncate("a.log", "a.log.1");
  add("a.log", "two\n");
  EXPECT_THAT(all_lines(), ElementsAre("one", "two"));
}

TEST_P(Rotation, ACopyIsNotReadWhileItsOriginalIsWhole) {
  begin("one\ntwo\n");
  put("a.log.1", "one\n");
  follower.stop();
  EXPECT_THAT(follower.catch_up(), ElementsAre("one", "two"));
  add("a.log.1", "two\n");
  add("a.log", "after the copy\n");
  follower.catch_up();
  look_away();
  truncate("a.log");
  add("a.log", "three\n");
  EXPECT_THAT(all_lines(), ElementsAre("one", "two", "after the copy", "three"));
}

TEST_P(Rotation, CompressedFilesAreReadOnFromTheSamePlace) {
  begin("one\n");
  add("a.log", "two\n");
  move("a.log", "a.log-20250130");
  compress("a.log-20250130");
  put("a.log-20250131", "three\n");
  compress("a.log-20250131", ".zst");
  put("a.log", "four\n");
  EXPECT_THAT(all_lines(), ElementsAre("one", "two", "three", "four"));
}

TEST_P(Rotation, XzAndBzip2AreReadToo) {
  begin("one\n");
  constexpr std::string_view one_and_two =
      "\375\067\172\130\132\000\000\004\346\326\264\106\002\000\041\001\026\000\000\000\164\057\345\243"
      "\001\000\007\157\156\145\012\164\167\157\012\000\121\253\236\257\127\165\160\111\000\001\040\010"
      "\273\031\331\273\037\266\363\175\001\000\000\000\000\004\131\132"sv;
  constexpr std::string_view three =
      "\102\132\150\071\061\101\131\046\123\131\001\307\063\152\000\000\002\301\200\000\020\002\100\024"
      "\000\040\000\041\203\101\232\010\260\034\135\311\024\341\102\100\007\034\315\250"sv;
  put("a.log.2.xz", one_and_two);
  put("a.log.1.bz2", three);
  put("a.log", "four\n");
  EXPECT_THAT(all_lines(), ElementsAre("one", "two", "three", "four"));
}

TEST_P(Rotation, ASecondWriterKeepsTheRenamedFileAndItsHalfLineWaits) {
  begin("one\n");
  std::ofstream writer(path("a.log"), std::ios::app);
  move("a.log", "a.log.1");
  put("a.log", "two\n");
  writer << "thr" << std::flush;
  EXPECT_THAT(follower.catch_up(), ElementsAre("one", "two"));
  look_away();
  writer << "ee\nno end" << std::flush;
  EXPECT_THAT(follower.catch_up(), ElementsAre("one", "two", "three"));
  writer.close();
  EXPECT_THAT(all_lines(), ElementsAre("one", "two", "three", "no end"));
}

TEST_P(Rotation, ADeletedFileIsReadForAsLongAsAWriterHasIt) {
  begin("one\n");
  follower.catch_up();
  std::ofstream writer(path("a.log"), std::ios::app);
  move("a.log", "a.log.1");
  put("a.log", "two\n");
  compress("a.log.1");
  follower.catch_up();
  writer << "three\n" << std::flush;
  follower.catch_up();
  writer.close();
  EXPECT_THAT(all_lines(), ElementsAre("one", "two", "three"));
}

TEST_P(Rotation, APathMayBeWithoutAFileAtAStart) {
  begin("one\n");
  add("a.log", "two\n");
  move("a.log", "a.log.1");
  EXPECT_THAT(all_lines(), ElementsAre("one", "two"));
  put("a.log", "three\n");
  EXPECT_THAT(all_lines(), ElementsAre("one", "two", "three"));
}

TEST_P(Rotation, AFileThatIsReplacedByALongerVersionIsReadOn) {
  begin("one\n");
  put("next", "one\ntwo\n");
  move("a.log", "backup");
  move("next", "a.log");
  EXPECT_THAT(all_lines(), ElementsAre("one", "two"));
}

TEST_P(Rotation, GenerationsThatAreAlikeAreAllRead) {
  begin("ping\n");
  move("a.log", "a.log.2");
  put("a.log.1", "ping\n");
  put("a.log", "pong\n");
  EXPECT_THAT(all_lines(), ElementsAre("ping", "ping", "pong"));
}

TEST_P(Rotation, ACopyUnderAnyNameIsFinishedInItsEncoding) {
  follower.format.encoding = "windows-1252";
  begin("\xE4\xE4\xE4\xE4\xE4\xE4\n");
  add("a.log", "two\n");
  copy_and_truncate("a.log", "copy");
  add("a.log", "three\n");
  follower.catch_up();
  add("copy", "no part of the log\n");
  EXPECT_THAT(all_lines(), ElementsAre("ääääää", "two", "three"));
}

TEST_P(Rotation, TheTargetOfALinkIsFollowedThroughItsRotations) {
  std::filesystem::create_symlink(put("pod/0.log", ""), path("a.log"));
  begin("one\n");
  add("a.log", "two\n");
  move("pod/0.log", "pod/0.log.20250131-120000");
  compress("pod/0.log.20250131-120000");
  put("pod/0.log.20250131-130000", "three\n");
  put("pod/0.log", "four\n");
  EXPECT_THAT(all_lines(), ElementsAre("one", "two", "three", "four"));
}

TEST_P(Rotation, LinesThatAreKnownToBeGoneFailTheRunUnlessSkipped) {
  std::string lines;
  for (int i = 0; i < 10'000; ++i) lines += std::to_string(100'000'000 + i) + '\n';
  put("a.log", lines);
  follower.start();
  follower.read_ahead(1);
  follower.take();
  follower.checkpoint();
  look_away();
  put("a.log", "new\n");
  EXPECT_THAT(failure<Error>([&] { return follower.catch_up(); }),
              says({"to 99999 of", "a.log", "deleted before they were read", "FollowOptions::skip_lost"}));
  follower.stop();
  EXPECT_THAT(failure<Error>([&] { return follower.catch_up(); }), says({"bytes 10 to 99999"}));

  follower.stop();
  follower.following.skip_lost = true;
  EXPECT_THAT(follower.catch_up(), ElementsAre("100000000", "new"));
  EXPECT_THAT(follower.said(), Contains(says({"bytes 10 to 99999", "are skipped"})));
  follower.stop();
  follower.following.skip_lost = false;
  EXPECT_THAT(follower.catch_up(), ElementsAre("100000000", "new"));
}

TEST_P(Rotation, BlankLinesAtTheEndOfAFileThatIsGoneAreNoLoss) {
  follower.format.format = Format::csv;
  begin("line\none\n\n\n");
  put("a.log", "line\ntwo\n");
  EXPECT_THAT(all_lines(), ElementsAre("one", "two"));
}

TEST_P(Rotation, AGapThatARotationClosesIsNoLoss) {
  begin("one\n");
  move("a.log", "a.log.3");
  put("a.log.1", "two\n");
  put("a.log", "three\n");
  EXPECT_THAT(follower.catch_up(), ElementsAre("one"));
  move("a.log.1", "a.log.2");
  move("a.log", "a.log.1");
  put("a.log", "four\n");
  EXPECT_THAT(all_lines(), ElementsAre("one", "two", "three", "four"));
}

using RotatedFiles = WithLogs;

TEST_F(RotatedFiles, ANewFileWithTheLinesOfASiblingIsRead) {
  put("w.log", "main\n");
  put("w-1.log", "same\n");
  follower.patterns = {path("w*")};
  follower.catch_up();
  put("w-2.log", "same\n");
  await([&] { return follower.catch_up().size() == 3; });
  follower.stop();
  put("w-3.log", "same\n");
  EXPECT_THAT(follower.catch_up(), UnorderedElementsAre("main", "same", "same", "same"));
}

TEST_F(RotatedFiles, OneThatStartsLikeALogIsReadIfTheLogIsNotTruncated) {
  put("w.log", "one\ntwo\n");
  follower.patterns = {path("w*")};
  follower.catch_up();
  follower.stop();
  put("w-20250130.log", "one\n");
  EXPECT_THAT(follower.catch_up(), ElementsAre("one", "two"));
  put("w-20250131.log", "one\n");
  await([&] { return follower.catch_up().size() == 4; });
  follower.stop();
  EXPECT_THAT(follower.catch_up(), ElementsAre("one", "two", "one", "one"));
}

TEST_F(RotatedFiles, ThoseOfALogThatBeganWhileTheJobWasDownHaveNoSplit) {
  put("a.log", "one\n");
  follower.patterns = {path("*.log*")};
  follower.catch_up();
  follower.stop();
  put("b.log.1", "two\n");
  std::filesystem::last_write_time(path("b.log.1"), std::filesystem::file_time_type::clock::now());
  put("b.log", "three\n");
  EXPECT_THAT(follower.catch_up(), ElementsAre("one", "two", "three"));
  EXPECT_EQ(follower.splits(), 2);
}

TEST_F(RotatedFiles, ThoseFromBeforeTheFirstStartAreNotReadUnderAnyName) {
  put("a.log.1", "old\n");
  put("a-2.log", "another program's\n");
  follower.patterns = {put("a.log", "one\n")};
  follower.catch_up();
  follower.stop();
  move("a.log.1", "a.log.2");
  compress("a.log.2");
  move("a.log", "a.log.1");
  put("a.log", "two\n");
  put("a-3.log", "a third program's\n");
  EXPECT_THAT(follower.catch_up(), ElementsAre("one", "two"));
}

TEST_F(RotatedFiles, ThoseThatAGlobMatchesAtFirstAreReadOnce) {
  put("a.log.2.gz", io_test::compressed("a.gz", "one\n"));
  put("a.log.1", "two\n");
  put("a.log", "three\n");
  follower.patterns = {path("a.log*")};
  follower.format.format = Format::text;
  follower.catch_up();
  move("a.log.2.gz", "a.log.3.gz");
  move("a.log.1", "a.log.2");
  compress("a.log.2");
  copy_and_truncate("a.log", "a.log.1");
  add("a.log", "four\n");
  follower.catch_up();
  await([&] { return ::testing::Value(follower.said(), Contains(says({"a.log.3.gz has been read as"}))); });
  EXPECT_EQ(follower.splits(), 3);
  follower.stop();
  EXPECT_THAT(follower.catch_up(), UnorderedElementsAre("one", "two", "three", "four"));
}

TEST_F(RotatedFiles, FilesThatAreOnlyNamedAndFilledAlikeAreAllRead) {
  for (const char* name : {"a.log", "a-1.log", "b.log", "part.1", "part.2"}) put(name, "same\n");
  follower.patterns = {path("*")};
  follower.format.format = Format::text;
  EXPECT_EQ(follower.catch_up().size(), 5);
}

TEST_F(RotatedFiles, ADatedFileThatIsCompressedInPlaceIsNotReadAgain) {
  put("2025-01-30.log", "one\n");
  follower.patterns = {path("*")};
  follower.catch_up();
  follower.stop();
  add("2025-01-30.log", "two\n");
  compress("2025-01-30.log");
  put("2025-01-31.log", "three\n");
  EXPECT_THAT(follower.catch_up(), UnorderedElementsAre("one", "two", "three"));
}

/// 0.1.0 had the bookmarks of a file that is not followed.
class FirstRelease : public WithLogs {
 protected:
  void store(const std::string& name, const std::map<io::detail::FileId, std::string>& left = {}) {
    follower.stored.last[path(name)] = io_test::drain(row_files({path(name)}, named({"line"}))).back();
    const std::string own = io::detail::to_saved({"followed source"}, std::pair{std::string(), left});
    follower.stored.source = io::detail::to_saved({"block source"}, std::pair{own, std::string()});
  }
};

TEST_F(FirstRelease, ItsPositionResumesAfterRotationsAndOlderFilesStayUnread) {
  put("a.log.1", "old\n");
  follower.patterns = {put("a.log", "one\n")};
  store("a.log");
  add("a.log", "two\n");
  move("a.log.1", "a.log.3");
  move("a.log", "a.log.2");
  compress("a.log.2");
  put("a.log.1", "three\n");
  put("a.log", "four\n");
  EXPECT_THAT(follower.catch_up(), ElementsAre("two", "three", "four"));
  follower.stop();
  EXPECT_EQ(follower.catch_up().size(), 3);
}

TEST_F(FirstRelease, WhatItHadReadUnderAGlobIsNotReadAgain) {
  const auto id = io::detail::state_of(put("renamed.log", "one\n")).value_or(io::detail::FileState{}).id;
  const auto other_id = io::detail::state_of(put("a.log.1", "zero\n")).value_or(io::detail::FileState{}).id;
  compress("a.log.1");
  put("a.log", "two\n");
  put("b.log.gz", io_test::compressed("b.gz", "three\n"));
  store("a.log");
  store("b.log.gz", {{id, path("a.log")}, {other_id, path("a.log")}});
  add("b.log.gz", io_test::compressed("b.gz", "four\n"));
  follower.patterns = {path("*")};
  EXPECT_THAT(follower.catch_up(), ElementsAre("four"));
  follower.stop();
  EXPECT_THAT(follower.catch_up(), ElementsAre("four"));
}

TEST_F(RotatedFiles, AJobMayGoOnWithoutFollowing) {
  follower.patterns = {put("a.log", "one\n")};
  follower.catch_up();
  add("a.log", "two\n");
  const auto source = row_files(follower.patterns, named({"line"}));
  const auto splits = source->open(nullptr);
  const io_test::Item<Row>& last = follower.stored.last.at(path("a.log"));
  splits.at(0)->resume(last.after, last.bookmark);
  EXPECT_THAT(io_test::describe(io_test::drain(*splits.at(0))), ElementsAre(R"(["two"])"));
}

}  // namespace
}  // namespace tidemark::recording_test
