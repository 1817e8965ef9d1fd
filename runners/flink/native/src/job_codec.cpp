#include "job_codec.hpp"

#include <boost/pfr/core.hpp>

#include <algorithm>
#include <filesystem>
#include <tuple>

#include "source_adapters.hpp"
#include "tidemark/jobs/addresses.hpp"
#include "tidemark/jobs/drops.hpp"
#include "tidemark/jobs/parse.hpp"

namespace tidemark::flink {
namespace {

/// Goes up with any change to the members of a job's description.
constexpr std::string_view edition = "tidemark job 3";

// Descriptions are taken apart member by member, so that a new option travels without being listed here.

/// A frame or a function of a program's own, which no job file can give.
template <class T>
concept IsInMemory = requires(T pointer) { pointer.use_count(); };

template <class T>
void put(const T& value, Encoder& out) {
  if constexpr (std::same_as<T, Trigger>) {
    out.put_text(to_string(value));
  } else if constexpr (Encodable<T>) {
    encode(value, out);
  } else if constexpr (requires { value.has_value(); }) {
    encode(value.has_value(), out);
    if (value) put(*value, out);
  } else if constexpr (std::ranges::range<T>) {
    out.put_count(value.size());
    for (const auto& item : value) put(item, out);
  } else if constexpr (!IsInMemory<T>) {
    boost::pfr::for_each_field(value, [&](const auto& member) { put(member, out); });
  }
}

template <class T>
void get(T& value, Decoder& in) {
  if constexpr (std::same_as<T, Trigger>) {
    value = jobs::parse_trigger(in.get_text());
  } else if constexpr (Encodable<T>) {
    value = decode<T>(in);
  } else if constexpr (requires { value.has_value(); }) {
    if (decode<bool>(in)) {
      get(value.emplace(), in);
    } else {
      value.reset();
    }
  } else if constexpr (std::ranges::range<T>) {
    for (std::uint64_t left = in.get_count(); left > 0; --left) get(value.emplace_back(), in);
  } else if constexpr (!IsInMemory<T>) {
    boost::pfr::for_each_field(value, [&](auto& member) { get(member, in); });
  }
}

void anchor_inputs(std::vector<std::string>& inputs) {
  if (std::ranges::any_of(inputs, is_kafka_uri)) return;
  inputs = files_among(inputs);
  for (std::string& path : inputs) path = std::filesystem::absolute(path);
}

void anchor_output(std::string& address) {
  if (jobs::is_file(address) && address != "-") address = std::filesystem::absolute(address);
}

}  // namespace

std::string encode_job(jobs::JobSpec job) {
  for (jobs::SourceSpec& source : job.sources) {
    anchor_inputs(source.inputs);
    source.start.reset();  // It is Flink that finds the start, and keeps the offsets.
    if (source.bad_output && jobs::is_named_place(source.bad_output)) anchor_output(*source.bad_output);
  }
  for (jobs::StepSpec& step : job.steps) {
    for (jobs::LookupSpec& lookup : step.lookups) anchor_inputs(lookup.inputs);
    if (auto& address = step.late_output; address && jobs::is_named_place(address)) anchor_output(*address);
  }
  for (jobs::SinkSpec& sink : job.sinks) anchor_output(sink.output);

  Encoder out;
  out.put_text(edition);
  put(job.sources, out);
  put(job.steps, out);
  put(job.sinks, out);
  put(job.run.max_dropped, out);
  put(job.file ? std::optional{job.file->path} : std::nullopt, out);
  put(job.run.drain || job.run.engine.state, out);  // With state, Flink ends the input only to drain it.
  return std::string(out.bytes());
}

jobs::JobSpec decode_job(std::string_view bytes) {
  if (!bytes.starts_with(edition))
    throw Error("tidemark-flink.jar is of another release than the program; build both together");
  Decoder in{bytes};
  std::ignore = in.get_text();
  jobs::JobSpec job;
  get(job.sources, in);
  get(job.steps, in);
  get(job.sinks, in);
  get(job.run.max_dropped, in);
  if (const auto path = decode<std::optional<std::string>>(in)) job.file = {.path = *path};
  get(job.run.drain, in);
  return job;
}

}  // namespace tidemark::flink
