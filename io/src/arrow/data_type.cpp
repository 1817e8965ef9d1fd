#include "tidemark/io/detail/arrow/data_type.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "tidemark/io/detail/value_path.hpp"

namespace tidemark::io::detail::arrow {
namespace {

struct KnownFormat {
  using enum DataType::Storage;

  std::string_view format;
  DataType::Storage storage;
  std::size_t width = 0;
  Logical logical;

  /// A timestamp's format is known up to its zone.
  static const KnownFormat* find(std::string_view format) {
    using Kind = Logical::Kind;
    static constexpr std::array<KnownFormat, 36> all{{
        {"n", null},
        {"b", boolean},
        {"c", integer, 1},
        {"s", integer, 2},
        {"i", integer, 4},
        {"l", integer, 8},
        {"C", unsigned_integer, 1},
        {"S", unsigned_integer, 2},
        {"I", unsigned_integer, 4},
        {"L", unsigned_integer, 8},
        {"e", real, 2},
        {"f", real, 4},
        {"g", real, 8},
        {"u", bytes, 4},
        {"z", bytes, 4},
        {"U", bytes, 8},
        {"Z", bytes, 8},
        {"vu", viewed_bytes, 16},
        {"vz", viewed_bytes, 16},
        {"tDs", duration, 8, {Kind::none, 0}},
        {"tDm", duration, 8, {Kind::none, 3}},
        {"tDu", duration, 8, {Kind::none, 6}},
        {"tDn", duration, 8, {Kind::none, 9}},
        {"tdD", integer, 4, {Kind::date}},
        {"tdm", integer, 8, {Kind::date, 3}},
        {"ttm", integer, 4, {Kind::time_of_day, 3}},
        {"ttu", integer, 8, {Kind::time_of_day, 6}},
        {"ttn", integer, 8, {Kind::time_of_day, 9}},
        {"tss:", integer, 8, {Kind::timestamp, 0}},
        {"tsm:", integer, 8, {Kind::timestamp, 3}},
        {"tsu:", integer, 8, {Kind::timestamp, 6}},
        {"tsn:", integer, 8, {Kind::timestamp, 9}},
        {"+l", list, 4},
        {"+L", list, 8},
        {"+m", map, 4},
        {"+s", record},
    }};
    const auto* const known =
        std::ranges::find(all, format.starts_with("ts") ? format.substr(0, 4) : format, &KnownFormat::format);
    return known != all.end() ? known : nullptr;
  }
};

/// Metadata is a count of pairs, and then each key and value after its size.
std::string_view extension_name(const char* metadata) {
  if (metadata == nullptr) return {};
  const auto take_number = [&] {
    std::int32_t number = 0;
    std::memcpy(&number, metadata, sizeof number);
    metadata += sizeof number;
    return static_cast<std::size_t>(number);
  };
  const auto take_text = [&] {
    const std::size_t size = take_number();
    metadata += size;
    return std::string_view(metadata - size, size);
  };
  for (std::size_t left = take_number(); left > 0; --left) {
    const std::string_view key = take_text();
    const std::string_view value = take_text();
    if (key == "ARROW:extension:name") return value;
  }
  return {};
}

}  // namespace

DataType::DataType(const ArrowSchema& schema)
    : name(schema.name != nullptr ? schema.name : ""), format(schema.format) {
  for (const ArrowSchema* const child : std::span(schema.children, schema.n_children))
    children.emplace_back(*child);
  static const RE2 fixed(R"(w:(\d+))");
  static const RE2 fixed_list(R"(\+w:(\d+))");
  static const RE2 decimal(R"(d:\d+,(\d{1,3})(?:,(32|64|128|256))?)");
  std::string bits;
  if (schema.dictionary != nullptr) dictionary.emplace_back(*schema.dictionary);
  if (const KnownFormat* const known = KnownFormat::find(format)) {
    storage = dictionary.empty() ? known->storage : Storage::dictionary;
    width = known->width;
    logical = known->logical;
    if (format.ends_with(':')) logical.kind = Logical::Kind::local_timestamp;
  } else if (RE2::FullMatch(format, fixed, &width)) {
    storage = Storage::fixed_bytes;
    if (extension_name(schema.metadata) == "arrow.uuid") logical.kind = Logical::Kind::uuid;
  } else if (RE2::FullMatch(format, fixed_list, &width)) {
    storage = Storage::fixed_list;
  } else if (RE2::FullMatch(format, decimal, &logical.scale, &bits)) {
    storage = Storage::fixed_bytes;
    width = bits.empty() ? 16 : std::stoul(bits) / 8;
    logical.kind = Logical::Kind::decimal;
  }
}

int DataType::leaves() const {
  int count = format.starts_with('+') ? 0 : 1;
  for (const DataType& child : children) count += child.leaves();
  return count;
}

std::vector<std::string> DataType::paths() const {
  std::vector<std::string> all;
  if (storage != Storage::record) return all;
  for (const DataType& child : children) {
    all.push_back(child.name);
    for (const std::string& inner : child.paths()) (all.emplace_back(child.name) += '.') += inner;
  }
  return all;
}

std::optional<ColumnRoute> route_to(const DataType& record, std::string_view path) {
  using Storage = DataType::Storage;
  ColumnRoute route{.type = &record};
  do {
    const std::vector<DataType>& fields = route.type->children;
    auto field = std::ranges::find(fields, path, &DataType::name);
    if (field == fields.end()) {
      field = std::ranges::find_if(fields, [&](const DataType& each) {
        return (each.storage == Storage::record || each.storage == Storage::map) &&
               path_after(each.name, path);
      });
    }
    if (field == fields.end()) return std::nullopt;
    for (const DataType& passed : std::span(fields.begin(), field)) route.first_leaf += passed.leaves();
    route.steps.push_back(field - fields.begin());
    route.type = &*field;
    path = path_after(field->name, path).value_or("");
  } while (!path.empty() && route.type->storage == Storage::record);
  route.rest = path;
  return route;
}

}  // namespace tidemark::io::detail::arrow
