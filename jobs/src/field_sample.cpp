#include "field_sample.hpp"

#include <algorithm>

#include "origin.hpp"
#include "tidemark/pipeline.hpp"

namespace tidemark::jobs {
namespace {

bool can_be_read_twice(const Origin& origin) {
  if (origin.is_replay()) return true;
  const auto files = origin.preview();
  return std::ranges::all_of(files->open([](std::string_view) {}),
                             [](const auto& split) { return split->seek({}); });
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
  if (origin.has_messages()) return std::nullopt;
  FieldNames names;
  std::size_t seen = 0;
  try {
    if (!can_be_read_twice(origin)) return std::nullopt;
    Pipeline pipeline;
    const Input<Row> records = pipeline.read(origin.preview(), ReadOptions<Row>{}.on_bad(OnBad::skip));
    records.for_each([&](const Row& row) {
      if (seen < sampled_records) add_names(row[0], "", names);
      if (++seen == sampled_records) pipeline.stop();
    });
    pipeline.run({.threads = 1, .batch_size = sampled_records});
  } catch (const Error&) {
    // The run itself meets the same fault, if it matters to the job, and reports it in its place.
    return std::nullopt;
  }
  return seen == 0 ? std::nullopt : std::optional{std::move(names)};
}

}  // namespace tidemark::jobs
