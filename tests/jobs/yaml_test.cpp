#include "tidemark/jobs/yaml.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

namespace tidemark::jobs {
namespace {

/// A few lines whose aliases stand for about 70,000 nodes.
std::string document_of_aliases() {
  std::string text = "---\nlevel0: &level0 [x, x]\n";
  for (int level = 1; level < 14; ++level)
    text += fmt::format("level{0}: &level{0} [*level{1}, *level{1}]\n", level, level - 1);
  return text;
}

TEST(Yaml, LimitsWhatAliasesRepeatInAllDocumentsTogether) {
  const std::string one = document_of_aliases();
  EXPECT_EQ(parse_yaml(one).size(), 1);
  EXPECT_THAT([&] { return parse_yaml(one + one); },
              ::testing::ThrowsMessage<InvalidYaml>(::testing::HasSubstr("repeats too much")));
}

}  // namespace
}  // namespace tidemark::jobs
