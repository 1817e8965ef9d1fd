#include "tidemark/io/detail/parquet_writer.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "parquet/input_file.hpp"
#include "parquet/module/writer.hpp"
#include "text/text.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/arrow/to_arrow.hpp"
#include "tidemark/io/detail/arrow/value_shape.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/detail/parquet_library.hpp"

namespace tidemark::io::detail {
namespace {

using arrow::ArrayBuilder;
using arrow::ValueShape;

// Rows go to Arrow in batches, and it holds a row group's pages until the group ends.
constexpr std::size_t parquet_batch_rows = 8192;
constexpr std::size_t parquet_batch_bytes = std::size_t{2} << 20U;
constexpr std::size_t row_group_rows = 16 * parquet_batch_rows;
constexpr std::size_t row_group_bytes = 16 * parquet_batch_bytes;

struct WriterFunctions {
  template <class Function>
  static Function* find(const char* name) {
    return reinterpret_cast<Function*>(parquet::symbol(name));
  }

  using Open = decltype(tidemark_parquet_writer_open);
  using Add = decltype(tidemark_parquet_writer_add);
  using Close = decltype(tidemark_parquet_writer_close);
  using Free = decltype(tidemark_parquet_writer_free);

  Open* open = find<Open>("tidemark_parquet_writer_open");
  Add* add = find<Add>("tidemark_parquet_writer_add");
  Close* close = find<Close>("tidemark_parquet_writer_close");
  Free* free = find<Free>("tidemark_parquet_writer_free");
};

const WriterFunctions& writer_functions() {
  static const WriterFunctions functions;
  return functions;
}

std::string arrow_name_of_compression(std::string_view name) {
  if (name.empty()) return "snappy";
  if (name == "none") return "uncompressed";
  if (name == "lz4") return "lz4_raw";
  if (name == "snappy" || name == "zstd" || name == "gzip" || name == "brotli") return std::string(name);
  throw InvalidPipeline(
      advice("Parquet has no compression {}; give --compression snappy, zstd, gzip, lz4, brotli or none",
             in_quotes(name)));
}

std::uint16_t fact_of(ParquetShape::Stated type) {
  using enum ParquetShape::Stated;
  switch (type) {
    case none: break;
    case boolean: return ValueShape::boolean;
    case integer: return ValueShape::integer;
    case real: return ValueShape::real;
    case text: return ValueShape::text;
    case time: return ValueShape::time;
  }
  return 0;
}

const Value& value_or_null(const Row& row, std::size_t position) {
  static const Value null;
  return position < row.size() ? row[position] : null;
}

/// Names the columns of spread objects. As in other formats, one whose name is taken gets `input_` before it.
class SpreadNames {
 public:
  explicit SpreadNames(std::span<const ParquetShape::Field> fields) {
    for (const ParquetShape::Field& field : fields) {
      if (!field.spread) taken_.insert(field.name);
    }
  }

  std::string take(std::string name, const ValueShape& siblings) {
    for (bool is_own = true; taken_.contains(name) || (!is_own && siblings.places.contains(name));
         is_own = false)
      add_input_prefix(name);
    taken_.insert(name);
    return name;
  }

 private:
  std::set<std::string> taken_;
};

bool has_other_fields(const ValueShape& spread) { return (spread.seen & ValueShape::irregular) != 0; }

/// The members that have no column of their own.
Value other_fields(std::span<const Member> members, const ValueShape::Places& places) {
  std::vector<Member> others;
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (places[i] == ValueShape::nowhere) others.push_back(members[i]);
  }
  return others.empty() ? Value{} : Value::object(std::move(others));
}

std::vector<ArrayBuilder> builders_for(std::span<const ParquetShape::Field> fields,
                                       std::span<const ValueShape> shapes) {
  static const ValueShape json{.seen = ValueShape::irregular};
  std::vector<ArrayBuilder> columns;
  SpreadNames names(fields);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const ValueShape& shape = shapes[i];
    if (!fields[i].spread) {
      columns.emplace_back(fields[i].name, shape);
      continue;
    }
    for (std::size_t part = 0; part < shape.parts.size(); ++part)
      columns.emplace_back(names.take(shape.names[part], shape), shape.parts[part]);
    if (has_other_fields(shape)) columns.emplace_back(names.take("other_fields", shape), json);
  }
  // Readers refuse a file without columns.
  if (columns.empty()) columns.emplace_back("other_fields", json);
  return columns;
}

std::string spelling_of_type(const arrow::DataType& type) {
  // Writers differ in what they call the items of a list, and readers find members by name.
  const bool has_names = type.storage == arrow::DataType::Storage::record;
  std::set<std::string> children;
  for (const arrow::DataType& child : type.children)
    children.insert(fmt::format("{}:{}", has_names ? child.name : "", spelling_of_type(child)));
  return fmt::format("{}({})", type.format, fmt::join(children, ","));
}

}  // namespace

std::map<std::string, std::string> parquet_types_in(File& file) {
  std::shared_ptr<RandomAccess> bytes = file.open_at_random();
  if (!bytes) throw Error(fmt::format("{} is no plain Parquet file", file.name()));
  const parquet::InputFile input(file.name(), std::move(bytes), {});
  const arrow::DataType row = input.type_of(input.all_leaves());
  std::map<std::string, std::string> types;
  for (const arrow::DataType& column : row.children) types[column.name] = spelling_of_type(column);
  return types;
}

ParquetShape::ParquetShape(std::vector<Field> fields) : fields_(std::move(fields)), shapes_(fields_.size()) {
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    if (!fields_[i].spread) shapes_[i].seen = fact_of(fields_[i].type);
  }
}

ParquetShape::ParquetShape(const ParquetShape& other) = default;
ParquetShape::ParquetShape(ParquetShape&& other) noexcept = default;
ParquetShape& ParquetShape::operator=(const ParquetShape& other) = default;
ParquetShape& ParquetShape::operator=(ParquetShape&& other) noexcept = default;
ParquetShape::~ParquetShape() = default;

bool ParquetShape::fits(const Row& row) const {
  for (std::size_t i = 0; i < std::min(row.size(), fields_.size()); ++i) {
    if (!(fields_[i].spread ? shapes_[i].fits_spread(row[i]) : shapes_[i].fits(row[i]))) return false;
  }
  return true;
}

void ParquetShape::widen(const Row& row) {
  for (std::size_t i = 0; i < std::min(row.size(), fields_.size()); ++i)
    fields_[i].spread ? shapes_[i].widen_spread(row[i]) : shapes_[i].widen(row[i]);
}

void ParquetShape::state_member(std::string_view name, Stated type) {
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const auto place = shapes_[i].places.find(name);
    if (!fields_[i].spread || place == shapes_[i].places.end()) continue;
    if (ValueShape& member = shapes_[i].parts[place->second]; member.seen == 0) member.seen = fact_of(type);
  }
}

bool ParquetShape::has_member(std::string_view name) const {
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    if (fields_[i].spread && shapes_[i].places.contains(name)) return true;
  }
  return false;
}

bool ParquetShape::has_schema_of(const ParquetShape& other) const {
  const ArrayBuilder own(builders_for(fields_, shapes_));
  return own.has_type_of(ArrayBuilder(builders_for(other.fields_, other.shapes_)));
}

void ParquetShape::save(Encoder& out) const {
  out.put_count(shapes_.size());
  for (const ValueShape& shape : shapes_) shape.save(out);
}

void ParquetShape::restore(Decoder& in) {
  if (in.get_count() != shapes_.size()) throw Error("the saved schema of Parquet output has other columns");
  for (ValueShape& shape : shapes_) shape = ValueShape::load(in);
}

void ParquetShape::check_compression(std::string_view name) {
  arrow_name_of_compression(name);
  writer_functions();
}

class ParquetWriter::State {
 public:
  State(std::string path, ParquetShape shape, std::string_view compression)
      : path_(std::move(path)),
        shape_(std::move(shape)),
        batch_(builders_for(shape_.fields_, shape_.shapes_)) {
    const std::string codec = arrow_name_of_compression(compression);
    ArrowSchema schema{};
    batch_.export_schema(schema);
    TidemarkParquetWriter* writer = nullptr;
    check(functions_->open(path_.c_str(), &schema, codec.c_str(), &writer));
    writer_.reset(writer);
  }

  void add(const Row& row) {
    // The builders take the kinds of values on trust.
    if (!shape_.fits(row)) check("a row does not fit the file's schema");
    std::span<ArrayBuilder> columns = batch_.columns();
    for (std::size_t i = 0; i < shape_.fields_.size(); ++i) {
      const Value& value = value_or_null(row, i);
      if (shape_.fields_[i].spread) {
        columns = append_spread(columns, shape_.shapes_[i], value);
      } else {
        batch_bytes_ += columns.front().append(value);
        columns = columns.subspan(1);
      }
    }
    for (ArrayBuilder& column : columns) column.append({});
    batch_.end_row();
    if (batch_.size() == parquet_batch_rows || batch_bytes_ >= parquet_batch_bytes) write_batch();
  }

  void close() {
    if (batch_.size() > 0) write_batch();
    check(functions_->close(writer_.get()));
  }

 private:
  /// Returns the columns after the object's own.
  std::span<ArrayBuilder> append_spread(std::span<ArrayBuilder> columns, const ValueShape& shape,
                                        const Value& value) {
    const auto members = value.kind() == Value::Kind::object ? value.as_object() : std::span<const Member>{};
    const ValueShape::Places places = shape.places_of(members);
    batch_bytes_ += ArrayBuilder::append_members(columns.first(shape.parts.size()), members, places);
    columns = columns.subspan(shape.parts.size());
    if (!has_other_fields(shape)) return columns;
    batch_bytes_ += columns.front().append(other_fields(members, places));
    return columns.subspan(1);
  }

  void write_batch() {
    const bool begins_row_group = group_rows_ == 0;
    group_rows_ += batch_.size();
    group_bytes_ += std::exchange(batch_bytes_, 0);
    if (group_rows_ >= row_group_rows || group_bytes_ >= row_group_bytes) group_rows_ = group_bytes_ = 0;
    ArrowArray array{};
    batch_.export_array(array);
    check(functions_->add(writer_.get(), &array, begins_row_group));
  }

  void check(const char* cause) const {
    if (cause != nullptr) throw Error(fmt::format("cannot write {}: {}", path_, cause));
  }

  const WriterFunctions* functions_ = &writer_functions();
  std::string path_;
  ParquetShape shape_;
  ArrayBuilder batch_;
  std::unique_ptr<TidemarkParquetWriter, WriterFunctions::Free*> writer_{nullptr, functions_->free};
  std::size_t batch_bytes_ = 0;
  std::size_t group_rows_ = 0;
  std::size_t group_bytes_ = 0;
};

ParquetWriter::ParquetWriter(const std::string& path, const ParquetShape& shape, std::string_view compression)
    : state_(std::make_unique<State>(path, shape, compression)) {}

ParquetWriter::~ParquetWriter() = default;

void ParquetWriter::add(const Row& row) { state_->add(row); }

void ParquetWriter::close() { state_->close(); }

}  // namespace tidemark::io::detail
