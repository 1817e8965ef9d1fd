#include "exec/scan.hpp"

#include "errors/refuse.hpp"
#include "exec/missing_field_check.hpp"
#include "exec/scan_projector.hpp"
#include "tidemark/io/detail/connect.hpp"
#include "tidemark/io/message.hpp"
#include "tidemark/jobs/parse.hpp"
#include "tidemark/sources/changes.hpp"
#include "tidemark/sources/detail/rewriting_reader.hpp"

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
  const SourceSpec& spec = scan.resolved->spec();
  ReadOptions<Row> options;
  options.max_future(spec.max_future).idle_timeout(spec.idle_timeout).idle_advance(spec.idle_advance);
  if (scan.event_time) options.event_times(std::bind_front(read_times, *scan.event_time));
  if (scan.arrival_time) options.arrival_times(std::bind_front(read_times, *scan.arrival_time));
  if (spec.watermark_delay) options.watermark_delay(*spec.watermark_delay);
  options.on_bad(scan.resolved->on_bad())
      .incremental(spec.incremental || scan.resolved->replays_incremental_run());
  if (const auto& text = spec.time_range) {
    const Window range =
        for_option("time-range", [&] { return parse_time_range(*text, {spec.time_format, spec.zone}); });
    options.time_range(range.start, range.end);
  }
  if (!spec.changes) options.screen_all(ScanProjector(scan));
  return options;
}

void remember_unit(const std::optional<plan::Scan::Clock>& clock, const std::string& name,
                   Pipeline& pipeline) {
  if (!clock) return;
  pipeline.remember(
      name, [reader = clock->reader] { return reader.save(); },
      [reader = clock->reader](std::string_view saved) mutable { reader.restore(saved); });
}

class EnvelopeReader final : public sources::detail::RewritingReader {
 public:
  EnvelopeReader(std::unique_ptr<Source<Row>> source, const plan::Scan& scan, const ReadOptions<Row>& options)
      : RewritingReader(std::move(source), options),
        opener_(scan.fields, scan.resolved->has_messages()),
        width_(scan.fields.size()) {}

 private:
  void admit(const ChunkBase& /*chunk*/, Vectors& rows, Entries& entries) const override {
    rewrite(rows, entries, width_, [this](Row& row, std::size_t /*item*/) {
      opener_.open(row);
      return true;
    });
    options().admit(rows, entries);
  }

  io::detail::EnvelopeOpener opener_;
  std::size_t width_;
};

using SharedParser = std::shared_ptr<const io::detail::ChangeParser>;

/// The parser of a table's changes, or null for a source that is no table.
SharedParser change_parser(const plan::Scan& scan, const Notify& notify) {
  const SourceSpec& spec = scan.resolved->spec();
  if (!spec.changes) return nullptr;
  return std::make_shared<io::detail::ChangeParser>(ChangeOptions{*spec.changes, spec.primary_key},
                                                    scan.fields, scan.resolved->has_messages(), notify);
}

std::vector<Field> fields_to_decode(const plan::Scan& scan, const SharedParser& parser) {
  if (parser) return parser->source_fields();
  if (!scan.resolved->spec().has_envelopes) return scan.fields;
  return io::detail::EnvelopeOpener(scan.fields, scan.resolved->has_messages()).source_fields();
}

Input<Row> read_records(std::unique_ptr<Source<Row>> source, const plan::Scan& scan,
                        const SharedParser& parser, ReadOptions<Row> options, Pipeline& pipeline) {
  if (parser) return sources::detail::read_changes(pipeline, std::move(source), parser, std::move(options));
  if (!scan.resolved->spec().has_envelopes) return pipeline.read(std::move(source), std::move(options));
  return pipeline.read_with<Row>(std::make_unique<EnvelopeReader>(std::move(source), scan, options));
}

/// A replay gives the panes of the run that it was taken from.
Stream<Row> table_rows(const Input<Row>& changes, const plan::Scan& scan, const SharedParser& parser) {
  namespace engine = tidemark::detail;
  const Stream<Row> rows = sources::detail::table_of(changes, parser).named(scan.names("table"));
  if (scan.resolved->replays_incremental_run())
    return Stream<Row>{engine::refreshed_by(rows.port(), repeat(after_count(1)))};
  if (!scan.resolved->replays_live_run()) return rows;
  return Stream<Row>{engine::refreshed_by(rows.port(), engine::live_refresh())};
}

Input<Row> add_input(const plan::Scan& scan, const SharedParser& parser, Pipeline& pipeline,
                     const Hooks& hooks, const Notify& notify) {
  const ResolvedSource& resolved = *scan.resolved;
  const SourceSpec& spec = resolved.spec();
  const std::vector<Field> fields = fields_to_decode(scan, parser);
  const auto usual = [&] { return resolved.source(fields); };
  ReadOptions<Row> options = read_options(scan);
  auto source = hooks.source ? hooks.source(spec.name, fields, options, usual) : usual();
  if (source->traits().endless && !hooks.source && !parser) {
    options.screen_all([check = std::make_shared<MissingFieldCheck>(*source, notify, resolved.clock()),
                        project = ScanProjector(scan)](Vectors& rows, tidemark::detail::Entries& entries) {
      entries.check_records([&](std::size_t) { check->count_record(); });
      project(rows, entries);
    });
  }

  auto journal = spec.record ? resolved.journal(*spec.record, *source) : nullptr;
  const Input<Row> records = read_records(std::move(source), scan, parser, std::move(options), pipeline)
                                 .named(scan.names.main("read"));
  tidemark::detail::define_step(
      records.port(), "time",
      spec.time.value_or(std::string(resolved.has_messages() ? Message::time_field : "")));
  if (!spec.format.unnest.empty())
    tidemark::detail::define_step(records.port(), "unnest", spec.format.unnest);
  if (journal) records.record(std::move(journal), scan.names("record"));
  remember_unit(scan.event_time, scan.names("time"), pipeline);
  remember_unit(scan.arrival_time, scan.names("arrival"), pipeline);
  if (hooks.read) hooks.read(spec.name, records);
  return records;
}

}  // namespace

Input<Row> add_records(const plan::Scan& scan, Pipeline& pipeline, const Notify& notify) {
  return add_input(scan, change_parser(scan, notify), pipeline, {}, notify);
}

Scanned add_scan(const plan::Scan& scan, Pipeline& pipeline, const Hooks& hooks, const Notify& notify) {
  const SharedParser parser = change_parser(scan, notify);
  const Input<Row> records = add_input(scan, parser, pipeline, hooks, notify);
  return {records, parser ? table_rows(records, scan, parser) : Stream<Row>{records.port()}};
}

}  // namespace tidemark::jobs
