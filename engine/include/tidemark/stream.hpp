#pragma once

#include <boost/describe/class.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <ostream>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tidemark/combiners.hpp"
#include "tidemark/detail/bundle_step.hpp"
#include "tidemark/detail/log_sink.hpp"
#include "tidemark/detail/steps.hpp"
#include "tidemark/emitter.hpp"
#include "tidemark/view.hpp"

namespace tidemark {

/// What a stream can carry: any type that can be copied, but a bare `bool`.
template <class T>
concept Element = std::copy_constructible<T> && std::is_object_v<T> && !std::same_as<T, bool>;

/// A function, or a member, of a `const T&`.
template <class F, class T>
concept FunctionOf = std::invocable<const F&, const T&>;

template <class F, class... Argument>
using ValueOf = std::remove_cvref_t<std::invoke_result_t<const F&, const Argument&...>>;

/// An element that a step dropped, because all its windows had expired.
template <class T>
struct Late {
  T value;
  Timestamp time;
  Timestamp watermark;  ///< The watermark that it met.
  /// The place of the record that the element came from, or empty if it is itself a result.
  Place place;

  friend bool operator==(const Late&, const Late&) = default;
  BOOST_DESCRIBE_CLASS(Late, (), (value, time, watermark, place), (), ())
};

/// Sessions whose gap comes from each element.
template <class GapOf>
struct ElementSessions {
  GapOf gap_of;
};

/// A key's bursts of elements, where each element keeps its burst open for `gap_of(element)`.
template <class GapOf>
  requires(!std::convertible_to<GapOf, Duration>)
[[nodiscard]] ElementSessions<GapOf> sessions(GapOf gap_of) {
  return {std::move(gap_of)};
}

template <Encodable Key, Element T>
class KeyedStream;

template <Element T, Element In>
class StageOutput;

/// A handle to elements that will flow when the pipeline runs. It is cheap to copy, valid while its pipeline
/// lives, and can feed any number of steps. Members add a step, or throw `InvalidPipeline`.
///
/// Functions given to steps are called as `const` on several threads at once, in no set order, unless a
/// member says otherwise. An exception from one ends the run, as a `StepFailed`. A retraction passes through
/// them as its original did, so they must give the same answer twice.
template <Element T>
class Stream {
 public:
  using value_type = T;

  explicit Stream(detail::Port port) : port_(port) {}

  template <FunctionOf<T> F>
    requires Element<ValueOf<F, T>>
  [[nodiscard]] Stream<ValueOf<F, T>> map(F function) const {
    return transform<ValueOf<F, T>>(
        "map", [function = std::move(function)](const T& value, detail::BatchCursor& cursor) {
          cursor.emit(0, std::invoke(function, value));
        });
  }

  /// `function` returns a range, such as a vector. Its items stay in one bundle.
  template <FunctionOf<T> F,
            Element U = std::remove_cvref_t<decltype(*std::declval<ValueOf<F, T>&>().begin())>>
  [[nodiscard]] Stream<U> flat_map(F function) const {
    return transform<U>("flat_map",
                        [function = std::move(function)](const T& value, detail::BatchCursor& cursor) {
                          for (const U& item : std::invoke(function, value)) cursor.emit(0, item);
                        });
  }

  template <std::predicate<const T&> F>
  [[nodiscard]] Stream filter(F keep) const {
    return transform<T>("filter", [keep = std::move(keep)](const T& value, detail::BatchCursor& cursor) {
      if (std::invoke(keep, value)) cursor.forward(0);
    });
  }

  /// Calls `function(value, emitter)` for each element in each of its windows. Returns a stream for each of
  /// the `Output` types: the stream itself if there is one, else a tuple.
  template <Element... Output, std::invocable<const T&, Emitter<Output...>&> F>
  [[nodiscard]] auto process(F function) const {
    const auto run = [function = std::move(function)](const T& value, detail::BatchCursor& cursor) {
      Emitter<Output...> emitter{cursor};
      function(value, emitter);
    };
    return streams_from<Output...>(add_transform<Output...>("process", detail::Sees::windows, run));
  }

  /// As `process`, for a function whose calls are costly: `function(bundle)` takes many elements at once. Its
  /// calls come in order, one at a time, and it need not be `const`. If it has `start()` or `finish(bundle)`,
  /// they are called before and after each bundle. For side inputs, put `with_view` before it.
  template <Element... Output, std::invocable<Bundle<T, Output...>&> F>
    requires(sizeof...(Output) > 0)
  [[nodiscard]] auto process_bundles(F function, const Bundling& bundling = {}, const Skew& skew = {}) const {
    return streams_from<Output...>(detail::add_bundles(
        port_, "process_bundles",
        detail::bundle_step<T, Output...>(detail::BundleUse::user, std::move(function), bundling, skew)));
  }

  /// Gives each element the event time `time_of(element)`. It stays in its windows until `window` comes
  /// again. The step fails if that is before the element's time by more than the `skew`. An element of a
  /// source without event times can take any.
  template <FunctionOf<T> F>
    requires std::convertible_to<ValueOf<F, T>, Timestamp>
  [[nodiscard]] Stream with_time(F time_of, const Skew& skew = {}) const {
    auto times_of = [time_of = std::move(time_of)](detail::BatchCursor& cursor,
                                                   detail::Array<Timestamp>& times) {
      cursor.for_each<T>([&](const T& value) { times.push_back(std::invoke(time_of, value)); });
    };
    return Stream{detail::add_times(port_, std::move(times_of), skew)};
  }

  /// Puts each element in the windows of its event time. Nothing is grouped until `combine` or `group`.
  [[nodiscard]] Stream window(Windows windows, const Firing& firing = {}) const {
    return Stream{detail::add_windowing(port_, std::move(windows), firing)};
  }

  template <FunctionOf<T> GapOf>
  [[nodiscard]] Stream window(ElementSessions<GapOf> windows, const Firing& firing = {}) const {
    auto assign = [gap_of = std::move(windows.gap_of)](detail::BatchCursor& cursor) {
      cursor.for_each<T>([&](const T& value) {
        cursor.forward_in(0, detail::session_of(cursor.stamp().time, std::invoke(gap_of, value)));
      });
    };
    return Stream{detail::add_element_sessions(port_, std::move(assign), firing)};
  }

  /// Changes when and how the windows fire, and keeps the windows.
  [[nodiscard]] Stream with_firing(const Firing& firing) const { return window(nullptr, firing); }

  /// Lets a step that keeps state take accumulating panes, of which a later one repeats the earlier. Only for
  /// a step that copes with that, such as the `max` of a count: a `sum` would count them twice.
  [[nodiscard]] Stream allow_repeats() const { return Stream{detail::allowing_repeats(port_)}; }

  /// The key is anything with a `Codec`. A view, such as a `std::string_view`, saves a copy.
  template <FunctionOf<T> F>
    requires Encodable<ValueOf<F, T>>
  [[nodiscard]] KeyedStream<ValueOf<F, T>, T> key_by(F key_of) const {
    return {*this, detail::key_functions<T>([key_of = std::move(key_of)](const T& value, Encoder& encoder) {
              encode(std::invoke(key_of, value), encoder);
            })};
  }

  /// One result for each pane of each window, over all keys. Several combiners give a tuple.
  template <CombinerFor<T>... C>
    requires(sizeof...(C) > 0)
  [[nodiscard]] auto combine(C... combiners) const {
    return key_by([](const T&) { return detail::NoKey{}; }).combine(std::move(combiners)...);
  }

  /// Each pane's elements, over all keys, as a `std::vector`.
  [[nodiscard]] auto group() const {
    return key_by([](const T&) { return detail::NoKey{}; }).group();
  }

  /// A side input whose value in a window is its latest element there, or `fallback` if the window closes
  /// without one. Meant for the result of a `combine` over all keys.
  [[nodiscard]] View<T> as_view(T fallback = {}) const {
    const auto share = [](const T& value) -> std::shared_ptr<const void> {
      return std::make_shared<T>(value);
    };
    return {map(share).port(), std::make_shared<const T>(std::move(fallback))};
  }

  /// A side input of all the elements in a window's latest pane.
  [[nodiscard]] auto as_list_view() const { return group().as_view(); }

  /// For `Keyed` elements: a side input that maps each key to its latest value.
  [[nodiscard]] auto as_map_view() const
    requires requires(const T& keyed) { keyed.key < keyed.key; }
  {
    return allow_repeats().group().map(detail::latest_by_key<T>).as_view();
  }

  /// Pairs each element with the view of its window, as of the element's step. An element waits until that
  /// view has its first pane or can get none.
  template <class V>
  [[nodiscard]] StageOutput<Viewed<T, V>, T> with_view(const View<V>& view) const {
    return StageOutput<Viewed<T, V>, T>{view.template attach_to<T>(port_)};
  }

  /// As `with_view`, then `function(value, view)`.
  template <class V, std::invocable<const T&, const V&> F>
  [[nodiscard]] auto map(const View<V>& view, F function) const {
    return with_view(view).map([function = std::move(function)](const Viewed<T, V>& both) {
      return function(both.value, *both.view);
    });
  }

  /// Returns `composite(*this)`, so that a reusable chain of steps reads as one.
  template <std::invocable<const Stream&> F>
  auto apply(const F& composite) const {
    return composite(*this);
  }

  /// Names the step that made this stream, for errors and the summary. Names in a pipeline differ.
  Stream named(std::string name) const {
    detail::name_step(port_, std::move(name));
    return *this;
  }

  /// Checkpoints know a sink by its `name`, and one that has none by its order.
  template <std::derived_from<Sink<T>> S>
  void write(std::unique_ptr<S> sink, const std::string& name = {}) const {
    add_sink(detail::SinkRole::output, std::move(sink), name);
  }

  template <SinkFactory<T> F>
  void write(const F& factory, const std::string& name = {}) const {
    add_sink(detail::SinkRole::output, factory.template make<T>(), name);
  }

  /// Calls `function(value)` or `function(value, stamp)` in stream order, one call at a time.
  template <class F>
    requires std::invocable<F&, const T&> || std::invocable<F&, const T&, const Stamp&>
  void for_each(F function, const std::string& name = {}) const {
    write(detail::visiting_sink<T>(
              [function = std::move(function)](const Elements<T>& elements, std::size_t i) mutable {
                if constexpr (std::invocable<F&, const T&, const Stamp&>) {
                  function(elements.value(i), elements.stamp(i));
                } else {
                  function(elements.value(i));
                }
              }),
          name);
  }

  /// Prints a line for each element, with its time, window and pane, and returns this stream. `out` must
  /// outlive the run. Logs that share it never mix within a line.
  Stream log(std::ostream& out, std::string label = {}) const {
    add_sink(detail::SinkRole::log, std::make_unique<detail::LogSink<T>>(out, std::move(label)));
    return *this;
  }

  /// Only the library itself calls this. Like all that takes or gives a `detail` type, it may change.
  [[nodiscard]] detail::Port port() const { return port_; }

 private:
  template <class... Output>
  static auto streams_from(detail::Port first) {
    if constexpr (sizeof...(Output) == 1) {
      return Stream<Output...>{first};
    } else {
      std::size_t next = first.stream;
      return std::tuple{Stream<Output>{{first.graph, next++}}...};
    }
  }

  template <class... Output, class Run>
  detail::Port add_transform(const char* kind, detail::Sees sees, Run run) const {
    return detail::add_transform(port_, kind, sees,
                                 std::array{detail::ColumnMaker{detail::make_column<Output>}...},
                                 [run = std::move(run)](detail::BatchCursor& cursor) {
                                   cursor.for_each<T>([&](const T& value) { run(value, cursor); });
                                 });
  }

  template <class Output, class Run>
  Stream<Output> transform(const char* kind, Run run) const {
    return Stream<Output>{add_transform<Output>(kind, detail::Sees::values, std::move(run))};
  }

  void add_sink(detail::SinkRole role, std::unique_ptr<Sink<T>> sink, const std::string& name = {}) const {
    detail::add_sink(port_, role, std::make_unique<detail::WriterOf<T>>(std::move(sink)), name);
  }

  detail::Port port_;
};

/// The results of a step that keeps state, and so may find an element of type `In` too late.
template <Element T, Element In>
class StageOutput : public Stream<T> {
 public:
  using Stream<T>::Stream;

  StageOutput named(std::string name) const { return StageOutput{Stream<T>::named(std::move(name)).port()}; }

  /// Says what a part of the step means, such as its `key` or its `aggregate`. A run that has another
  /// definition for any part is refused the step's checkpoint. Otherwise functions are compared only by the
  /// shape of what they give.
  StageOutput defined_by(const std::string& part, std::string definition) const {
    detail::define_step(this->port(), part, std::move(definition));
    return *this;
  }

  /// What the step dropped, in the global window.
  [[nodiscard]] Stream<Late<In>> late() const {
    const auto wrap = [](const detail::Column& values, std::size_t row, Timestamp time, Timestamp watermark,
                         Place place, detail::Column& out) {
      detail::values_of<Late<In>>(out).push_back(
          {detail::copy_of<In>(values, row), time, watermark, std::move(place)});
    };
    return Stream<Late<In>>{detail::late_elements_of(this->port(), wrap, detail::make_column<Late<In>>)};
  }
};

/// The elements of all the streams, which must agree on windows and trigger. Its watermark is their lowest.
template <Element T>
[[nodiscard]] Stream<T> flatten(const std::vector<Stream<T>>& streams) {
  std::vector<detail::Port> ports;
  ports.reserve(streams.size());
  for (const Stream<T>& stream : streams) ports.push_back(stream.port());
  return Stream<T>{detail::add_flatten(ports)};
}

template <Element T, std::convertible_to<Stream<T>>... Rest>
[[nodiscard]] Stream<T> flatten(const Stream<T>& first, const Rest&... rest) {
  return flatten(std::vector<Stream<T>>{first, rest...});
}

}  // namespace tidemark
