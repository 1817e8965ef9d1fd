#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "objects.hpp"
#include "tidemark/io/detail/seen_fields.hpp"
#include "tidemark/jobs/hooks.hpp"

namespace tidemark::python {

/// What later steps want of a function's results, and which of that any has had. Set once the job is bound.
struct ResultFields {
  std::optional<io::detail::WantedFields> wanted;
  std::optional<io::detail::SeenFields> census;
};

/// A user's function as a step, which takes the interpreter's lock once for each batch. `kind` is `map`,
/// `flat_map`, `filter` or `map_batches`.
///
/// For `map_batches`, `callable` takes a `Table`. It returns a frame, and for each of its rows the index of
/// the row that it came from, as the bytes of 32-bit numbers.
[[nodiscard]] std::shared_ptr<const jobs::UserFunction> function_of(std::string_view kind,
                                                                    nb::object callable,
                                                                    std::shared_ptr<ResultFields> results);

}  // namespace tidemark::python
