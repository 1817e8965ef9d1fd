#include "exec/drops.hpp"

#include <algorithm>
#include <chrono>

#include "plan/kept_headers.hpp"
#include "tidemark/jobs/addresses.hpp"
#include "tidemark/jobs/drops.hpp"

namespace tidemark::jobs {
namespace {

using From = OutputColumn::From;
using Headings = std::vector<std::string_view>;

std::vector<OutputColumn> in_order(const Headings& names) {
  std::vector<OutputColumn> columns;
  for (const std::string_view name : names)
    columns.push_back({std::string(name), From::position, columns.size()});
  return columns;
}

/// JSON has no cells, and an `NA` in it would no longer read as a null number.
Value with_nulls(const Value& record, const std::set<std::string, std::less<>>& numeric) {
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

/// A row that a step could not use has no place.
Row place_of(const Place& place, bool of_messages) {
  if (place.split.empty()) return Row(of_messages ? 3 : 2);
  Row row = of_messages ? topic_and_partition(place.split) : Row{Value::text(place.split)};
  row.push_back(Value::integer(place.number));
  return row;
}

std::string describe(const BadRecord& bad) {
  return (bad.place.split.empty() ? "a row in " : to_string(bad.place) + ": ") + bad.reason;
}

std::string late_sink(const StepNames& names) { return names("late", "write 3"); }

OutputLayout bad_layout(const ResolvedSource& resolved, const std::string& address) {
  OutputLayout layout{in_order(resolved.has_messages()
                                   ? Headings{"topic", "partition", "offset", "reason", "record"}
                                   : Headings{"file", "line", "reason", "record"})};
  if (resolved.has_messages()) keep_headers(layout, address, layout.columns.size());
  return layout;
}

Stream<Row> bad_rows(const Stream<BadRecord>& records, const ResolvedSource& resolved,
                     const StepNames& names) {
  const auto to_row = [of_messages = resolved.has_messages()](const BadRecord& bad) {
    Row row = place_of(bad.place, of_messages);
    row.insert(row.end(), {Value::text(bad.reason), Value::text(bad.bytes)});
    if (of_messages) row.push_back(Value::object(io::detail::header_members(MessageHeaders(bad.headers))));
    return row;
  };
  return records.map(to_row).named(names("bad records"));
}

Stream<Row> unless(bool is_discarded, const Stream<Row>& rows) {
  return is_discarded ? rows.filter([](const Row&) { return false; }) : rows;
}

/// The layout for dropped records. In a database they are appended to a table that is named after their step,
/// such as `late_records`.
OutputLayout for_drops(OutputLayout layout, const std::string& address, std::string step) {
  if (!is_table(address)) return layout;
  std::ranges::replace_if(step, [](char letter) { return letter == ' ' || letter == '.'; }, '_');
  layout.table = {.name = std::move(step), .write = WriteMode::append};
  return layout;
}

Stream<Row> united(const std::vector<Stream<Row>>& parts, const StepNames& names) {
  return (parts.size() == 1 ? parts.front() : flatten(parts)).named(names("late records"));
}

void send_late(const LateRecords& late, const plan::WriteLate& plan, const plan::WriteLate::Output& output,
               const Outputs& outputs) {
  const auto numeric =
      implied_format(output.address) == Format::csv ? decltype(plan.numeric){} : plan.numeric;
  const auto rows_of = [&](const Stream<Late<Row>>& stream, const std::vector<std::size_t>& positions) {
    return stream.map([positions, numeric, adds_time = output.adds_time](const Late<Row>& dropped) {
      Row row;
      for (const std::size_t position : positions) row.push_back(dropped.value[position]);
      row.front() = with_nulls(row.front(), numeric);
      if (adds_time) row.push_back(Value::time(dropped.time));
      row.push_back(Value::time(dropped.watermark));
      return row;
    });
  };
  std::vector<Stream<Row>> parts;
  parts.reserve(late.of_joins.size() + late.of_stages.size());
  for (const Stream<Late<Row>>& stream : late.of_joins) parts.push_back(rows_of(stream, {0}));
  for (const Stream<Late<Row>>& stream : late.of_stages) parts.push_back(rows_of(stream, output.positions));
  if (parts.empty()) parts.push_back(unless(true, late.all_records));
  united(parts, plan.names)
      .write(
          outputs.sink(output.address, for_drops(output.layout, output.address, plan.names("late records"))),
          late_sink(plan.names));
}

void keep_late(const LateRecords& late, const plan::WriteLate& plan, const DropKeeper& keeper) {
  const auto rows_of = [&](const Stream<Late<Row>>& stream, const auto& record_of) {
    return stream.process<Row>(
        [record_of, numeric = plan.numeric](const Late<Row>& dropped, Emitter<Row>& out) {
          if (const Value record = record_of(dropped); !record.is_null())
            out.emit({with_nulls(record, numeric), Value::time(dropped.watermark)});
        });
  };
  std::vector<Stream<Row>> parts;
  parts.reserve(late.of_joins.size() + late.of_stages.size());
  for (const Stream<Late<Row>>& stream : late.of_joins)
    parts.push_back(rows_of(stream, [](const Late<Row>& dropped) { return dropped.value.front(); }));
  for (const Stream<Late<Row>>& stream : late.of_stages) {
    parts.push_back(rows_of(stream, [fields = plan.fields](const Late<Row>& dropped) {
      return WholeRecords::record_of(dropped.value, dropped.place, dropped.time, fields);
    }));
  }
  if (parts.empty()) return;
  unless(plan.is_discarded, united(parts, plan.names))
      .write(keeper.files.sink(plan.names("late"), "late",
                               {{.from = From::members}, {"_watermark", From::position, 1}}),
             late_sink(plan.names));
  tidemark::detail::unlist_sink(late.all_records.port(), late_sink(plan.names));
}

/// Adds the sink `name`, which tells of the first bad record.
void report_first(const Stream<BadRecord>& records, const std::string& name, Notify notify) {
  const auto report = [notify = std::move(notify), reported = false](const BadRecord& bad) mutable {
    if (!std::exchange(reported, true)) notify("skipping bad records, first " + describe(bad));
  };
  records.for_each(report, name);
  tidemark::detail::unlist_sink(records.port(), name);
}

/// Adds the sink `name`, which tells of each bad record, up to a few a minute.
void report_each(const Stream<BadRecord>& records, const std::string& name, Notify notify,
                 const tidemark::detail::Clock& clock) {
  constexpr std::size_t most = 10;
  const auto report = [notify = std::move(notify), &clock, count = std::size_t{0},
                       minute_end = tidemark::detail::SteadyTime::min()](const BadRecord& bad) mutable {
    if (const auto now = clock.steady_time(); now >= minute_end) {
      minute_end = now + std::chrono::minutes{1};
      count = 0;
    }
    if (++count <= most) notify("skipping " + describe(bad));
    if (count == most + 1) notify("further bad records this minute are only counted in this log");
  };
  records.for_each(report, name);
  tidemark::detail::unlist_sink(records.port(), name);
}

}  // namespace

void write_late(const LateRecords& late, const plan::WriteLate& plan, const Outputs& outputs,
                const DropKeeper* keeper) {
  if (plan.output) return send_late(late, plan, *plan.output, outputs);
  if (keeper != nullptr) keep_late(late, plan, *keeper);
}

void write_bad(const Stream<BadRecord>& records, const plan::Scan& scan, const Outputs& outputs,
               const DropKeeper* keeper, const Notify& notify) {
  const ResolvedSource& resolved = *scan.resolved;
  const SourceSpec& spec = resolved.spec();
  const StepNames& names = scan.names;
  const std::string sink = names("bad", "write 2");
  if (const auto& address = spec.bad_output; address && is_named_place(address)) {
    bad_rows(records, resolved, names)
        .write(
            outputs.sink(*address, for_drops(bad_layout(resolved, *address), *address, names("bad records"))),
            sink);
    if (!is_live(spec)) return;
  } else if (keeper != nullptr) {
    unless(spec.bad_output == no_output, bad_rows(records, resolved, names))
        .write(keeper->files.sink(names("bad"), "bad", bad_layout(resolved, "bad.jsonl").columns), sink);
    tidemark::detail::unlist_sink(records.port(), sink);
  }
  const bool has_writer = keeper != nullptr || is_named_place(spec.bad_output);
  const std::string reporter = has_writer ? names("bad report") : sink;
  if (resolved.has_messages() || is_live(spec)) {
    report_each(records, reporter, notify, resolved.clock());
  } else {
    report_first(records, reporter, notify);
  }
}

}  // namespace tidemark::jobs
