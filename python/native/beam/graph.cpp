#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "beam/ends.hpp"
#include "beam/harness.hpp"
#include "beam/steps.hpp"
#include "beam/windowing.hpp"
#include "bindings.hpp"
#include "run.hpp"
#include "tidemark/testing/script.hpp"

// The engine's pipeline, as `tidemark.beam` builds it. Its streams are valid until it is prepared.

namespace tidemark::python {
namespace beam {
namespace {

struct Graph {
  std::unique_ptr<Pipeline> pipeline = std::make_unique<Pipeline>();
};

using Milliseconds = std::int64_t;

BeamStream read_impulse(Graph& graph, const std::string& name, nb::object stage, bool is_endless) {
  const auto options = ReadOptions<BeamElement>{}.max_future(std::nullopt).idle_timeout(std::nullopt);
  return graph.pipeline->read(impulse_source(name, std::move(stage), is_endless), options).named(name);
}

/// An event is `("watermark", time)`, `("clock", time)` or `("elements", [(value, time), ...])`.
BeamStream read_script(Graph& graph, const std::string& name, const nb::list& events) {
  testing::Script<BeamElement> script;
  for (const nb::handle event : events) {
    const auto kind = nb::cast<std::string>(event[0]);
    if (kind == "watermark") {
      script.advance_watermark(time_from(event[1]));
    } else if (kind == "clock") {
      script.advance_clock(time_from(event[1]));
    } else {
      std::vector<testing::Timed<BeamElement>> elements;
      for (const nb::handle element : nb::cast<nb::list>(event[1]))
        elements.push_back({{.value = bytes_from(element[0])}, time_from(element[1])});
      script.add_bundle(std::move(elements));
    }
  }
  return graph.pipeline->read(script.source()).named(name);
}

struct KafkaRead {
  KafkaConnection connection;
  std::vector<std::string> topics;
  KafkaReadOptions options;
};

/// Of an object with the attributes of `tidemark.beam._kafka.Reading`.
KafkaRead kafka_read_from(nb::handle reading) {
  KafkaRead read{
      {nb::cast<std::string>(reading.attr("brokers")), nb::cast<KafkaProperties>(reading.attr("properties"))},
      nb::cast<std::vector<std::string>>(reading.attr("topics")),
      {.group = nb::cast<std::string>(reading.attr("group")), .headers = false}};
  const nb::object start = reading.attr("start");
  read.options.start = nb::isinstance<KafkaOffset>(start) ? KafkaPosition{nb::cast<KafkaOffset>(start)}
                                                          : KafkaPosition{time_from(start)};
  return read;
}

BeamStream read_kafka(Graph& graph, const std::string& name, nb::handle reading, Milliseconds delay) {
  const auto [connection, topics, options] = kafka_read_from(reading);
  const bool has_kafka_times = nb::cast<bool>(reading.attr("has_kafka_times"));
  // As in Beam, the watermark of a topic that is quiet goes on with the clock.
  auto timing = ReadOptions<BeamElement>{}.watermark_delay(Duration{delay}).idle_advance();
  if (!has_kafka_times) timing.idle_timeout(std::chrono::seconds{1});
  return graph.pipeline->read(kafka_source(connection, topics, options, has_kafka_times), timing).named(name);
}

void write_kafka(const BeamStream& input, const std::string& name, std::string brokers,
                 KafkaProperties properties, const std::string& topic) {
  input.write(kafka_sink({std::move(brokers), std::move(properties)}, topic), name);
}

/// Python's pipelines all ask for an empty closing pane, which none of its runners gives.
BeamStream with_firing(const BeamStream& input, const nb::tuple& trigger, Milliseconds lateness, Mode mode,
                       PaneTime timestamp, EmptyPane empty_on_time) {
  return input.with_firing(
      {trigger_from(trigger), Duration{lateness}, mode, timestamp, empty_on_time, EmptyPane::skip});
}

BeamStream outlet_of(const BeamStream& outputs, std::size_t outlet) {
  return outputs.filter([outlet](const BeamElement& element) { return element.outlet == outlet; });
}

/// For a stage that is run only for what its DoFns do.
class Drain final : public Sink<BeamElement> {
 public:
  [[nodiscard]] bool writes_promptly() const override { return true; }
  void write(const Elements<BeamElement>& /*elements*/, std::string_view /*encoded*/) override {}
};

void bind_values(nb::module_& module) {
  nb::class_<EncodedValues>(module, "EncodedValues").def("encoded", [](const EncodedValues& values) {
    return bytes_to_python(values.bytes);
  });
  nb::class_<Bundling>(module, "Bundling").def(nb::init<std::size_t, bool>());
  nb::enum_<Arithmetic>(module, "Arithmetic")
      .value("sum", Arithmetic::sum)
      .value("count", Arithmetic::count)
      .value("mean", Arithmetic::mean)
      .value("min", Arithmetic::min)
      .value("max", Arithmetic::max);
  nb::enum_<Mode>(module, "Mode")
      .value("discarding", Mode::discarding)
      .value("accumulating", Mode::accumulating);
  nb::enum_<PaneTime>(module, "PaneTime")
      .value("end", PaneTime::end)
      .value("earliest", PaneTime::earliest)
      .value("latest", PaneTime::latest);
  nb::enum_<EmptyPane>(module, "EmptyPane").value("emit", EmptyPane::emit).value("skip", EmptyPane::skip);
  nb::enum_<KafkaOffset>(module, "KafkaOffset")
      .value("earliest", KafkaOffset::earliest)
      .value("latest", KafkaOffset::latest)
      .value("committed", KafkaOffset::committed);
}

void bind_streams(nb::module_& module) {
  nb::class_<BeamStream>(module, "Stream")
      .def("process", process)
      .def("process_with_state", process_with_state)
      .def("with_side_input", with_side_input)
      .def("outlet", outlet_of)
      .def("window", [](const BeamStream& input,
                        const nb::tuple& windows) { return input.window(windows_from(windows)); })
      .def("reopen_sessions", [](const BeamStream& input, Milliseconds gap,
                                 bool is_batch) { return reopen_sessions(input, Duration{gap}, is_batch); })
      .def("with_firing", with_firing)
      .def("group_by_key", group_by_key)
      .def("combine_per_key", combine_per_key, nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("write_kafka", write_kafka)
      .def("drain", [](const BeamStream& input, const std::string& name) {
        input.write(std::make_unique<Drain>(), name);
      });
  module.def("flatten", [](const std::vector<BeamStream>& streams) { return flatten(streams); });
}

}  // namespace
}  // namespace beam

void bind_beam(nb::module_& native) {
  nb::module_ module = native.def_submodule("beam");
  beam::bind_values(module);
  beam::bind_harness(module);
  beam::bind_streams(module);
  nb::class_<beam::Graph>(module, "Graph")
      .def(nb::init<>())
      .def("read_impulse", beam::read_impulse)
      .def("read_script", beam::read_script)
      .def("read_kafka", beam::read_kafka)
      .def("prepare", [](beam::Graph& graph, const jobs::JobSpec& job, bool is_live) {
        return std::make_shared<Run>(job, std::exchange(graph.pipeline, std::make_unique<Pipeline>()),
                                     is_live);
      });
}

}  // namespace tidemark::python
