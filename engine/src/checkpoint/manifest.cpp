#include "checkpoint/manifest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <initializer_list>

#include "tidemark/state_report.hpp"

namespace tidemark {
namespace detail {
namespace {

// These are the counts in the order that they are stored. More can be added at the end.
constexpr std::array run_counts{
    &RunSummary::read, &RunSummary::accepted, &RunSummary::filtered,    &RunSummary::late,
    &RunSummary::bad,  &RunSummary::panes,    &RunSummary::retractions, &RunSummary::late_in_branches};
constexpr std::array step_counts{&StepSummary::in,       &StepSummary::accepted,
                                 &StepSummary::filtered, &StepSummary::late,
                                 &StepSummary::bad,      &StepSummary::late_in_some_windows,
                                 &StepSummary::panes,    &StepSummary::retractions};

std::vector<std::uint64_t> listed(const auto& summary, const auto& members) {
  std::vector<std::uint64_t> counts;
  counts.reserve(members.size());
  for (const auto member : members) counts.push_back(summary.*member);
  return counts;
}

void fill(auto& summary, const auto& members, const std::vector<std::uint64_t>& counts) {
  for (std::size_t i = 0; i < std::min(members.size(), counts.size()); ++i) summary.*members[i] = counts[i];
}

[[noreturn]] void throw_lacking(const Store& store, const std::string& step) {
  throw Error(fmt::format("{} is damaged (it lacks step '{}'); restore it from a copy", store.name(), step));
}

void require_storable(const Store& store, std::initializer_list<Timestamp> times) {
  if (std::ranges::all_of(times, is_storable)) return;
  throw Error(
      fmt::format("{} is damaged (a time in it is out of range); restore it from a copy", store.name()));
}

SourceReport report_of(const std::string& name, const SavedSource& source) {
  SourceReport report{name, source.watermark, source.finished};
  for (const auto& [split_name, split] : source.splits)
    report.splits.push_back({split_name, {split.offset, split.count}, split.watermark, split.ended});
  return report;
}

}  // namespace

std::string record_key(const std::string& step) { return 'r' + step; }
std::string segments_prefix(const std::string& step) { return 's' + to_bytes(step); }

template <>
std::string to_bytes(const SavedSource& value) {
  Encoder out;
  encode(value, out);
  for (const auto& [name, split] : value.splits) encode(split.clocks, out);
  return std::string{out.bytes()};
}

template <>
SavedSource from_bytes(std::string_view bytes) {
  Decoder in{bytes};
  auto source = decode<SavedSource>(in);
  if (in.at_end()) return source;
  for (auto& [name, split] : source.splits) split.clocks = decode<ClockHistory>(in);
  return source;
}

template <>
std::string to_bytes(const Manifest& value) {
  Encoder out;
  encode(value, out);
  for (const auto& [name, step] : value.steps) out.put_blob(step.revisions);
  return std::string{out.bytes()};
}

template <>
Manifest from_bytes(std::string_view bytes) {
  Decoder in{bytes};
  auto manifest = decode<Manifest>(in);
  if (in.at_end()) return manifest;
  for (auto& [name, step] : manifest.steps) step.revisions = in.get_blob();
  return manifest;
}

std::optional<Manifest> read_manifest(const Store& store) {
  const std::optional<std::string> bytes = store.get(manifest_key);
  if (!bytes) return std::nullopt;
  auto manifest = from_bytes<Manifest>(*bytes);
  require_storable(store, {manifest.taken_at, manifest.clock});
  if (manifest.leap) require_storable(store, {manifest.leap->from, manifest.leap->to});
  for (const std::string& step : manifest.order) {
    if (!manifest.steps.contains(step)) throw_lacking(store, step);
  }
  return manifest;
}

History read_history(const Store& store) {
  const std::optional<std::string> bytes = store.get(history_key);
  History history = bytes ? from_bytes<History>(*bytes) : History{};
  for (const auto& [name, stage] : history.stages) {
    require_storable(store, {stage.watermark, stage.expired_before, stage.closed_before, stage.closed_from,
                             stage.given_before, stage.forgotten_before});
  }
  return history;
}

std::string read_record(const Store& store, const std::string& step) {
  if (std::optional<std::string> record = store.get(record_key(step))) return std::move(*record);
  throw_lacking(store, step);
}

SavedSource read_source(const Store& store, const std::string& step) {
  auto source = from_bytes<SavedSource>(read_record(store, step));
  require_storable(store, {source.watermark});
  for (const auto& [name, split] : source.splits) require_storable(store, {split.watermark});
  return source;
}

void store_summary(const RunSummary& summary, Manifest& manifest) {
  manifest.counts = listed(summary, run_counts);
  manifest.order.clear();
  for (const StepSummary& step : summary.steps) {
    manifest.order.push_back(step.name);
    manifest.steps.at(step.name).counts = listed(step, step_counts);
  }
  if (const std::optional<WatermarkLeap>& leap = summary.largest_leap)
    manifest.leap = {leap->place.split, leap->place.unit, leap->place.number, leap->from, leap->to};
}

RunSummary summary_in(const Manifest& manifest) {
  RunSummary summary;
  fill(summary, run_counts, manifest.counts);
  for (const std::string& name : manifest.order) {
    if (const auto step = manifest.steps.find(name); step != manifest.steps.end())
      fill(summary.steps.emplace_back(name), step_counts, step->second.counts);
  }
  if (const std::optional<SavedLeap>& leap = manifest.leap)
    summary.largest_leap = {{leap->split, leap->unit, leap->number}, leap->from, leap->to};
  return summary;
}

}  // namespace detail

StateReport inspect_state(const StateOptions& state) {
  using namespace detail;
  const std::shared_ptr<const Store> store =
      state.store ? state.store : open_state_directory(state.directory, StoreAccess::read);
  const std::optional<Manifest> manifest = read_manifest(*store);
  if (!manifest || manifest->number == 0) throw Error(store->name() + " has no checkpoint yet");

  StateReport report{manifest->job_id, manifest->number,   manifest->taken_at,
                     manifest->clock,  manifest->finished, summary_in(*manifest)};
  for (const std::string& name : manifest->order) {
    const SavedStep& step = manifest->steps.at(name);
    if (step.role == Role::stage) report.steps.push_back({name, step.definition, step.keys, step.bytes});
    if (step.role == Role::source) report.sources.push_back(report_of(name, read_source(*store, name)));
  }
  return report;
}

}  // namespace tidemark
