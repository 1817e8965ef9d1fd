#pragma once

#include <memory>

#include "objects.hpp"
#include "tidemark/io/detail/arrow/c_abi.hpp"
#include "tidemark/io/detail/arrow/data_type.hpp"

// Arrow's C streams, as Python's libraries hand them to each other.

namespace tidemark::python {

using OwnedStream = io::detail::arrow::Owned<ArrowArrayStream>;
using OwnedBatch = io::detail::arrow::Owned<ArrowArray>;

/// What an `__arrow_c_stream__` returns.
[[nodiscard]] nb::capsule to_capsule(std::unique_ptr<OwnedStream> stream);

/// Reads the batches of another library's frame.
class BatchReader {
 public:
  /// Calls the frame's `__arrow_c_stream__`. Throws `InvalidPipeline` if that gives one column and no rows.
  explicit BatchReader(nb::handle frame);

  [[nodiscard]] const io::detail::arrow::DataType& type() const { return type_; }

  /// Null at the end. It needs no lock, and may wait. Throws `Error` if the frame's library fails.
  [[nodiscard]] std::shared_ptr<const OwnedBatch> next();

 private:
  [[nodiscard]] io::detail::arrow::DataType open(nb::handle frame);
  void check(int status);

  OwnedStream stream_;
  io::detail::arrow::DataType type_;
};

}  // namespace tidemark::python
