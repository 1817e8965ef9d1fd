#pragma once

#include <arrow/result.h>

#include <stdexcept>
#include <utility>

namespace tidemark::io::detail::parquet {

inline void require_read(const ::arrow::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
[[nodiscard]] T once_read(::arrow::Result<T> result) {
  require_read(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace tidemark::io::detail::parquet
