#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tidemark/detail/column.hpp"
#include "tidemark/detail/signature.hpp"
#include "tidemark/element.hpp"

namespace tidemark::detail {

class Graph;

enum class Domain : std::uint8_t { event_time, clock };

/// Why a stage did not take an element.
enum class Refusal : std::uint8_t { late, filtered, late_in_some_windows };

struct TimerSetting {
  Timestamp due;
  Timestamp output_time;
  bool holds = true;  ///< The timer holds the output watermark at `output_time`.

  friend bool operator==(const TimerSetting&, const TimerSetting&) = default;
};

/// The state and timers of one key in one window, while a stateful step is called for them.
class Cell {
 public:
  virtual ~Cell() = default;

  [[nodiscard]] virtual std::string_view key() const = 0;
  [[nodiscard]] virtual const Stamp& stamp() const = 0;
  [[nodiscard]] virtual Timestamp watermark() const = 0;
  [[nodiscard]] virtual Timestamp clock() const = 0;
  [[nodiscard]] virtual Duration allowed_lateness() const = 0;
  [[nodiscard]] virtual Timestamp expiry() const = 0;

  /// Whether the watermark has passed `time` by more than the allowed lateness: this run's, or that of an
  /// earlier one, which may have had less.
  [[nodiscard]] virtual bool has_expired(Timestamp time) const = 0;

  virtual std::any& state() = 0;
  virtual void set_timer(Domain domain, std::string_view name, const TimerSetting& setting) = 0;
  virtual void cancel_timer(Domain domain, std::string_view name) = 0;

  /// Announces the value that the caller has just appended to `output()`.
  virtual void emitted(Timestamp time) = 0;
  virtual Column& output() = 0;

  /// Counts the current element as not taken.
  virtual void refuse(Refusal why) = 0;

  template <class State>
  State& state_as() {
    std::any& held = state();
    return held.has_value() ? *std::any_cast<State>(&held) : held.emplace<State>();
  }

  template <class Output>
  void emit(Output value, Timestamp time) {
    values_of<Output>(output()).push_back(std::move(value));
    emitted(time);
  }
};

/// The calls that a handler takes in one batch, which are all for elements or all for timers.
struct Calls {
  std::span<Cell* const> cells;    ///< The cell of each call.
  const Column* values = nullptr;  ///< The elements' values, or null for timers.
  std::span<const std::uint32_t> rows;
  std::span<const std::string> timers;
};

/// A stateful step without its types.
class Handler {
 public:
  virtual ~Handler() = default;

  /// Shows the handler the finished graph, before any element. `stage` is the index of its own node.
  virtual void bind_to_graph(const Graph& /*graph*/, std::size_t /*stage*/) {}

  virtual void on_element(Cell& cell, const Column& values, std::size_t row) const = 0;
  virtual void on_timer(Cell& cell, std::string_view name) const = 0;

  /// Whether `on_calls` is to be called in place of `on_element` and `on_timer`.
  [[nodiscard]] virtual bool takes_batches() const { return false; }
  virtual void on_calls(const Calls& /*calls*/) const {}

  /// Whether the step's outputs are its inputs, so that later steps decide what the summary says of them. Its
  /// timers then emit nothing.
  [[nodiscard]] virtual bool passes_elements_on() const { return false; }

  [[nodiscard]] virtual bool handles_expiry() const { return false; }
  virtual void on_expiry(Cell& /*cell*/) const {}

  /// The shape of the handler's state, or nothing if a checkpoint cannot store it.
  [[nodiscard]] virtual std::optional<std::string> state_signature() const = 0;
  virtual void save(const std::any& state, Encoder& encoder) const = 0;
  virtual void load(std::any& state, Decoder& decoder) const = 0;
};

template <class State>
class HandlerWith : public Handler {
 public:
  [[nodiscard]] std::optional<std::string> state_signature() const final {
    return RoundTrips<State> ? std::optional{signature<State>()} : std::nullopt;
  }

  void save(const std::any& state, Encoder& encoder) const final {
    if constexpr (RoundTrips<State>) encode(*std::any_cast<State>(&state), encoder);
  }

  void load(std::any& state, Decoder& decoder) const final {
    if constexpr (RoundTrips<State>) state.emplace<State>(decode<State>(decoder));
  }
};

/// Makes the handler of `deduplicate`. Throws `InvalidPipeline` if `within` is negative.
[[nodiscard]] std::unique_ptr<Handler> make_deduplicator(Duration within);

}  // namespace tidemark::detail
