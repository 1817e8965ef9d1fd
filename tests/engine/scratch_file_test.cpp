#include "spill/scratch_file.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "storage/store.hpp"
#include "support.hpp"

namespace tidemark::detail {
namespace {

class ScratchFiles : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(directory.data()), nullptr);
    directory = std::filesystem::canonical(directory);
  }
  void TearDown() override { std::filesystem::remove_all(directory); }

  /// Of the file that this process has open in the directory, or -1.
  [[nodiscard]] int descriptor() const {
    for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"}) {
      std::error_code ignored;
      if (read_symlink(entry.path(), ignored).parent_path() == directory)
        return std::stoi(entry.path().filename());
    }
    return -1;
  }

  [[nodiscard]] struct stat open_file() const {
    struct stat status{};
    EXPECT_EQ(fstat(descriptor(), &status), 0);
    return status;
  }

  std::string directory = std::filesystem::temp_directory_path() / "tidemark-test-XXXXXX";
};

TEST_F(ScratchFiles, AreMadeWhenFirstWrittenAndAreUnnamedAndPrivate) {
  {
    ScratchFile file{{directory}};
    Tape tape{file};
    EXPECT_EQ(descriptor(), -1);
    tape.append("secret");
    EXPECT_TRUE(std::filesystem::is_empty(directory));
    EXPECT_EQ(open_file().st_mode & 0777U, 0600);
  }
  EXPECT_EQ(descriptor(), -1);
}

TEST_F(ScratchFiles, UseBlocksAgainAndGiveSpareOnesBack) {
  ScratchFile file{{directory, 4096}};
  Tape kept{file};
  Tape dropped{file};
  std::string expected;
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    kept.append(std::string(1000, letter));
    expected.append(1000, letter);
    dropped.append(std::string(40'000, '.'));
  }
  const struct stat before = open_file();
  dropped.clear();
  for (int i = 0; i < 10; ++i) file.shrink();
  EXPECT_LT(open_file().st_blocks, before.st_blocks / 4);

  dropped.append(std::string(1'000'000, '-'));
  EXPECT_LE(open_file().st_size, before.st_size + 4096);
  EXPECT_EQ(TapeReader{0}.read(kept, 1, expected.size() - 1), expected.substr(1));
}

TEST_F(ScratchFiles, GoBesideTheCheckpoints) {
  EXPECT_EQ(open_state_directory(directory, StoreAccess::write)->scratch_space().directory, directory);
}

TEST_F(ScratchFiles, NameThePlaceAndTheCauseOfAFailure) {
  using engine_test::refuses;
  ScratchFile missing{{directory + "/missing"}};
  EXPECT_TRUE(
      refuses<Error>("cannot spill state to " + directory + "/missing: No such file or directory; move",
                     [&] { Tape{missing}.append("bytes"); }));

  ScratchFile file{{directory}};
  Tape tape{file};
  tape.append("bytes");
  const int full = open("/dev/full", O_WRONLY | O_CLOEXEC);
  ASSERT_GE(full, 0);
  EXPECT_GE(dup2(full, descriptor()), 0);
  close(full);
  EXPECT_TRUE(
      refuses<Error>(directory + ": the disk is full; free some space", [&] { tape.append("more"); }));
}

}  // namespace
}  // namespace tidemark::detail
