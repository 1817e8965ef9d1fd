#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "tidemark/io/value.hpp"
#include "tidemark/jobs/output.hpp"
#include "tidemark/sink.hpp"

namespace tidemark::flink {

inline constexpr std::string_view null_device = "/dev/null";

/// Stands in for a job's sink. It formats rows, and leaves the writing to Flink's connectors.
class SinkAdapter : public Sink<Row> {
 public:
  explicit SinkAdapter(std::string address) : address_(std::move(address)) {}

  [[nodiscard]] const std::string& address() const { return address_; }

  // For lines: what each file begins with, and what its name ends in.
  [[nodiscard]] virtual std::string header() const { return {}; }
  [[nodiscard]] virtual std::string suffix() const { return {}; }

  /// `deliver` is given whole lines, or messages as `KafkaOutput.java` reads them. Without it they are
  /// dropped.
  void connect(std::function<void(std::string_view)> deliver) { deliver_ = std::move(deliver); }

  void write(const Elements<Row>& /*rows*/, std::string_view encoded) final {
    if (deliver_) deliver_(encoded);
  }

 private:
  std::string address_;
  std::function<void(std::string_view)> deliver_;
};

/// Makes the adapter for a path or a topic. Throws `InvalidPipeline` if the layout does not suit it.
[[nodiscard]] std::unique_ptr<SinkAdapter> make_sink_adapter(const std::string& address,
                                                             const jobs::OutputLayout& layout);

}  // namespace tidemark::flink
