#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "tidemark/detail/sparse.hpp"
#include "tidemark/element.hpp"

namespace tidemark::detail {

/// The three phases of a step, in order.
enum class Phase : std::uint8_t { clock, record, watermark };

/// A phase of one of a round's steps. Moments order all that happens in a round.
class Moment {
 public:
  constexpr Moment() = default;
  constexpr Moment(std::uint32_t step, Phase phase) : code_(step << 2U | static_cast<std::uint32_t>(phase)) {}

  [[nodiscard]] constexpr std::uint32_t step() const { return code_ >> 2U; }
  [[nodiscard]] constexpr Phase phase() const { return static_cast<Phase>(code_ & 3U); }

  /// A number that sorts as the moments do.
  [[nodiscard]] constexpr std::uint32_t code() const { return code_; }

  friend constexpr auto operator<=>(Moment, Moment) = default;

 private:
  std::uint32_t code_ = 0;
};

/// The item of an element that stands for no record of the input, such as a pane.
inline constexpr std::uint32_t no_item = std::numeric_limits<std::uint32_t>::max();

/// All that a batch has for its elements but their values, a column for each part.
struct Stamps {
  Array<Timestamp> times;
  Array<Moment> moments;

  /// The item of the round that each element stands for. The summary counts the fates of items.
  Sparse<std::uint32_t> items{no_item};

  /// For each element, how many elements of the same bundle come before it.
  Sparse<std::uint32_t> bundled;

  Sparse<Window> windows;
  Sparse<Pane> panes;
  Sparse<std::uint8_t> retractions;

  [[nodiscard]] std::size_t size() const { return times.size(); }

  [[nodiscard]] Stamp stamp(std::size_t index) const {
    return {times[index], windows[index], panes[index], retractions[index] != 0};
  }

  /// A bundle is known by the index of its first element.
  [[nodiscard]] std::uint32_t bundle(std::size_t index) const {
    return static_cast<std::uint32_t>(index) - bundled[index];
  }

  void push_back(const Stamp& stamp, Moment moment, std::uint32_t item = no_item, bool joins_bundle = false) {
    const std::size_t index = size();
    times.push_back(stamp.time);
    moments.push_back(moment);
    items.set(index, item);
    if (joins_bundle && index > 0) bundled.set(index, bundled[index - 1] + 1);
    windows.set(index, stamp.window);
    panes.set(index, stamp.pane);
    retractions.set(index, stamp.retraction ? 1 : 0);
  }

  /// Copies the stamps at `origins`, which must be in rising order. Stamps that come from one element, or one
  /// bundle, form a bundle. This object must be empty, except for its windows if it `keeps_windows`.
  void gather(const Stamps& from, std::span<const std::uint32_t> origins, bool keeps_windows);

  void clear_stamps();
};

}  // namespace tidemark::detail
