#pragma once

#include <memory>
#include <string>
#include <vector>

#include "beam/element.hpp"
#include "tidemark/io/kafka.hpp"
#include "tidemark/sink.hpp"
#include "tidemark/source.hpp"
#include "tidemark/sources/kafka.hpp"

// Where a Beam pipeline begins and ends.

namespace tidemark::python::beam {

/// An `Impulse` with the DoFns that are fused to it, such as those that read files. `stage.poll()` runs one
/// bundle, and returns `(outputs, watermark, bookmark)`; or the seconds until one is due; or `None` at the
/// end. `stage.resume(bookmark)` goes on after that bundle.
[[nodiscard]] std::unique_ptr<Source<BeamElement>> impulse_source(std::string name, nb::object stage,
                                                                  bool is_endless);

// A message's key and its value each have a first byte, which is 0 if they are null and otherwise 1.

/// A message's time is Kafka's, or else that at which it is read.
[[nodiscard]] std::unique_ptr<Source<BeamElement>> kafka_source(const KafkaConnection& connection,
                                                                const std::vector<std::string>& topics,
                                                                const KafkaReadOptions& options,
                                                                bool has_kafka_times);

[[nodiscard]] std::unique_ptr<Sink<BeamElement>> kafka_sink(const KafkaConnection& connection,
                                                            const std::string& topic);

}  // namespace tidemark::python::beam
