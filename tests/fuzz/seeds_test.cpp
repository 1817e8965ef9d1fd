#include <gtest/gtest.h>

#include "fuzz/target.hpp"

namespace tidemark::fuzz {
namespace {

// A seed that is refused would keep the fuzzer at a parser's door.
TEST(FuzzTargets, EachAcceptsItsSeeds) {
  for (const auto& [name, harness] : all_targets()) {
    const Inputs seeds = harness->seeds();
    EXPECT_FALSE(seeds.empty()) << name;
    for (const std::string& seed : seeds)
      EXPECT_TRUE(harness->run(seed)) << name << ": " << ::testing::PrintToString(seed);
  }
}

}  // namespace
}  // namespace tidemark::fuzz
