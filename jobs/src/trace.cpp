#include "tidemark/jobs/trace.hpp"

#include <algorithm>
#include <numeric>

#include "errors/refuse.hpp"
#include "tidemark/jobs/key.hpp"
#include "tidemark/trace.hpp"

namespace tidemark::jobs {
namespace {

std::string fields_as_text(const Row& row) {
  std::string text;
  for (const Value& value : row) {
    if (!text.empty()) text += ", ";
    append_json(text, value);
  }
  return text;
}

Value key_field(std::string_view text) {
  if (text == "null") return {};
  return Value::text(text == R"("null")" ? "null" : text);
}

}  // namespace

std::shared_ptr<const Trace> trace_of(const JobSpec& job, std::function<void(const TraceEvent&)> on_event) {
  const std::vector<std::string>& values = job.run.trace;
  if (values.empty() && job.run.trace_html)
    refuse("--trace-html draws the story of a key; give --trace KEY too");
  if (values.empty()) return nullptr;

  const auto takes = [&job](std::size_t fields) {
    return std::ranges::any_of(job.steps, [fields](const StepSpec& step) {
      return step.keys.size() == fields || (step.dedupe && fields == 1) ||
             (step.join && step.join->on.size() == fields);
    });
  };
  Row key;
  if (values != std::vector<std::string>{""} || takes(1)) {
    for (const std::string& value : values) key.push_back(key_field(value));
  }
  if (!takes(key.size())) {
    refuse(
        "--trace gives {} of a key's fields, and no step has such a key; give it once for each --key, in "
        "order, or as --trace '' where there is no --key",
        values.size());
  }
  std::vector<std::size_t> positions(key.size());
  std::iota(positions.begin(), positions.end(), 0);
  const std::shared_ptr<Trace> trace = trace_key(Key{&key, positions}, std::move(on_event));
  trace->shown.emplace_back([key_width = key.size()](const tidemark::detail::Column& column, std::size_t row,
                                                     TraceEvent::Kind kind) {
    const auto* rows = dynamic_cast<const io::detail::Vectors*>(&column);
    if (rows == nullptr) return std::string{};
    // A pane begins with its key, which the trace need not repeat.
    return rows->with(row, [&](const Row& fields) {
      const std::size_t skipped = kind == TraceEvent::Kind::pane ? std::min(key_width, fields.size()) : 0;
      return fields_as_text(Row(fields.begin() + static_cast<std::ptrdiff_t>(skipped), fields.end()));
    });
  });
  return trace;
}

std::string parse_page_path(std::string_view text) {
  if (!text.ends_with(".html") && !text.ends_with(".htm")) refuse("give a file whose name ends in .html");
  return std::string{text};
}

}  // namespace tidemark::jobs
