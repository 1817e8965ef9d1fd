#include <algorithm>
#include <cmath>
#include <tuple>

#include "observation.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::watch {
namespace {

constexpr std::size_t most_splits_in_a_sample = 32;

/// Makes a `Value` of whatever a status holds.
struct Json {
  Json(Value made) : value(std::move(made)) {}
  Json(bool truth) : value(Value::boolean(truth)) {}
  Json(std::int64_t number) : value(Value::integer(number)) {}
  Json(std::uint64_t number) : Json(static_cast<std::int64_t>(number)) {}
  Json(std::string_view text) : value(text.empty() ? Value{} : Value::text(as_utf8(text))) {}
  Json(const std::string& text) : Json(std::string_view{text}) {}
  Json(Seconds time) : value(Value::real(std::round(time.count() * 1000) / 1000)) {}
  Json(Duration time) : Json(Seconds{time}) {}
  Json(Timestamp time) : value(is_finite(time) ? Value::time(time) : Value{}) {}
  Json(const Place& place) : Json(place.split.empty() ? std::string{} : to_string(place)) {}

  template <class T>
  Json(const std::optional<T>& maybe) : value(maybe ? Json{*maybe}.value : Value{}) {}

  Value value;
};

Value object(std::initializer_list<std::pair<const char*, Json>> fields) {
  std::vector<Member> members;
  for (const auto& [name, json] : fields) members.push_back({name, json.value});
  return Value::object(std::move(members));
}

/// `make` may take an item's index too.
template <class Items, class Make>
Value list(const Items& items, const Make& make) {
  std::vector<Value> values;
  values.reserve(items.size());
  for (const auto& item : items) {
    if constexpr (requires { make(item); }) {
      values.push_back(Json{make(item)}.value);
    } else {
      values.push_back(make(item, values.size()));
    }
  }
  return Value::list(std::move(values));
}

template <class Enum>
std::string_view name_of(Enum which, std::initializer_list<std::string_view> names) {
  return std::data(names)[static_cast<std::size_t>(which)];
}

Value split_json(const SplitStatus& split) {
  return object({{"name", split.name},
                 {"state", name_of(split.state, {"reading", "quiet", "unconfirmed", "idle"})},
                 {"watermark", split.watermark},
                 {"unmoved_seconds", split.unmoved_for},
                 {"quiet_seconds", split.quiet_for}});
}

Value lateness_json(const LatenessHistogram& lateness) {
  return object({{"bounds_seconds", list(LatenessHistogram::bounds, std::identity{})},
                 {"counts", list(lateness.counts, std::identity{})},
                 {"most_seconds", lateness.most},
                 {"behind_watermark", lateness.behind_watermark}});
}

Value source_json(const InputStatus& input, const Diagnosis& diagnosis) {
  const std::optional<ReadProgress>& progress = input.progress;
  return object(
      {{"name", input.name},
       {"live", input.live},
       {"batch", input.batch},
       {"ended", input.ended},
       {"watermark", input.watermark},
       {"watermark_delay_seconds", input.watermark_delay},
       {"unmoved_seconds", input.unmoved_for},
       {"held_by", diagnosis.split},
       {"stalled", diagnosis.stalled},
       {"cause", to_string(diagnosis.cause)},
       {"explanation", diagnosis.explanation},
       {"remedy", diagnosis.remedy},
       {"progress",
        progress ? object({{"read", progress->read}, {"total", progress->total}, {"unit", progress->unit}})
                 : Value{}},
       {"splits", list(input.splits, split_json)},
       {"lateness", lateness_json(input.lateness)}});
}

Value step_json(const StepStatus& step, const Outline& outline, std::size_t index) {
  const StepOutline& shape = outline.steps.at(index);
  const auto input_json = [&](const StepOutline::Input& input) {
    return object({{"step", outline.steps[input.step].name}, {"stream", input.label}});
  };
  const auto& [early, on_time, late] = step.panes_by_timing;
  return object({{"name", shape.name},
                 {"kind", name_of(shape.kind, {"source", "stateless", "stateful", "sink"})},
                 {"inputs", list(shape.inputs, input_json)},
                 {"details", list(shape.details, std::identity{})},
                 {"in", step.counts.in},
                 {"accepted", step.counts.accepted},
                 {"filtered", step.counts.filtered},
                 {"late", step.counts.late},
                 {"bad", step.counts.bad},
                 {"panes", step.counts.panes},
                 {"retractions", step.counts.retractions},
                 {"panes_by_timing", object({{"early", early}, {"on_time", on_time}, {"late", late}})},
                 {"busy_seconds", step.busy},
                 {"watermark", step.watermark},
                 {"keys", step.keys}});
}

Value drop_json(const DropSample& drop) {
  return object({{"step", drop.step},
                 {"place", drop.place},
                 {"record", drop.bytes},
                 {"record_bytes", drop.size},
                 {"is_whole", drop.size == drop.bytes.size()},
                 {"reason", drop.reason},
                 {"time", drop.time},
                 {"watermark", drop.watermark}});
}

/// Idle splits come last, though they are furthest behind, since they hold nothing back.
Value source_sample(const InputStatus& input) {
  const SplitStatus* const holder = input.holder ? &input.splits[*input.holder] : nullptr;
  const auto rank = [holder](const SplitStatus* split) {
    return std::tuple{split != holder, split->state == SplitStatus::State::idle, split->watermark};
  };
  std::vector<const SplitStatus*> slowest(input.splits.size());
  std::ranges::transform(input.splits, slowest.begin(), [](const SplitStatus& split) { return &split; });
  std::ranges::sort(slowest, {}, rank);
  slowest.resize(std::min(slowest.size(), most_splits_in_a_sample));
  const auto split_sample = [](const SplitStatus* split) {
    return object({{"name", split->name}, {"watermark", split->watermark}});
  };
  return object({{"watermark", input.watermark}, {"splits", list(slowest, split_sample)}});
}

}  // namespace

std::string status_json(const Observation& observation, const Outline& outline,
                        const ServerOptions& options) {
  const LiveStatus& run = observation.run;
  const auto source = [&](const InputStatus& input, std::size_t i) {
    return source_json(input, observation.diagnoses[i]);
  };
  const auto step = [&](const StepStatus& status, std::size_t i) { return step_json(status, outline, i); };
  std::vector<Member> counters;
  counters.reserve(run.counters.size());
  for (const auto& [name, count] : run.counters) counters.push_back({name, Json{count}.value});
  const std::optional<CheckpointStatus>& checkpoint = run.checkpoint;
  return to_string(object(
      {{"title", options.title},
       {"phase", name_of(run.phase, {"standby", "starting", "running", "finishing", "finished", "failed"})},
       {"failure", run.failure},
       {"interrupted", run.summary.interrupted},
       {"time", run.taken_at},
       {"uptime_seconds", run.uptime},
       {"threads", run.threads},
       {"read", run.summary.read},
       {"accepted", run.summary.accepted},
       {"filtered", run.summary.filtered},
       {"late", run.summary.all_late()},
       {"bad", run.summary.all_bad()},
       {"panes", run.summary.panes},
       {"retractions", run.summary.retractions},
       {"held_back_seconds", run.held_back},
       {"memory_bytes", observation.memory_bytes},
       {"state_bytes", observation.state_bytes},
       {"checkpoint",
        checkpoint ? object({{"number", checkpoint->number}, {"age_seconds", checkpoint->age}}) : Value{}},
       {"sources", list(run.inputs, source)},
       {"steps", list(run.steps, step)},
       {"late_samples", list(run.late_samples, drop_json)},
       {"bad_samples", list(run.bad_samples, drop_json)},
       {"late_kept_in", options.late_kept_in},
       {"bad_kept_in", options.bad_kept_in},
       {"counters", Value::object(std::move(counters))}}));
}

std::string sample_json(const LiveStatus& run) {
  const auto step_sample = [](const StepStatus& step) {
    return object({{"in", step.counts.in}, {"busy_seconds", step.busy}});
  };
  return to_string(object({{"time", run.taken_at},
                           {"uptime_seconds", run.uptime},
                           {"read", run.summary.read},
                           {"held_back_seconds", run.held_back},
                           {"sources", list(run.inputs, source_sample)},
                           {"steps", list(run.steps, step_sample)}}));
}

}  // namespace tidemark::watch
