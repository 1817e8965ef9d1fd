#include "table.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <utility>

#include "arrow_stream.hpp"
#include "bindings.hpp"
#include "records.hpp"
#include "tidemark/io/detail/arrow/to_arrow.hpp"
#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/row_formatter.hpp"
#include "values.hpp"

namespace tidemark::python {
namespace {

using io::detail::Vector;
using io::detail::arrow::ArrayBuilder;
using io::detail::arrow::ValueShape;

constexpr std::size_t segment_rows = 60'000;

void append_column(const OutputColumn& column, const tidemark::detail::Batch& rows, Vector& out) {
  using From = OutputColumn::From;
  if (column.from == From::position) {
    const Vector& values = tidemark::detail::values_of<Row>(rows.values()).field(column.position);
    for (std::size_t i = 0; i < rows.size(); ++i) out.copy_from(values, rows.row(i));
  } else if (column.from == From::window_start || column.from == From::window_end) {
    const auto edge = column.from == From::window_start ? &Window::start : &Window::end;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Window& window = rows.windows[i];
      window.is_global() ? out.push_null() : out.push_back(Value::time(window.*edge));
    }
  } else {
    for (std::size_t i = 0; i < rows.size(); ++i) out.push_back(stamp_value(column.from, rows.stamp(i)));
  }
}

void pad(Vector& values, std::size_t size) {
  while (values.size() < size) values.push_null();
}

bool is_all_utf8(const Vector& texts) {
  for (std::size_t row = 0; row < texts.size(); ++row) {
    if (!texts.is_null(row) && !io::detail::is_utf8(texts.text(row))) return false;
  }
  return true;
}

/// What a vector of one plain kind shows of its type. Zero if it has only nulls, and all bits if it is not
/// plain.
unsigned plain_fact_of(const Vector& values) {
  using Kind = Value::Kind;
  if (values.holds(Kind::null)) return 0;
  if (values.holds(Kind::boolean)) return ValueShape::boolean;
  if (values.holds(Kind::integer)) return ValueShape::integer;
  if (values.holds(Kind::real)) return ValueShape::real;
  if (values.holds(Kind::time)) return ValueShape::time;
  const bool is_text = (values.holds(Kind::text) || values.holds(Kind::cell)) && is_all_utf8(values);
  return is_text ? unsigned{ValueShape::text} : ~0U;
}

std::uint16_t stated_fact_of(ColumnType type) {
  switch (type) {
    case ColumnType::boolean: return ValueShape::boolean;
    case ColumnType::integer: return ValueShape::integer;
    case ColumnType::real:
    case ColumnType::number: return ValueShape::real;
    case ColumnType::time: return ValueShape::time;
    default: return 0;
  }
}

nb::list to_dicts(const Table& table) {
  std::vector<nb::object> keys;
  std::ranges::transform(table.names(), std::back_inserter(keys), message_to_python);
  nb::list dicts;
  for (const auto& [columns, size] : table.segments()) {
    for (std::size_t row = 0; row < size; ++row) {
      const nb::dict dict;
      for (std::size_t i = 0; i < keys.size(); ++i) dict[keys[i]] = columns[i].with(row, to_python);
      dicts.append(dict);
    }
  }
  return dicts;
}

}  // namespace

Table::Table(std::vector<OutputColumn> columns, ColumnTypes types)
    : columns_(std::move(columns)),
      types_(std::move(types)),
      spreads_(std::ranges::count(columns_, OutputColumn::From::members, &OutputColumn::from) > 0) {
  for (std::size_t i = 0; !spreads_ && i < columns_.size(); ++i) names_.push_back(columns_[i].name);
}

void Table::append(const tidemark::detail::Batch& rows) {
  Segment& segment = open_segment();
  size_ += rows.size();
  if (spreads_) {
    for (const Value& record : records_of(rows, columns_)) append_record(record, segment);
    return;
  }
  for (std::size_t i = 0; i < columns_.size(); ++i) append_column(columns_[i], rows, segment.columns[i]);
  segment.size += rows.size();
}

Table::Segment& Table::open_segment() {
  if (segments_.empty() || segments_.back().size >= segment_rows)
    segments_.push_back({.columns = std::vector<Vector>(names_.size())});
  return segments_.back();
}

void Table::append_record(const Value& record, Segment& segment) {
  for (std::size_t next = 0; const auto& [name, value] : record.as_object()) {
    const std::size_t place = next < names_.size() && names_[next] == name ? next : place_of(name);
    segment.columns.resize(names_.size());
    Vector& column = segment.columns[place];
    pad(column, segment.size);
    if (column.size() == segment.size) column.push_back(value);  // A record may have a name twice.
    next = place + 1;
  }
  ++segment.size;
  for (Vector& column : segment.columns) pad(column, segment.size);
}

std::size_t Table::place_of(const std::string& name) {
  const auto [entry, is_new] = places_.try_emplace(name, names_.size());
  if (is_new) names_.push_back(name);
  return entry->second;
}

void Table::erase(const std::vector<bool>& is_erased) {
  std::vector<std::uint32_t> kept;
  size_ = 0;
  for (std::size_t first = 0; Segment & segment : segments_) {
    kept.clear();
    for (std::uint32_t row = 0; row < segment.size; ++row) {
      if (!is_erased[first + row]) kept.push_back(row);
    }
    first += std::exchange(segment.size, kept.size());
    size_ += kept.size();
    for (Vector& column : segment.columns)
      column.gather(std::exchange(column, {}), {kept.size(), kept.data()});
  }
  std::erase_if(segments_, [](const Segment& segment) { return segment.size == 0; });
}

void Table::seal() {
  for (const OutputColumn& column : columns_) {
    if (spreads_ && column.from != OutputColumn::From::members) place_of(column.name);
  }
  for (Segment& segment : segments_) {
    segment.columns.resize(names_.size());
    for (Vector& column : segment.columns) pad(column, segment.size);
  }
  for (std::size_t column = 0; column < names_.size(); ++column) shapes_.push_back(shape_of(column));
}

ValueShape Table::shape_of(std::size_t column) const {
  unsigned facts = 0;
  for (const Segment& segment : segments_) facts |= plain_fact_of(segment.columns[column]);
  if (std::has_single_bit(facts)) return {.seen = static_cast<std::uint16_t>(facts)};

  ValueShape shape;
  for (const Segment& segment : segments_) {
    for (std::size_t row = 0; row < segment.size; ++row)
      segment.columns[column].with(row, [&](const Value& value) { shape.widen(value); });
  }
  if (const auto stated = types_.find(names_[column]); shape.seen == 0 && stated != types_.end())
    shape.seen = stated_fact_of(stated->second);
  return shape;
}

class Table::Export {
 public:
  explicit Export(std::shared_ptr<const Table> table) : table_(std::move(table)) {}

  static Export& of(ArrowArrayStream* stream) { return *static_cast<Export*>(stream->private_data); }

  /// No exception may cross the C interface.
  template <auto Member, class Out>
  static int call(ArrowArrayStream* stream, Out* out) try {
    (of(stream).*Member)(*out);
    return 0;
  } catch (const std::exception& error) {
    of(stream).error_ = error.what();
    return EIO;
  }

  void schema(ArrowSchema& out) const { builder().export_schema(out); }

  void next(ArrowArray& out) {
    out = {};
    if (next_ == table_->segments_.size()) return;
    const Segment& segment = table_->segments_[next_++];
    ArrayBuilder batch = builder();
    for (std::size_t i = 0; i < segment.columns.size(); ++i)
      batch.columns()[i].assign({table_, &segment.columns[i]});
    batch.assign_rows(segment.size);
    batch.export_array(out);
  }

  [[nodiscard]] const char* error() const { return error_.c_str(); }

 private:
  [[nodiscard]] ArrayBuilder builder() const {
    std::vector<ArrayBuilder> columns;
    columns.reserve(table_->names_.size());
    for (std::size_t i = 0; i < table_->names_.size(); ++i)
      columns.emplace_back(table_->names_[i], table_->shapes_[i]);
    return ArrayBuilder(std::move(columns));
  }

  std::shared_ptr<const Table> table_;
  std::size_t next_ = 0;
  std::string error_;
};

void Table::export_stream(std::shared_ptr<const Table> table, ArrowArrayStream& out) {
  out = {.get_schema = Export::call<&Export::schema>,
         .get_next = Export::call<&Export::next>,
         .get_last_error = [](ArrowArrayStream* stream) { return Export::of(stream).error(); },
         .release =
             [](ArrowArrayStream* stream) {
               delete &Export::of(stream);
               stream->release = nullptr;
             },
         .private_data = new Export(std::move(table))};
}

void bind_tables(nb::module_& module) {
  const auto to_stream = [](const SharedTable& shared, nb::handle /*requested_schema*/) {
    auto stream = std::make_unique<OwnedStream>();
    Table::export_stream(shared.table, *stream);
    return to_capsule(std::move(stream));
  };
  nb::class_<SharedTable>(module, "Table")
      .def("__len__", [](const SharedTable& shared) { return shared.table->size(); })
      .def("__arrow_c_stream__", to_stream, nb::arg("requested_schema") = nb::none())
      .def("columns", [](const SharedTable& shared) { return shared.table->names(); })
      .def("may_lack_columns", [](const SharedTable& shared) { return shared.table->spreads(); })
      .def("to_dicts", [](const SharedTable& shared) { return to_dicts(*shared.table); });
}

}  // namespace tidemark::python
