#include "tidemark/io/detail/footer_names.hpp"

#include <utility>

#include "parquet/input_file.hpp"
#include "read/folder_fields.hpp"
#include "read/format_options.hpp"
#include "tidemark/io/detail/schemes.hpp"

namespace tidemark::io::detail {

bool has_names_in_footer(std::string_view file, const FormatOptions& options) {
  return options.unnest.empty() && format_for(file, options) == Format::parquet;
}

std::optional<FooterNames> names_in_footers(const std::vector<std::string>& files, std::size_t records,
                                            const Stores& stores) {
  if (files.empty()) return std::nullopt;
  const std::shared_ptr<FileSystem> system = scheme_of(files.front()).connect(stores, Access::read);
  FooterNames names;
  std::int64_t rows = 0;
  for (const std::string& path : files) {
    const Files listed = system->list(path, [](std::string_view) {});
    std::shared_ptr<RandomAccess> bytes = listed.front()->open_at_random();
    if (!bytes) return std::nullopt;
    const parquet::InputFile file(path, std::move(bytes), {});
    const arrow::DataType type = file.type_of(file.all_leaves());
    for (std::string& name : type.paths()) {
      const std::optional<arrow::ColumnRoute> route = arrow::route_to(type, name);
      if (route && route->type->storage == arrow::DataType::Storage::map) names.maps.push_back(name);
      names.paths.push_back(std::move(name));
    }
    for (Member& field : folder_fields_of(path)) names.paths.push_back(std::move(field.name));
    rows += file.rows();
    if (std::cmp_greater_equal(rows, records)) break;
  }
  return rows == 0 ? std::nullopt : std::optional{std::move(names)};
}

}  // namespace tidemark::io::detail
