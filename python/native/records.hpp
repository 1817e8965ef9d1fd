#pragma once

#include <span>
#include <vector>

#include "tidemark/detail/batch.hpp"
#include "tidemark/io/row_format.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::python {

/// An object for each row, with the members that a line of JSON output has.
[[nodiscard]] std::vector<Value> records_of(const tidemark::detail::Batch& rows,
                                            std::span<const OutputColumn> columns);

}  // namespace tidemark::python
