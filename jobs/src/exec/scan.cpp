#include "exec/scan.hpp"

#include "exec/field_watch.hpp"
#include "exec/screen.hpp"
#include "refuse.hpp"
#include "tidemark/io/message.hpp"
#include "tidemark/jobs/parse.hpp"

namespace tidemark::jobs {
namespace {

Window parse_time_range(std::string_view text, const TimeOptions& spelling) {
  const std::size_t dots = text.find("..");
  if (dots == std::string_view::npos)
    refuse("expected FROM..TO, as in 2025-01-01..2025-02-01, but found `{}`", text);
  Window range;
  if (dots > 0) range.start = parse_time(text.substr(0, dots), spelling);
  if (dots + 2 < text.size()) range.end = parse_time(text.substr(dots + 2), spelling);
  if (range.start >= range.end) refuse("`{}` is empty; put the earlier time first", text);
  return range;
}

ReadOptions<Row> read_options(const plan::Scan& scan) {
  const SourceSpec& spec = scan.origin->spec();
  ReadOptions<Row> options;
  options.max_future(spec.max_future).idle_timeout(spec.idle_timeout).idle_advance(spec.idle_advance);
  if (scan.event_time) options.event_times(std::bind_front(read_times, *scan.event_time));
  if (scan.arrival_time) options.arrival_times(std::bind_front(read_times, *scan.arrival_time));
  if (spec.watermark_delay) options.watermark_delay(*spec.watermark_delay);
  options.on_bad(scan.origin->on_bad()).incremental(spec.incremental);
  if (const auto& text = spec.time_range) {
    const Window range =
        blaming("time-range", [&] { return parse_time_range(*text, {spec.time_format, spec.zone}); });
    options.time_range(range.start, range.end);
  }
  options.screen_all(Screen(scan));
  return options;
}

void remember_unit(const std::optional<plan::Scan::Clock>& clock, const std::string& name,
                   Pipeline& pipeline) {
  if (!clock) return;
  pipeline.remember(
      name, [reader = clock->reader] { return reader.save(); },
      [reader = clock->reader](std::string_view saved) mutable { reader.restore(saved); });
}

}  // namespace

Input<Row> add_scan(const plan::Scan& scan, Pipeline& pipeline, const Hooks& hooks, const Notify& notify) {
  const Origin& origin = *scan.origin;
  const SourceSpec& spec = origin.spec();
  const auto usual = [&] { return origin.source(scan.fields); };
  ReadOptions<Row> options = read_options(scan);
  auto source = hooks.source ? hooks.source(spec.name, scan.fields, options, usual) : usual();
  if (source->traits().endless && !hooks.source) {
    options.screen_all([watch = std::make_shared<FieldWatch>(*source, notify), screen = Screen(scan)](
                           Vectors& rows, tidemark::detail::Entries& entries) {
      entries.check_records([&](std::size_t) { watch->count_record(); });
      screen(rows, entries);
    });
  }

  auto journal = spec.record ? origin.journal(*spec.record, *source) : nullptr;
  const Input<Row> records =
      pipeline.read(std::move(source), std::move(options)).named(scan.names.main("read"));
  tidemark::detail::define_step(
      records.port(), "time",
      spec.time.value_or(std::string(origin.has_messages() ? Message::time_field : "")));
  if (!spec.format.unnest.empty())
    tidemark::detail::define_step(records.port(), "unnest", spec.format.unnest);
  if (journal) records.record(std::move(journal), scan.names("record"));
  remember_unit(scan.event_time, scan.names("time"), pipeline);
  remember_unit(scan.arrival_time, scan.names("arrival"), pipeline);
  if (hooks.read) hooks.read(spec.name, records);
  return records;
}

}  // namespace tidemark::jobs
