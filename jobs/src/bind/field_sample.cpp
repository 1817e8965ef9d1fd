#include "bind/field_sample.hpp"

#include <algorithm>

#include "tidemark/io/detail/change_parser.hpp"
#include "tidemark/io/detail/connect.hpp"
#include "tidemark/io/detail/footer_names.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/jobs/hooks.hpp"
#include "tidemark/jobs/resolved_source.hpp"
#include "tidemark/pipeline.hpp"

namespace tidemark::jobs {
namespace {

/// The source's files, or nothing unless each can be read twice.
std::optional<std::vector<std::string>> files_of(const ResolvedSource& resolved) {
  const auto source = resolved.preview(std::string(Field::whole_record));
  std::vector<std::string> files;
  for (const auto& split : source->open([](std::string_view) {})) {
    if (!split->seek({})) return std::nullopt;
    files.push_back(split->name());
  }
  return files;
}

/// Shows `wants_more` one field of each record, until it returns false.
void read_ahead(const ResolvedSource& resolved, std::string field,
                const std::function<bool(const Value&)>& wants_more) {
  Pipeline pipeline;
  bool is_done = false;
  pipeline.read(resolved.preview(std::move(field)), ReadOptions<Row>{}.on_bad(OnBad::skip))
      .for_each([&](const Row& row) {
        if (is_done || wants_more(row[0])) return;
        is_done = true;
        pipeline.stop();
      });
  pipeline.run({.threads = 1, .batch_size = sampled_records});
}

void add_names(const Value& value, const std::string& prefix, FieldNames& names) {
  if (value.kind() != Value::Kind::object) return;
  for (const auto& [name, inner] : value.as_object()) {
    names.insert(prefix + name);
    add_names(inner, prefix + name + '.', names);
  }
}

/// Gives what a record of a file is read as: the row of a change, or what an envelope holds. Null if nothing.
std::function<Value(const Value&)> unwrapper(const SourceSpec& spec) {
  using io::detail::ChangeParser;
  if (spec.has_envelopes && !spec.changes) return io::detail::without_envelope;
  if (!spec.changes) return std::identity{};
  const auto parser = std::make_shared<const ChangeParser>(ChangeOptions{*spec.changes, spec.primary_key},
                                                           std::vector<Field>{}, false, Notify{});
  return [parser](const Value& record) {
    Row change{record};
    Timestamp time = min_time;
    const bool has_row = parser->parse(change, time) && ChangeParser::kind_of(change) == ChangeKind::upsert;
    return has_row ? change[io::detail::TableRow::record] : Value{};
  };
}

std::optional<FieldSample> names_in_records(const ResolvedSource& resolved) {
  FieldNames names;
  std::size_t seen = 0;
  const auto unwrap = unwrapper(resolved.spec());
  try {
    read_ahead(resolved, std::string(Field::whole_record), [&](const Value& record) {
      try {
        add_names(unwrap(record), "", names);
      } catch (const BadInput&) {  // NOLINT(bugprone-empty-catch): the run reports it, with its place.
      }
      return ++seen < sampled_records;
    });
  } catch (const Error&) {
    if (seen < sampled_records) throw;
  }
  return seen == 0 ? std::nullopt : std::optional{FieldSample{.names = std::move(names)}};
}

}  // namespace

std::optional<FieldSample> sample_field_names(const ResolvedSource& resolved) try {
  if (const auto& supplier = resolved.spec().supplier; supplier && supplier->paths)
    return FieldSample{.names = {supplier->paths->begin(), supplier->paths->end()}};
  if (resolved.has_messages() || resolved.spec().inputs.empty()) return std::nullopt;
  if (resolved.is_replay()) return names_in_records(resolved);
  const auto files = files_of(resolved);
  if (!files) return std::nullopt;
  // One whole record of Parquet would cost a page of every column.
  const auto has_footer = [&](const std::string& file) {
    return io::detail::has_names_in_footer(file, resolved.spec().format);
  };
  const bool is_wrapped = resolved.spec().changes || resolved.spec().has_envelopes;
  if (is_wrapped || !std::ranges::all_of(*files, has_footer)) return names_in_records(resolved);
  const auto found = io::detail::names_in_footers(*files, sampled_records, resolved.stores());
  if (!found) return std::nullopt;
  return FieldSample{{found->paths.begin(), found->paths.end()}, {found->maps.begin(), found->maps.end()}};
} catch (const Error&) {
  // The run itself meets the same fault, if it matters to the job, and reports it in its place.
  return std::nullopt;
}

void sample_keys_towards(const ResolvedSource& resolved, const std::string& path, FieldSample& sample) try {
  const auto map = std::ranges::find_if(
      sample.unread_maps, [&](const std::string& each) { return path.starts_with(each + '.'); });
  if (map == sample.unread_maps.end()) return;
  const std::string name = sample.unread_maps.extract(map).value();
  std::size_t seen = 0;
  read_ahead(resolved, name, [&](const Value& value) {
    add_names(value, name + '.', sample.names);
    return ++seen < sampled_records;
  });
} catch (const Error&) {
  return;  // The run reports it, as for the sample itself.
}

bool may_be_optional(const std::string& name, FieldNames names, const std::vector<Field>& wanted) {
  for (const Field& field : wanted) names.erase(field.name);
  const std::vector<std::string> unused(names.begin(), names.end());
  return records_to_doubt(io::detail::likeness_of(name, unused)) > sampled_records;
}

bool search_for_field(const ResolvedSource& resolved, const std::string& name) {
  bool found = false;
  std::size_t seen = 0;
  try {
    read_ahead(resolved, name, [&](const Value& value) {
      found = !value.is_null();
      return !found && ++seen < searched_records;
    });
  } catch (const Error&) {
    // How far a run reads past its stop depends on timing, so what it meets there must not count.
    if (!found && seen < searched_records) throw;
  }
  return found;
}

}  // namespace tidemark::jobs
