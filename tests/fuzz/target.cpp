#include "fuzz/target.hpp"

#include <algorithm>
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

std::span<const Target> all_targets() {
  using namespace harness;
  static const std::vector<Target> all{
      {"avro_file", {&avro_file}},
      {"avro_message", {&avro_message}},
      {"csv", {&csv, &csv_dialect, &tsv, &w3c}},
      {"expression", {&expression}},
      {"http", {&google_listing, &http_request, &registry_replies, &s3_listing}},
      {"job_file", {&job_file}},
      {"json", {&harness::json}},
      {"kafka_fetch", {&kafka_fetch}},
      {"lines", {&lines}},
      {"message", {&change_event, &framed_message, &headers, &unnested}},
      {"option_value", {&address, &aws_profiles, &decimal, &kafka_properties, &option_value, &path}},
      {"packed_file", {&compressed_file, &parquet_file, &zip_file}},
      {"protobuf_message", {&protobuf_message}},
      {"recording", {&harness::recording}},
      {"script", {&script}},
      {"state", {&checkpoint, &encoded_value, &flink_worker, &outgoing_messages, &patch, &row_log, &spool}},
      {"time", {&harness::time}},
      {"trigger", {&trigger}}};
  return all;
}

bool Target::run(std::string_view input) const {
  if (harnesses.size() == 1) return harnesses.front()->run(input);
  if (input.empty()) return false;
  return harnesses[static_cast<unsigned char>(input.front()) % harnesses.size()]->run(input.substr(1));
}

Inputs Target::seeds() const {
  Inputs all;
  for (std::size_t i = 0; i < harnesses.size(); ++i) {
    const Inputs own = harnesses[i]->seeds();
    require(!own.empty(), "each harness has seeds");
    const std::string choice(harnesses.size() == 1 ? 0 : 1, static_cast<char>(i));
    for (const std::string& seed : own) all.push_back(choice + seed);
  }
  return all;
}

void require(bool condition, const char* rule) {
  if (!condition) throw std::logic_error(std::string("broken rule: ") + rule);
}

std::string_view take_line(std::string_view& input, char end) {
  const std::string_view line = input.substr(0, input.find(end));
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

void use_aws_profiles(std::string_view text) {
  const fs::path path = scratch_file("aws-profiles", text);
  for (const char* variable : {"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"})
    setenv(variable, path.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): only this thread reads variables.
}

}  // namespace tidemark::fuzz
