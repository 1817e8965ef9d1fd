#include "fuzz/target.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <stdexcept>

namespace tidemark::fuzz {
namespace {

namespace fs = std::filesystem;

struct TemporaryDirectory {
  TemporaryDirectory() { require(mkdtemp(path.data()) != nullptr, "TMPDIR can be written"); }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  std::string path = fs::temp_directory_path() / "tidemark-fuzz-XXXXXX";
};

}  // namespace

std::span<const Target* const> all_targets() {
  static constexpr std::array all{&avro_file, &avro_message, &csv,   &expression,   &job_file,
                                  &json,      &kafka_fetch,  &lines, &option_value, &protobuf_message,
                                  &recording, &script,       &state, &time,         &trigger};
  return all;
}

void require(bool condition, const char* rule) {
  if (!condition) throw std::logic_error(std::string("broken rule: ") + rule);
}

std::string_view take_line(std::string_view& input) {
  const std::string_view line = input.substr(0, input.find('\n'));
  input.remove_prefix(std::min(line.size() + 1, input.size()));
  return line;
}

Inputs project_files(std::string_view directory, std::string_view extension) {
  Inputs contents;
  for (const fs::path& path : fs::recursive_directory_iterator(fs::path(TIDEMARK_SOURCE) / directory)) {
    if (path.extension() != extension) continue;
    std::ifstream file(path, std::ios::binary);
    contents.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  return contents;
}

fs::path scratch_file(std::string_view name, std::string_view bytes) {
  static const TemporaryDirectory directory;
  fs::path path = fs::path(directory.path) / name;
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

}  // namespace tidemark::fuzz
