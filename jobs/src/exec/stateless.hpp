#pragma once

#include <optional>
#include <string>

#include "plan/plan.hpp"
#include "tidemark/stream.hpp"

// The steps that keep no state. Each takes a batch at a time.

namespace tidemark::jobs {

struct Sifted {
  Stream<Row> rows;
  std::optional<Stream<BadRecord>> bad;  ///< Those that the step could not use, if it skips them.
};

[[nodiscard]] Sifted add_tap(const Stream<Row>& records, const plan::Tap& tap, const plan::Scan& scan);
[[nodiscard]] Sifted add_project(const Stream<Row>& input, const plan::Project& project);
[[nodiscard]] Stream<Row> add_apply(const Stream<Row>& input, const plan::Apply& apply);

/// Selects the rows for which `condition`, which cannot fail, is true.
[[nodiscard]] Stream<Row> add_filter(const Stream<Row>& input, const char* kind, Expression condition);

}  // namespace tidemark::jobs
