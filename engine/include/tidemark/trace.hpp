#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/codec.hpp"
#include "tidemark/detail/batch.hpp"
#include "tidemark/source.hpp"

namespace tidemark {

/// Something that happened to a traced key, in a step that has keys.
struct TraceEvent {
  enum class Kind : std::uint8_t {
    accepted,  ///< An element went into `windows`.
    late,      ///< An element was dropped, since all its windows had expired.
    filtered,  ///< The step turned an element away, as a repeat or for having no window.
    pane,      ///< A window fired, or withdrew a pane.
    output,    ///< A stateful step emitted something.
    /// This is told now and then while the key has a window, so that the watermark can be drawn.
    watermark
  };

  /// What made a step emit.
  enum class Cause : std::uint8_t { element, watermark, clock, expiry, end_of_input };

  Kind kind = Kind::accepted;
  std::string step;
  std::uint64_t sequence = 0;  ///< The sequence counts the run's records, ticks and watermarks.
  Timestamp clock;
  Timestamp watermark;
  Stamp stamp;        ///< The stamp of the element, or of what was emitted.
  std::string value;  ///< The value as text: a record's bytes, or else what `Trace::show` makes of it.

  // These members describe an element.
  Place place;                  ///< The place is empty for an element that an earlier step made.
  std::vector<Window> windows;  ///< The element's windows, after merging.
  std::vector<Window> merged;   ///< The sessions that it lengthened or joined, which are gone.
  std::vector<Window> expired;  ///< The windows that it came too late for.
  Duration allowed_lateness{};

  // These members describe what was emitted.
  Cause cause = Cause::element;
  /// The trigger that fired, or the part of it. It is empty if the window only closed.
  std::string trigger;
};

/// The settings of `RunOptions::trace`. A run that resumes cannot tell of merges with the sessions of an
/// earlier run.
struct Trace {
  std::string key;  ///< The key is encoded.

  /// Called one at a time, in an order that threads and batches do not change. If it throws, the run fails.
  std::function<void(const TraceEvent&)> on_event;

  /// Has events spell out the values of type `T`, such as a grouping's `Keyed<Key, Result>`.
  template <class T>
  void show(std::function<std::string(const T&)> to_text) {
    shown.emplace_back(
        [to_text = std::move(to_text)](const detail::Column& column, std::size_t row, TraceEvent::Kind) {
          const auto* typed = dynamic_cast<const detail::ColumnOf<T>*>(&column);
          return typed == nullptr ? std::string{} : typed->with(row, to_text);
        });
  }

  std::vector<std::function<std::string(const detail::Column&, std::size_t, TraceEvent::Kind)>> shown;
};

/// Follows `key`, which must have the type that `key_by` gives, through every step that has it.
template <Encodable Key>
[[nodiscard]] std::shared_ptr<Trace> trace_key(const Key& key,
                                               std::function<void(const TraceEvent&)> on_event) {
  Encoder encoder;
  encode(key, encoder);
  const std::size_t size = encoder.identity_end() > 0 ? encoder.identity_end() : encoder.size();
  return std::make_shared<Trace>(
      Trace{std::string{encoder.bytes().substr(0, size)}, std::move(on_event), {}});
}

}  // namespace tidemark
