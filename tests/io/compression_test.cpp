#include <boost/algorithm/hex.hpp>

#include "io/support.hpp"
#include "tidemark/sinks/files.hpp"

namespace tidemark::io_test {
namespace {

using testing::ElementsAre;
using Compression = WithFiles;

/// The line `{"n":1}` in each, by extension. Those that are not written here came from their own libraries.
std::vector<std::pair<std::string, std::string>> archives_of_one_line() {
  const auto bytes = [](const std::string& hex) { return boost::algorithm::unhex(hex); };
  return {{".gz", compressed(".gz", "{\"n\":1}\n")},
          {".zst", compressed(".zst", "{\"n\":1}\n")},
          {".bz2", bytes("425a6839314159265359225e047300000359800010100020100001000a20002203650860114a1f17"
                         "7245385090225e0473")},
          {".xz", bytes("fd377a585a000004e6d6b4460200210116000000742fe5a30100077b226e223a317d0a0053636f7c"
                        "4e753e1a00012008bb19d9bb1fb6f37d010000000004595a")},
          {".lz4", bytes("04224d18604082080000807b226e223a317d0a00000000")}};
}

TEST_F(Compression, IsKnownByTheFirstBytesWhateverTheName) {
  for (const auto& [extension, archive] : archives_of_one_line()) {
    for (const std::string& name : Lines{"a.json" + extension, "a", "a.json.gz"})
      EXPECT_THAT(read(name, archive + archive, named({"n"})), ElementsAre("[1]", "[1]")) << extension;
    EXPECT_THAT(read("a.txt" + extension, archive, named({"line"})), ElementsAre(R"(["{\"n\":1}"])"));
  }
  EXPECT_THAT(read("a.txt", "BZh9 is no archive\n", named({"line"})),
              ElementsAre(R"(["BZh9 is no archive"])"));
}

TEST_F(Compression, AnyThatIsCutOffIsAnError) {
  for (const auto& each : archives_of_one_line()) {
    for (std::size_t size = 0; size < each.second.size(); ++size) {
      EXPECT_THAT(failure<Error>([&] { return read("a" + each.first, each.second.substr(0, size), {}); }),
                  says({"cut off"}))
          << each.first << ' ' << size;
    }
  }
}

TEST_F(Compression, OtherBinaryFilesAreCalledWhatTheyAre) {
  const auto refusal = [&](const std::string& bytes) {
    return failure<Error>([&] { return read("a", bytes, {}); });
  };
  EXPECT_THAT(refusal("PAR1\x15\x04\xFF"), says({"Parquet"}));
  EXPECT_THAT(refusal("PK\x03\x04\xFF"), says({"zip"}));
  EXPECT_THAT(refusal("Obj\x01\xFF"), says({"Format::avro"}));
  EXPECT_THAT(refusal(compressed(".gz", compressed(".gz", "{}"))), says({"twice"}));
}

TEST_F(Compression, NoOutputGetsANameThatBeliesIt) {
  for (const char* name : {"a.orc", "a.xlsx", "a.csv.bz2", "a.ZIP"}) {
    EXPECT_THAT(failure<InvalidPipeline>([&] { return row_output_file(path(name), {{"n"}}); }),
                says({name, "not written"}));
  }
  EXPECT_THAT(listing(), ElementsAre());
}

}  // namespace
}  // namespace tidemark::io_test
