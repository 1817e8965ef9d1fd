#include "fuzz/target.hpp"
#include "tidemark/io/detail/footer_names.hpp"
#include "tidemark/io/detail/json.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/sources/files.hpp"

// Files that a library unpacks, and whose records the project's own code then takes from that library.

namespace tidemark::fuzz {
namespace {

constexpr std::string_view seeds_folder = "tests/fuzz/seeds";

/// A few bytes may stand for any number of records.
constexpr std::size_t enough_records = 200;

/// Whether the file has records, and can be read to its end.
bool is_read_whole(const std::string& path, const std::vector<Field>& fields) {
  std::size_t count = 0;
  const bool has_ended = accepts([&] {
    Pipeline pipeline;
    pipeline.read(row_files({path}, fields)).for_each([&](const Row& row) {
      ++count;
      if (count > enough_records) throw Error("enough has been read");
      static_cast<void>(io::detail::to_json(Value::list({row.begin(), row.end()})));
    });
    pipeline.run({.threads = 1, .batch_size = 16});
  });
  return has_ended && count > 0;
}

bool run_compressed_file(std::string_view input) {
  return is_read_whole(scratch_file("in.txt", input), {{"line"}});
}

Inputs compressed_file_seeds() { return project_files(seeds_folder, ".packed"); }

bool run_zip_file(std::string_view input) {
  return is_read_whole(scratch_file("in.zip", input), {{"*"}, {"_file"}});
}

Inputs zip_file_seeds() { return project_files(seeds_folder, ".zip"); }

/// Named columns take a quicker way than whole records do.
bool run_parquet_file(std::string_view input) {
  const std::string path = scratch_file("in.parquet", input);
  std::vector<Field> named;
  const bool has_footer = accepts([&] {
    if (const auto names = io::detail::names_in_footers({path}, 1, {})) {
      for (const std::string& name : names->paths) named.push_back({name});
    }
  });
  return has_footer && is_read_whole(path, {{"*"}}) && is_read_whole(path, named);
}

Inputs parquet_file_seeds() { return project_files(seeds_folder, ".parquet"); }

}  // namespace

constexpr Harness harness::compressed_file{run_compressed_file, compressed_file_seeds};
constexpr Harness harness::parquet_file{run_parquet_file, parquet_file_seeds};
constexpr Harness harness::zip_file{run_zip_file, zip_file_seeds};

}  // namespace tidemark::fuzz
