#include "commit/spool.hpp"

#include <filesystem>
#include <random>
#include <string>

#include "commit/pending_output.hpp"
#include "io/support.hpp"

namespace tidemark::io_test {
namespace {

using sinks::PendingOutput;
using sinks::Spool;
using sinks::SpoolReader;
using sinks::StoredOutput;

class Spools : public WithFiles {
 protected:
  /// Checks that each piece is small, and ends where a line does.
  static std::string lines_in(SpoolReader reader) {
    std::string all;
    while (!reader.at_end()) {
      const std::string_view piece = reader.next();
      EXPECT_LE(piece.size(), Spool::most_in_memory);
      EXPECT_TRUE(piece.ends_with('\n'));
      all += piece;
    }
    EXPECT_EQ(reader.next(), "");
    return all;
  }

  /// Gives lines to `take`, one a call, until they make `size` bytes. Returns them all.
  template <class Take>
  std::string make_lines(std::size_t size, const Take& take) {
    std::string all;
    while (all.size() < size) {
      const std::string line =
          std::string(random_() % 100'000, static_cast<char>('a' + random_() % 26)) + '\n';
      take(line);
      all += line;
    }
    return all;
  }

  /// Leaves `recovery` as a crash does once the checkpoint is stored.
  std::string store_lines(std::size_t size) {
    PendingOutput pending(recovery);
    std::string all = make_lines(size, [&](std::string_view line) { pending.add(line); });
    recovery.prepared = PendingOutput::Taken(pending, {7}).store("head");
    return all;
  }

  static constexpr std::size_t much = 3 * Spool::most_in_memory;
  Recovery recovery{.directory = path("")};

 private:
  std::mt19937 random_{1};
};

TEST_F(Spools, HoldLittleInMemoryAndGiveAllBackInSmallPiecesAsOftenAsAsked) {
  Spool temporary;
  Spool of_state(path(""));
  for (Spool* spool : {&temporary, &of_state}) {
    const std::string all = make_lines(5 * Spool::most_in_memory, [&](std::string_view line) {
      spool->append(line);
      EXPECT_LE(spool->in_memory().size(), Spool::most_in_memory);
    });
    EXPECT_EQ(spool->size(), all.size());
    EXPECT_TRUE(lines_in(spool->read()) == all);
    EXPECT_TRUE(lines_in(spool->read()) == all);
  }
}

TEST_F(Spools, PassALargeAppendStraightToTheFile) {
  Spool spool(path(""));
  const std::string large(much, 'x');
  for (const std::string& bytes : Lines{"a", large, "", "b"}) spool.append(bytes);
  EXPECT_EQ(spool.in_memory(), "b");
  SpoolReader reader = spool.read();
  for (const std::string& piece : Lines{"a", large, "b", ""}) EXPECT_TRUE(reader.next() == piece);
}

TEST_F(Spools, HaveAPrivateFileThatGoesUnlessACheckpointKeepsIt) {
  using std::filesystem::perms;
  {
    Spool spool(path(""));
    spool.append(std::string(much, 'x'));
    ASSERT_EQ(listing().size(), 1U);
    EXPECT_EQ(std::filesystem::status(path(listing()[0])).permissions(),
              perms::owner_read | perms::owner_write);
  }
  EXPECT_THAT(listing(), ::testing::IsEmpty());

  const std::string all = store_lines(much);
  EXPECT_THAT(listing(), ::testing::ElementsAre(::testing::StartsWith("tidemark-spool-7-")));
  EXPECT_LT(recovery.prepared.value_or(all).size(), 100U);
  StoredOutput stored(recovery);
  EXPECT_EQ(stored.head(), "head");
  EXPECT_TRUE(lines_in(stored.read(all.size())) == all);
  stored.discard();
  EXPECT_THAT(listing(), ::testing::IsEmpty());
}

TEST_F(Spools, MakeNoFileForLittleOutputOrForStateInMemory) {
  const std::string little = store_lines(Spool::most_in_memory / 2);
  EXPECT_TRUE(recovery.prepared == "head" + little);
  EXPECT_TRUE(lines_in(StoredOutput(recovery).read(little.size())) == little);
  EXPECT_THAT(listing(), ::testing::IsEmpty());

  recovery.directory.clear();
  const std::string all = store_lines(much);
  EXPECT_TRUE(recovery.prepared == "head" + all);
}

TEST_F(Spools, NoticeAFileThatIsNotAsItWasWritten) {
  const std::size_t size = store_lines(much).size();
  const std::string name = listing().at(0);
  const std::string sound = get(name);
  const auto complaint = [&] {
    return failure<Error>([&] { return lines_in(StoredOutput(recovery).read(size)); });
  };
  for (const std::size_t at : {std::size_t{0}, std::size_t{7}, std::size_t{9}, sound.size() - 2}) {
    std::string damaged = sound;
    damaged[at] ^= 1;
    put(name, damaged);
    EXPECT_THAT(complaint(), says({name.c_str(), "is damaged", "reset the step"}));
  }
  put(name, sound.substr(0, sound.size() - 1));
  EXPECT_THAT(complaint(), says({name.c_str(), "is cut short"}));
  std::filesystem::remove(path(name));
  EXPECT_THAT(complaint(), says({name.c_str(), "is gone"}));
}

}  // namespace
}  // namespace tidemark::io_test
