#include <zip.h>

#include <filesystem>
#include <map>

#include "cli/fixture.hpp"

namespace tidemark::testing {
namespace {

using ::testing::ElementsAre;

class Archives : public ProgramTest {
 protected:
  void write_zip(const std::string& archive, const std::map<std::string, std::string>& members) const {
    zip_t* const zip = zip_open(path(archive).c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (const auto& [member, bytes] : members)
      ASSERT_GE(zip_file_add(zip, member.c_str(), zip_source_buffer(zip, bytes.data(), bytes.size(), 0), 0),
                0);
    ASSERT_EQ(zip_close(zip), 0);
  }

  void write_below(const std::string& file, const std::string& contents) const {
    std::filesystem::create_directories(std::filesystem::path(path(file)).parent_path());
    write(file, contents);
  }
};

TEST_F(Archives, EachMemberOfAZipIsAFileInItsOwnFormat) {
  write_zip("in.zip",
            {{"a.csv", "n\n1\n2\n"}, {"more/b.jsonl", "{\"n\":3}\n"}, {"__MACOSX/._a.csv", "\x05\x16\x07"}});
  EXPECT_THAT(output_of("run --input in.zip --select n --select _file --output-format text"),
              ElementsAre("1\tin.zip/a.csv", "2\tin.zip/a.csv", "3\tin.zip/more/b.jsonl"));
}

TEST_F(Archives, AZipHidesWhatAWildcardDoes) {
  write_zip("in.zip", {{"./out/_day=1/a.csv", "n\n1\n"},
                       {"out/_temporary/0/a.csv", "n\n2\n"},
                       {"out/.staging/a.csv", "n\n3\n"},
                       {"out/b.csv._COPYING_", "n\n4\n"}});
  const Outcome outcome = run("run --input in.zip --select n --output-format text");
  EXPECT_EQ(outcome.out, "1\n");
  EXPECT_THAT(outcome.err, ::testing::HasSubstr("passing over in.zip/out/_temporary/0/a.csv"));
}

TEST_F(Archives, TheGlobThatIsAdvisedForADirectoryReachesItsFolders) {
  write_below("logs/old/1.csv", "n\n1\n");
  expect_failure(wrong_usage, "run --input logs", {"is a directory", "'logs/**'"});
  EXPECT_THAT(output_of("run --input logs/** --select n --output-format text"), ElementsAre("1"));
}

TEST_F(Archives, ACutOffZipIsNamed) {
  write_zip("in.zip", {{"a.csv", "n\n1\n2\n"}});
  write("in.zip", read("in.zip").substr(0, 60));
  expect_failure(failed, "run --input in.zip --on-bad skip", {"in.zip is damaged or cut off"});
}

TEST_F(Archives, FoldersGiveFieldsInEveryFormat) {
  write_below("in/day=2025-01-31/site=a%2Fb/1.csv", "n\n1\n");
  write_below("in/day=2025-02-01/site=__HIVE_DEFAULT_PARTITION__/2.jsonl", "{\"n\":2}\n");
  write_below("in/day=2025-02-02/site=c/3.jsonl", "{\"n\":3,\"site\":\"own\"}\n");
  write_below("in/day=2025-02-03/site=d/4.csv", "n,site\n4,own\n");
  EXPECT_THAT(
      output_of("run --input in/** --select n=number(n) --select day --select site"),
      ElementsAre(R"({"n":1,"day":"2025-01-31","site":"a/b"})", R"({"n":2,"day":"2025-02-01","site":null})",
                  R"({"n":3,"day":"2025-02-02","site":"own"})",
                  R"({"n":4,"day":"2025-02-03","site":"own"})"));
}

TEST_F(Archives, AWholeRecordHasItsFoldersFields) {
  write_below("in/day=monday/1.jsonl", "{\"n\":1}\n");
  EXPECT_THAT(output_of("run --input in/*/*.jsonl"), ElementsAre(R"({"n":1,"day":"monday"})"));
}

}  // namespace
}  // namespace tidemark::testing
