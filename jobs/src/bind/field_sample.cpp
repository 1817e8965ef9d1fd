#include "bind/field_sample.hpp"

#include <algorithm>

#include "origin.hpp"
#include "tidemark/pipeline.hpp"

namespace tidemark::jobs {
namespace {

bool can_be_read_twice(const Origin& origin) {
  if (origin.has_messages() || origin.spec().inputs.empty()) return false;
  if (origin.is_replay()) return true;
  const auto files = origin.preview(std::string(Field::whole_record));
  return std::ranges::all_of(files->open([](std::string_view) {}),
                             [](const auto& split) { return split->seek({}); });
}

/// Shows `wants_more` one field of each record, until it returns false.
void read_ahead(const Origin& origin, std::string field,
                const std::function<bool(const Value&)>& wants_more) {
  Pipeline pipeline;
  bool is_done = false;
  pipeline.read(origin.preview(std::move(field)), ReadOptions<Row>{}.on_bad(OnBad::skip))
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

}  // namespace

std::optional<FieldNames> sample_field_names(const Origin& origin) {
  FieldNames names;
  std::size_t seen = 0;
  try {
    if (!can_be_read_twice(origin)) return std::nullopt;
    read_ahead(origin, std::string(Field::whole_record), [&](const Value& record) {
      add_names(record, "", names);
      return ++seen < sampled_records;
    });
  } catch (const Error&) {
    // The run itself meets the same fault, if it matters to the job, and reports it in its place.
    if (seen < sampled_records) return std::nullopt;
  }
  return seen == 0 ? std::nullopt : std::optional{std::move(names)};
}

bool search_for_field(const Origin& origin, const std::string& name) {
  bool found = false;
  std::size_t seen = 0;
  try {
    read_ahead(origin, name, [&](const Value& value) {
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
