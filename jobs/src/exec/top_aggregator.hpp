#pragma once

#include <memory>

#include "plan/plan.hpp"

namespace tidemark::jobs {

/// Keeps a window's best rows. A pane is a `std::vector<Row>`, best first.
[[nodiscard]] std::unique_ptr<tidemark::detail::Aggregator> make_top_aggregator(const plan::Top& top);

}  // namespace tidemark::jobs
