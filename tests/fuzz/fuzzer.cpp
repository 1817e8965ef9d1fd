#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "fuzz/target.hpp"

// libFuzzer's entry points. It ignores arguments that start with two dashes, so `--TARGET` chooses the
// target. The argument after it is the directory of the corpus, which gets the seeds.

namespace {

const tidemark::fuzz::Harness* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  const std::vector<std::string> given(*arguments + 1, *arguments + *count);
  for (const tidemark::fuzz::Target& target : tidemark::fuzz::all_targets()) {
    if (given.empty()) std::cout << target.name << '\n';
    if (given.size() > 1 && given[0] == "--" + std::string(target.name)) chosen = target.harness;
  }
  if (chosen == nullptr) {
    std::cout.flush();
    std::_Exit(given.empty() ? 0 : 2);
  }
  if (!std::filesystem::is_directory(given[1])) return 0;
  int number = 0;
  for (const std::string& seed : chosen->seeds())
    std::ofstream(given[1] + "/seed-" + std::to_string(++number), std::ios::binary) << seed;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  static_cast<void>(chosen->run({reinterpret_cast<const char*>(bytes), size}));
  return 0;
}
