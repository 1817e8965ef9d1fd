#include "drops.hpp"

#include <chrono>

#include "origin.hpp"
#include "projection.hpp"
#include "tidemark/io/message.hpp"

namespace tidemark::jobs {
namespace {

using From = Column::From;
using Names = std::vector<std::string_view>;

std::vector<Column> in_order(const Names& names) {
  std::vector<Column> columns;
  for (const std::string_view name : names)
    columns.push_back({std::string(name), From::position, columns.size()});
  return columns;
}

/// JSON has no cells, and an `NA` in it would no longer read as a null number.
Value with_nulls(const Value& record, const FieldNames& numeric) {
  std::vector<Member> members(record.as_object().begin(), record.as_object().end());
  for (auto& [name, value] : members) {
    if (is_missing(value) && numeric.contains(name)) value = {};
  }
  return Value::object(std::move(members));
}

/// The inverse of `partition_name`.
Row topic_and_partition(std::string_view split) {
  const std::size_t bracket = split.rfind('[');
  return {Value::text(split.substr(0, bracket)),
          to_number(Value::text(split.substr(bracket + 1, split.size() - bracket - 2)))};
}

}  // namespace

LateOutput::LateOutput(std::string address, const Origin& origin, Projection& projection)
    : address_(std::move(address)) {
  Names names{Field::whole_record, Field::file, Field::line_number};
  if (origin.has_messages()) {
    names = {Field::whole_record,   Message::topic_field, Message::partition_field,
             Message::offset_field, Message::key_field,   Message::time_field};
    layout_.key = {std::string(Message::key_field)};
  }
  for (const std::string_view name : names) sources_.push_back(projection.field(std::string(name)));
  names.emplace_back("_watermark");
  layout_.columns = in_order(names);
  layout_.columns.front() = {.from = From::members};
  // The output is input to a later run, so every value stays as it was read.
  layout_.format.guard_formulas = false;
}

void LateOutput::write(const std::optional<Stream<Late<Row>>>& late, const Stream<Row>& records,
                       const Projection& projection, const Outputs& outputs) const {
  const bool has_cells = implied_format(address_) == Format::csv;
  const auto to_row = [sources = sources_, numeric = has_cells ? FieldNames{} : projection.numeric_fields()](
                          const Late<Row>& dropped) {
    Row row;
    for (const std::size_t position : sources) row.push_back(dropped.value[position]);
    row.front() = with_nulls(row.front(), numeric);
    row.push_back(Value::time(dropped.watermark));
    return row;
  };
  const Stream<Row> rows = late ? late->map(to_row) : records.filter([](const Row&) { return false; });
  rows.named("late records").write(outputs.sink(address_, layout_));
}

void write_bad(const Stream<BadRecord>& records, const std::string& address, const Origin& origin,
               const Outputs& outputs) {
  const bool of_messages = origin.has_messages();
  const auto to_row = [of_messages](const BadRecord& bad) {
    Row row = of_messages ? topic_and_partition(bad.place.split) : Row{Value::text(bad.place.split)};
    row.insert(row.end(),
               {Value::integer(bad.place.number), Value::text(bad.reason), Value::text(bad.bytes)});
    return row;
  };
  const Names names = of_messages ? Names{"topic", "partition", "offset", "reason", "record"}
                                  : Names{"file", "line", "reason", "record"};
  records.map(to_row).named("bad records").write(outputs.sink(address, {in_order(names)}));
}

void report_first(const Stream<BadRecord>& records, Notify notify) {
  records.for_each([notify = std::move(notify), reported = false](const BadRecord& bad) mutable {
    if (!std::exchange(reported, true))
      notify("skipping bad records, first " + to_string(bad.place) + ": " + bad.reason);
  });
}

void report_each(const Stream<BadRecord>& records, Notify notify) {
  using Clock = std::chrono::steady_clock;
  constexpr std::size_t most = 10;
  records.for_each([notify = std::move(notify), count = std::size_t{0},
                    minute_end = Clock::time_point::min()](const BadRecord& bad) mutable {
    if (const auto now = Clock::now(); now >= minute_end) {
      minute_end = now + std::chrono::minutes{1};
      count = 0;
    }
    if (++count <= most) notify("skipping " + to_string(bad.place) + ": " + bad.reason);
    if (count == most + 1) notify("further bad records this minute are only counted; --bad-output keeps all");
  });
}

}  // namespace tidemark::jobs
