#pragma once

#include <memory>

#include "input_queue.hpp"
#include "missing_fields.hpp"
#include "tidemark/jobs/hooks.hpp"

namespace tidemark::python {

/// Reads a queue as a source of one split. Of the `format` it heeds the zone and `unnest`.
[[nodiscard]] std::shared_ptr<const jobs::Supplier> supplier_of(std::shared_ptr<InputQueue> queue,
                                                                const FormatOptions& format,
                                                                MissingFieldJudge judge);

}  // namespace tidemark::python
