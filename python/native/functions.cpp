#include "functions.hpp"

#include <algorithm>
#include <numeric>

#include "arrow_stream.hpp"
#include "records.hpp"
#include "table.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/arrow/batch_decoder.hpp"
#include "tidemark/io/detail/value_path.hpp"
#include "values.hpp"

namespace tidemark::python {
namespace {

using tidemark::detail::BatchCursor;
using Signature = jobs::UserFunction::Signature;

io::detail::Vectors& results_of(const BatchCursor& cursor) {
  return tidemark::detail::values_of<Row>(cursor.results(0));
}

/// A cell of CSV that comes back as it was given is still one, so that `NA` is still a missing number.
Value with_cells_of(const Value& given, Value result) {
  const auto is_cell = [](const Member& member) { return member.value.kind() == Value::Kind::cell; };
  if (std::ranges::none_of(given.as_object(), is_cell)) return result;
  std::vector<Member> members(result.as_object().begin(), result.as_object().end());
  for (auto& [name, value] : members) {
    const auto before = std::ranges::find(given.as_object(), name, &Member::name);
    if (before != given.as_object().end() && is_cell(*before) && value.is_text() &&
        value.as_text() == before->value.as_text())
      value = before->value;
  }
  return Value::object(std::move(members));
}

/// Calls a function with a dict for each element.
class RecordStep {
 public:
  enum class Kind : std::uint8_t { map, flat_map, filter };

  RecordStep(Kind kind, SharedObject callable, Signature signature, std::shared_ptr<ResultFields> fields)
      : kind_(kind),
        callable_(std::move(callable)),
        signature_(std::move(signature)),
        zone_(signature_.zone),
        fields_(std::move(fields)) {}

  void operator()(BatchCursor& cursor) const {
    const std::vector<Value> records = records_of(cursor.input(), signature_.given);
    std::vector<Result> results;
    in_python([&] {
      for (DictMaker dict_of; !cursor.done(); cursor.next())
        take((*callable_)(dict_of(records[cursor.element()])), cursor, results);
    });
    if (kind_ == Kind::filter) return;

    take_census(results);
    const std::vector<Field>& wanted = signature_.wanted;
    const std::span<io::detail::Vector> fields = results_of(cursor).begin_rows(wanted.size());
    for (auto& [origin, returned] : results) {
      const Value record = with_cells_of(records[origin], std::move(returned));
      for (std::size_t i = 0; i < wanted.size(); ++i)
        fields[i].push_back(
            wanted[i].name == Field::whole_record ? record : io::detail::value_at(record, wanted[i].name));
    }
    results_of(cursor).end_rows(wanted.size(), results.size());
  }

 private:
  struct Result {
    std::size_t origin;
    Value record;
  };

  void take(const nb::object& returned, BatchCursor& cursor, std::vector<Result>& results) const {
    const auto add = [&](nb::handle record) {
      results.push_back({cursor.element(), record_from_python(record, zone_)});
      cursor.forward(0);
    };
    if (kind_ == Kind::map) {
      add(returned);
    } else if (kind_ == Kind::flat_map) {
      for (const nb::handle record : returned) add(record);
    } else if (nb::bool_(returned)) {
      cursor.forward(0);
    }
  }

  void take_census(const std::vector<Result>& results) const {
    if (results.empty() || !fields_->census) return;
    const auto has = [&](const std::string& path) {
      return std::ranges::any_of(results, [&](const Result& result) {
        return io::detail::find_at(result.record.as_object(), path) != nullptr;
      });
    };
    fields_->census->take_schema(has,
                                 [&] { return io::detail::paths_in(results.front().record.as_object()); });
  }

  Kind kind_;
  SharedObject callable_;
  Signature signature_;
  io::detail::Zone zone_;
  std::shared_ptr<ResultFields> fields_;
};

/// Calls a function with all the elements as Arrow's columns.
class BatchStep {
 public:
  BatchStep(SharedObject callable, const Signature& signature, std::shared_ptr<ResultFields> fields)
      : callable_(std::move(callable)),
        given_(signature.given),
        types_(signature.types),
        projection_(signature.wanted),
        zone_(signature.zone),
        fields_(std::move(fields)) {
    // A result has no place in a file, so these are columns like any other.
    if (projection_.file) projection_.named.push_back({std::string(Field::file), *projection_.file});
    if (projection_.line_number)
      projection_.named.push_back({std::string(Field::line_number), *projection_.line_number});
  }

  void operator()(BatchCursor& cursor) const {
    const auto table = std::make_shared<Table>(given_, types_);
    table->append(cursor.input());
    table->seal();

    std::vector<std::uint32_t> origins;
    const auto call = [&] {
      const nb::object returned = (*callable_)(SharedTable{table});
      const auto bytes = nb::cast<nb::bytes>(returned[1]);
      origins.resize(bytes.size() / sizeof(std::uint32_t));
      std::copy_n(bytes.c_str(), bytes.size(), reinterpret_cast<char*>(origins.data()));
      return std::make_unique<BatchReader>(returned[0]);
    };
    const std::unique_ptr<BatchReader> reader = in_python(call, ", for the batch that starts there");

    if (const io::detail::arrow::DataType& type = reader->type(); !origins.empty() && fields_->census) {
      fields_->census->take_schema(
          [&](const std::string& path) { return io::detail::arrow::route_to(type, path).has_value(); },
          [&] { return type.paths(); });
    }
    if (std::ranges::is_sorted(origins)) {
      decode(*reader, origins, cursor, results_of(cursor));
    } else {
      decode_in_order(*reader, origins, cursor);
    }
    for (auto origin = origins.begin(); !cursor.done(); cursor.next()) {
      for (; origin != origins.end() && *origin == cursor.element(); ++origin) cursor.forward(0);
    }
  }

 private:
  void decode(BatchReader& reader, std::span<const std::uint32_t> origins, BatchCursor& cursor,
              io::detail::Vectors& out) const {
    const io::detail::arrow::BatchDecoder decoder(reader.type(), reader.type(), projection_, zone_);
    while (const std::shared_ptr<const OwnedBatch> batch = reader.next()) {
      const auto reasons = decoder.decode(*batch, 0, batch->length, out.begin_rows(projection_.size));
      if (!reasons.empty()) {
        const auto& [row, reason] = *reasons.begin();
        while (cursor.element() < origins[out.size() + row]) cursor.next();
        throw BadInput(reason);
      }
      out.end_rows(projection_.size, batch->length);
    }
  }

  /// Sorts the rows, and their `origins`, as the elements that they came from.
  void decode_in_order(BatchReader& reader, std::span<std::uint32_t> origins, BatchCursor& cursor) const {
    io::detail::Vectors rows;
    decode(reader, origins, cursor, rows);
    std::vector<std::uint32_t> order(origins.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::uint32_t row) { return std::pair{origins[row], row}; });
    std::ranges::sort(origins);
    const std::span<io::detail::Vector> fields = results_of(cursor).begin_rows(projection_.size);
    for (std::size_t i = 0; i < fields.size(); ++i)
      fields[i].gather(rows.field(i), {order.size(), order.data()});
    results_of(cursor).end_rows(fields.size(), order.size());
  }

  SharedObject callable_;
  std::vector<OutputColumn> given_;
  ColumnTypes types_;
  io::detail::WantedFields projection_;
  io::detail::Zone zone_;
  std::shared_ptr<ResultFields> fields_;
};

}  // namespace

std::shared_ptr<const jobs::UserFunction> function_of(std::string_view kind, nb::object callable,
                                                      std::shared_ptr<ResultFields> results) {
  using enum RecordStep::Kind;
  std::optional<RecordStep::Kind> on_records;
  if (kind == "map") on_records = map;
  if (kind == "flat_map") on_records = flat_map;
  if (kind == "filter") on_records = filter;
  const auto bind = [on_records, shared = share(std::move(callable)), results = std::move(results)](
                        const Signature& signature) -> tidemark::detail::Transform {
    results->census.emplace(results->wanted.emplace(signature.wanted));
    if (on_records) return RecordStep(*on_records, shared, signature, results);
    return BatchStep(shared, signature, results);
  };
  return std::make_shared<jobs::UserFunction>(jobs::UserFunction{bind, on_records == filter});
}

}  // namespace tidemark::python
