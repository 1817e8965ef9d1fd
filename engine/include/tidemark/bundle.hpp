#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

#include "tidemark/detail/batch.hpp"
#include "tidemark/sink.hpp"

namespace tidemark::detail {

/// A `Bundle` without its types.
class BundleResults {
 public:
  virtual ~BundleResults() = default;

  [[nodiscard]] virtual const Batch& input() const = 0;

  /// Throws `Error` if there is no such element.
  [[nodiscard]] virtual Stamp stamp_of(std::size_t element) const = 0;

  /// Both check a result's stamp, and return the column to which the caller appends its value.
  virtual Column& add(std::size_t output, std::size_t element, const Stamp& stamp) = 0;
  virtual Column& add_at_finish(std::size_t output, const Stamp& stamp) = 0;
};

}  // namespace tidemark::detail

namespace tidemark {

/// How far a step may move an element back in event time: Beam's allowed timestamp skew. It may always move
/// one forward.
struct Skew {
  Duration allowed{};  ///< `max_duration` is no limit.

  /// Whether the step's output watermark stays that far behind its input's, so that it makes nothing late.
  bool holds_watermark = true;
};

/// Which elements a step takes together.
///
/// A bundle ends once it has `size` elements, and at the end of input. What came together, such as the items
/// of one `flat_map` call, is never parted, so it may have more. The step holds its watermark while a bundle
/// is open, and checkpoints keep that bundle, so neither threads, batch size nor restarts move its ends.
///
/// Live input and its recordings never wait: there a bundle also ends whenever the step has no more at hand.
struct Bundling {
  std::size_t size = 1000;

  /// If false, a bundle also ends with each phase of a step of the input. Later steps then see a `Script`
  /// just as it is written.
  bool spans_steps = true;
};

/// The elements that a `process_bundles` function takes together, and where it sends results. Valid for that
/// bundle. Results leave in the order of their elements, whatever the order of the calls.
template <class T, class... Output>
class Bundle : private Elements<T> {
  template <std::size_t Index>
  using Result = std::tuple_element_t<Index, std::tuple<Output...>>;

 public:
  /// Only the engine makes a bundle.
  explicit Bundle(detail::BundleResults& results) : Elements<T>(results.input()), results_(results) {}

  using Elements<T>::size;
  using Elements<T>::value;
  using Elements<T>::stamp;

  /// Sends a result of an element to the output numbered `Index`, with that element's time, window and pane.
  template <std::size_t Index = 0>
  void emit(std::size_t element, Result<Index> result) {
    emit<Index>(element, std::move(result), results_.stamp_of(element));
  }

  /// Sends a result at another event time. Throws `Error` if that time is before the element's by more than
  /// the `Skew`.
  template <std::size_t Index = 0>
  void emit(std::size_t element, Result<Index> result, Timestamp time) {
    Stamp moved = results_.stamp_of(element);
    moved.time = time;
    emit<Index>(element, std::move(result), moved);
  }

  /// Sends a result with a stamp of its own: another time, pane, or window of the stream. The result is a
  /// retraction if the element is one.
  template <std::size_t Index = 0>
  void emit(std::size_t element, Result<Index> result, const Stamp& own) {
    detail::values_of<Result<Index>>(results_.add(Index, element, own)).push_back(std::move(result));
  }

  /// Sends a result of the bundle as a whole, after those of its elements. The `Skew` counts from the
  /// earliest of them.
  template <std::size_t Index = 0>
  void emit_at_finish(Result<Index> result, const Stamp& own) {
    detail::values_of<Result<Index>>(results_.add_at_finish(Index, own)).push_back(std::move(result));
  }

 private:
  detail::BundleResults& results_;
};

}  // namespace tidemark
