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
  static const std::vector<Target> all{
      {"address", &harness::address},
      {"aggregate_state", &harness::aggregate_state},
      {"avro_file", &harness::avro_file},
      {"avro_message", &harness::avro_message},
      {"aws_profiles", &harness::aws_profiles},
      {"change_event", &harness::change_event},
      {"checkpoint", &harness::checkpoint},
      {"compressed_file", &harness::compressed_file},
      {"csv", &harness::csv},
      {"csv_dialect", &harness::csv_dialect},
      {"decimal", &harness::decimal},
      {"encoded_value", &harness::encoded_value},
      {"expression", &harness::expression},
      {"flink_worker", &harness::flink_worker},
      {"framed_message", &harness::framed_message},
      {"google_listing", &harness::google_listing},
      {"headers", &harness::headers},
      {"http_request", &harness::http_request},
      {"job_file", &harness::job_file},
      {"json", &harness::json},
      {"kafka_fetch", &harness::kafka_fetch},
      {"kafka_properties", &harness::kafka_properties},
      {"lines", &harness::lines},
      {"option_value", &harness::option_value},
      {"outgoing_messages", &harness::outgoing_messages},
      {"parquet_file", &harness::parquet_file},
      {"patch", &harness::patch},
      {"path", &harness::path},
      {"protobuf_message", &harness::protobuf_message},
      {"recording", &harness::recording},
      {"registry_replies", &harness::registry_replies},
      {"row_log", &harness::row_log},
      {"s3_listing", &harness::s3_listing},
      {"script", &harness::script},
      {"spool", &harness::spool},
      {"time", &harness::time},
      {"trigger", &harness::trigger},
      {"tsv", &harness::tsv},
      {"unnested", &harness::unnested},
      {"w3c", &harness::w3c},
      {"written_message", &harness::written_message},
      {"zip_file", &harness::zip_file},
  };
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
