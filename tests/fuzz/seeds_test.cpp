#include <gtest/gtest.h>

#include "fuzz/target.hpp"

namespace tidemark::fuzz {
namespace {

// A seed that is refused would keep the fuzzer at a parser's door.
TEST(FuzzTargets, EachAcceptsItsSeeds) {
  for (const Target& target : all_targets()) {
    for (const std::string& seed : target.seeds())
      EXPECT_TRUE(target.run(seed)) << target.name << ": " << ::testing::PrintToString(seed);
  }
}

}  // namespace
}  // namespace tidemark::fuzz
