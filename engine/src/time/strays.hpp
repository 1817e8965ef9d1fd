#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "time/clock_history.hpp"

// A stray is a record whose time leaps ahead of its split, as that of a wrong clock does. It is read as any
// other, but moves neither the watermark nor the clock. docs/concepts.md has the rule in words.

namespace tidemark::detail {

/// How many of the items after a record have a say in whether it is a stray.
inline constexpr std::size_t stray_lookahead = 128;

/// What is known of the items that follow a chunk in its split.
struct Lookahead {
  enum class Rest : std::uint8_t {
    coming,     ///< More items can be waited for.
    none,       ///< The split ends here.
    unwritten,  ///< The split is live, and has no more for now.
    withheld    ///< There may be more, which cannot be had before these items are read.
  };

  std::span<const Entry> entries;
  Rest rest = Rest::coming;
  /// The system's time. It matters only if the source is live, or the rest is unwritten or withheld.
  Timestamp now;
  bool is_live = false;  ///< The source goes on until the run is stopped.
};

/// Marks the strays among a split's next items, and adds the items to `history`. Returns how many it found;
/// or nothing, with `history` as it was, if it must see more of what is `coming`.
[[nodiscard]] std::optional<std::size_t> mark_strays(Entries& entries, const Lookahead& lookahead,
                                                     Duration delay, ClockHistory& history);

}  // namespace tidemark::detail
