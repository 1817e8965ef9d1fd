#pragma once

#include <cstdint>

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

  friend constexpr auto operator<=>(Moment, Moment) = default;

 private:
  std::uint32_t code_ = 0;
};

/// An element's stamp, and its position in the logical order of its round.
struct Envelope : Stamp {
  static constexpr std::uint32_t no_item = (1U << 24U) - 1;

  /// The item of the round that it stands for, whose fate the summary counts. A pane stands for none.
  std::uint32_t item : 24 = no_item;
  Moment moment;
  std::uint32_t bundle = 0;  ///< Equal within a bundle, and rising through a batch.
};

}  // namespace tidemark::detail
