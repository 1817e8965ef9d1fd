#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tidemark/codec.hpp"
#include "tidemark/detail/cell.hpp"

namespace tidemark {

/// The event time of what a timer's callback emits.
struct TimerOutput {
  /// By default this is an event-time timer's own time, and for a clock timer the time of the call that set
  /// it.
  std::optional<Timestamp> time;

  /// Whether the pending timer holds the step's output watermark there, so that its output is never late.
  bool holds_watermark = true;
};

/// The part of `StatefulContext` that does not depend on its types.
class TimerContext {
 public:
  explicit TimerContext(detail::Cell& cell) : cell_(cell) {}

  /// The element's event time, or in a timer's callback its output time.
  [[nodiscard]] Timestamp time() const { return cell_.stamp().time; }
  [[nodiscard]] const Window& window() const { return cell_.stamp().window; }
  [[nodiscard]] const Pane& pane() const { return cell_.stamp().pane; }
  [[nodiscard]] Timestamp watermark() const { return cell_.watermark(); }
  [[nodiscard]] Timestamp clock() const { return cell_.clock(); }

  /// Sets a timer that fires once the watermark is past `due`, replacing any of that name. Throws `Error` if
  /// it would fire or emit after the window expires, or is asked to emit before `time()`.
  void set_timer(std::string_view name, Timestamp due, const TimerOutput& output = {});
  void cancel_timer(std::string_view name) { cell_.cancel_timer(detail::Domain::event_time, name); }

  /// Sets a timer on the processing clock. A clock timer still pending when its window expires does not fire.
  void set_clock_timer(std::string_view name, Timestamp due, const TimerOutput& output = {});
  void cancel_clock_timer(std::string_view name) { cell_.cancel_timer(detail::Domain::clock, name); }

  /// Drops the state. A key with no state and no timers takes no memory.
  void clear() { cell_.state().reset(); }

 protected:
  [[nodiscard]] detail::Cell& cell() const { return cell_; }
  void check_output_time(Timestamp output_time) const;

 private:
  void set(detail::Domain domain, std::string_view name, const detail::TimerSetting& setting);

  detail::Cell& cell_;
};

/// What a stateful step can see and do for one key in one window. Valid for the call that receives it.
template <class Key, class State, class Output>
class StatefulContext : public TimerContext {
 public:
  using TimerContext::TimerContext;

  [[nodiscard]] Decoded<Key> key() const {
    Decoder decoder{cell().key()};
    return decode<Key>(decoder);
  }

  /// The state is value-initialised on first use, and kept until `clear()` or the window's expiry.
  [[nodiscard]] State& state() { return cell().template state_as<State>(); }

  void emit(Output value) { cell().emit(std::move(value), time()); }

  /// Throws `Error` if `event_time` is before `time()`, since the output could then be late.
  void emit(Output value, Timestamp event_time) {
    check_output_time(event_time);
    cell().emit(std::move(value), event_time);
  }
};

/// An element or a timer for `stateful_batches`, with the context of its key and window. Calls that share
/// those share their state and timers.
template <class Key, class T, class State, class Output>
class StatefulCall : public StatefulContext<Key, State, Output> {
 public:
  /// Only the engine makes a call.
  StatefulCall(detail::Cell& own, const T* element, std::string_view timer)
      : StatefulContext<Key, State, Output>(own), element_(element), timer_(timer) {}

  /// The element, or null for a timer.
  [[nodiscard]] const T* element() const { return element_; }

  /// The name of the timer that fires.
  [[nodiscard]] std::string_view timer() const { return timer_; }

 private:
  const T* element_;
  std::string_view timer_;
};

namespace detail {

struct NoCallback {
  void operator()(auto&&... /*arguments*/) const {}
};

template <class T, class State, class Context, class OnElement, class OnTimer, class OnExpiry>
class CallbackHandler final : public HandlerWith<State> {
 public:
  CallbackHandler(OnElement element, OnTimer timer, OnExpiry expiry)
      : on_element_(std::move(element)), on_timer_(std::move(timer)), on_expiry_(std::move(expiry)) {}

  void on_element(Cell& cell, const Column& values, std::size_t row) const override {
    Context context{cell};
    values_of<T>(values).with(row, [&](const T& value) { on_element_(value, context); });
  }

  void on_timer(Cell& cell, std::string_view name) const override {
    Context context{cell};
    on_timer_(name, context);
  }

  [[nodiscard]] bool handles_expiry() const override { return !std::is_same_v<OnExpiry, NoCallback>; }

  void on_expiry(Cell& cell) const override {
    Context context{cell};
    on_expiry_(context);
  }

 private:
  OnElement on_element_;
  OnTimer on_timer_;
  OnExpiry on_expiry_;
};

template <class Key, class T, class State, class Output, class F>
class BatchHandler final : public HandlerWith<State> {
  using Call = StatefulCall<Key, T, State, Output>;

 public:
  explicit BatchHandler(F function) : function_(std::move(function)) {}

  void on_element(Cell& /*cell*/, const Column& /*values*/, std::size_t /*row*/) const override {}
  void on_timer(Cell& /*cell*/, std::string_view /*name*/) const override {}
  [[nodiscard]] bool takes_batches() const override { return true; }

  void on_calls(const Calls& calls) const override {
    std::vector<Call> typed;
    typed.reserve(calls.cells.size());
    if (calls.values == nullptr) {
      for (std::size_t i = 0; i < calls.cells.size(); ++i)
        typed.emplace_back(*calls.cells[i], nullptr, calls.timers[i]);
      function_(std::span{typed});
      return;
    }
    const typename ColumnOf<T>::Reader values{values_of<T>(*calls.values),
                                              {calls.rows.size(), calls.rows.data()}};
    for (std::size_t i = 0; i < calls.cells.size(); ++i) typed.emplace_back(*calls.cells[i], &values[i], "");
    function_(std::span{typed});
  }

 private:
  F function_;
};

}  // namespace detail
}  // namespace tidemark
