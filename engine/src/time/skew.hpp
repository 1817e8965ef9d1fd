#pragma once

#include <span>

#include "tidemark/bundle.hpp"

// The rules for a step that sets event times.

namespace tidemark::detail {

/// Throws `InvalidPipeline` if the skew is negative or too long.
void check_skew(const Skew& skew);

/// Throws `Error` unless an element at `from` may give a result at `to`.
void check_new_time(Timestamp from, Timestamp to, const Skew& skew);

/// Turns a step's input watermarks into those of its output.
void hold_back(std::span<Timestamp> watermarks, const Skew& skew);

}  // namespace tidemark::detail
