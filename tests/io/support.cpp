#include "io/support.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "tidemark/io/detail/byte_stream.hpp"

namespace tidemark::io_test {

namespace fs = std::filesystem;

WithFiles::WithFiles() : directory_(testing::TempDir() + "tidemark-XXXXXX") {
  if (!mkdtemp(directory_.data())) throw std::runtime_error("cannot make " + directory_);
}

WithFiles::~WithFiles() { fs::remove_all(directory_); }

std::string WithFiles::path(std::string_view name) const { return directory_ + '/' + std::string(name); }

std::string WithFiles::put(std::string_view name, std::string_view bytes) const {
  fs::create_directories(fs::path(path(name)).parent_path());
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

std::string WithFiles::get(std::string_view name) const {
  std::ifstream file(path(name), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

Lines WithFiles::listing() const {
  Lines names;
  for (const auto& entry : fs::directory_iterator(directory_)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

Lines WithFiles::read(std::string_view name, std::string_view bytes, const std::vector<Field>& fields,
                      const FormatOptions& options) {
  const auto source = row_files({put(name, bytes)}, fields, options);
  const auto splits = source->open([this](std::string_view note) { notes.emplace_back(note); });
  Split<Row>& split = *splits.at(0);
  const auto items = drain(split);
  source->finish();
  Lines lines = describe(items);

  for (const std::size_t max_records : {1, 3}) {
    EXPECT_TRUE(split.seek({}));
    EXPECT_EQ(describe(drain(split, max_records)), lines) << "in chunks of " << max_records;
  }
  for (std::size_t i = 0; i < items.size(); i += 1 + items.size() / 8) {
    split.resume(items[i].after, items[i].bookmark);
    const auto rest = drain(split);
    EXPECT_EQ(describe(rest), Lines(lines.begin() + i + 1, lines.end())) << "after item " << i;
    EXPECT_TRUE(rest.empty() || rest.back().place == items.back().place) << "after item " << i;
  }
  return lines;
}

std::vector<Field> named(std::initializer_list<const char*> names) {
  std::vector<Field> fields;
  for (const char* name : names) fields.push_back({name});
  return fields;
}

std::string json_of(const Row& row) { return to_string(Value::list({row.begin(), row.end()})); }

std::string compressed(std::string_view path, std::string_view bytes) {
  std::string packed;
  io::detail::compressor_for(path)->append(packed, bytes, true);
  return packed;
}

Lines describe(const std::vector<Item<Row>>& items) {
  Lines lines;
  for (const auto& item : items) {
    lines.push_back(item.reason.empty() ? json_of(item.value)
                                        : "line " + std::to_string(item.place.number) + ": " + item.reason);
  }
  return lines;
}

testing::Matcher<std::string> says(std::initializer_list<const char*> parts) {
  std::vector<testing::Matcher<std::string>> matchers;
  for (const char* part : parts) matchers.emplace_back(testing::HasSubstr(part));
  return testing::AllOfArray(matchers);
}

}  // namespace tidemark::io_test
