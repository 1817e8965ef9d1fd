#include <fmt/core.h>

#include "schedule.hpp"
#include "wording.hpp"

namespace tidemark::latency {
namespace {

Value whole(std::uint64_t number) { return Value::integer(static_cast<std::int64_t>(number)); }
Value seconds(Duration duration) { return Value::real(Seconds{duration}.count()); }

/// A sample, with only the digits that its float has.
Value sample(double seconds) {
  return Value::real(std::stod(fmt::format("{}", static_cast<float>(seconds))));
}

Value to_value(const Distribution& samples) {
  if (samples.count() == 0) return {};
  std::vector<Member> members{{"count", whole(samples.count())}};
  for (const auto& [name, share] : percentiles)
    members.push_back({std::string(name), sample(samples.at(share))});
  return Value::object(std::move(members));
}

Value to_value(const SinkResult& sink) {
  std::vector<Member> latencies;
  for (const auto& [timing, samples] : latencies_of(sink)) latencies.push_back({timing, to_value(samples)});
  return Value::object({{"name", Value::text(sink.name)},
                        {"latency", Value::object(std::move(latencies))},
                        {"watermark_wait", to_value(sink.wait)}});
}

Value to_value(const ClickSettings& click_settings) {
  return Value::object({{"late", Value::real(click_settings.late)},
                        {"late_by", Value::text(spell_delay(click_settings.late_by))},
                        {"seed", whole(click_settings.seed)},
                        {"users", whole(click_settings.users)}});
}

Value to_value(const RunResult& run) {
  const Workload& load = run.load;
  std::vector<Value> sinks;
  sinks.reserve(run.sinks.size());
  for (const SinkResult& sink : run.sinks) sinks.push_back(to_value(sink));
  return Value::object({{"rate", Value::real(load.rate)},
                        {"speed", Value::real(load.speed)},
                        {"duration", seconds(load.duration)},
                        {"watermark_delay", load.watermark_delay ? seconds(*load.watermark_delay) : Value{}},
                        {"lateness", load.lateness ? seconds(*load.lateness) : Value{}},
                        {"generated", load.click_settings ? to_value(*load.click_settings) : Value{}},
                        {"records", Value::object({{"on_time", whole(run.records.on_time)},
                                                   {"late", whole(run.records.late)},
                                                   {"dropped", whole(run.records.dropped)}})},
                        {"sustained", Value::boolean(run.sustained)},
                        {"lag", Value::real(run.lag)},
                        {"sinks", Value::list(std::move(sinks))},
                        {"floor", to_value(run.floor.lateness)},
                        {"disturbed", Value::boolean(run.floor.disturbed)}});
}

}  // namespace

std::string to_json(const Results& results) {
  std::vector<Value> runs;
  runs.reserve(results.runs.size());
  for (const RunResult& run : results.runs) runs.push_back(to_value(run));
  const Value highest = results.highest_rate ? Value::real(*results.highest_rate) : Value{};
  return to_string(Value::object({{"runs", Value::list(std::move(runs))}, {"highest_rate", highest}})) + '\n';
}

}  // namespace tidemark::latency
