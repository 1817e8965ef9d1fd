#pragma once

#include <cstddef>

#include "tidemark/detail/batch.hpp"

namespace tidemark::detail {

/// A `Bundle` without its types.
class BundleResults {
 public:
  virtual ~BundleResults() = default;

  [[nodiscard]] virtual const Batch& input() const = 0;

  /// Throws `Error` if there is no such element.
  [[nodiscard]] virtual Stamp stamp_of(std::size_t element) const = 0;

  /// Each checks a result's stamp, and gives the column to which the caller appends its value.
  virtual Column& add(std::size_t output, std::size_t element, const Stamp& stamp) = 0;
  virtual Column& add_at_finish(std::size_t output, const Stamp& stamp) = 0;
};

}  // namespace tidemark::detail
