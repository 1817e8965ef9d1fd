#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "tidemark/io/detail/arrow/c_abi.hpp"

// What the module offers for reading. It shares no code with its caller, and throws `std::exception`s.

namespace tidemark::io::detail::parquet {

/// A file's bytes, for one thread at a time.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  [[nodiscard]] virtual std::int64_t size() const = 0;

  /// Returns false if it fails, and keeps the reason.
  virtual bool read_at(std::int64_t offset, std::span<char> buffer) noexcept = 0;
};

/// Some columns of some row groups. For one thread at a time.
class BatchReader {
 public:
  virtual ~BatchReader() = default;

  /// Gives a struct array of up to `rows`, which must be left, and returns its size in bytes.
  virtual std::size_t next(std::int64_t rows, ArrowArray& batch) = 0;
};

/// A file's metadata. *Leaves* are its columns of plain values, numbered depth first. Safe on several
/// threads.
class Footer {
 public:
  virtual ~Footer() = default;

  [[nodiscard]] virtual int leaves() const = 0;
  [[nodiscard]] virtual int row_groups() const = 0;
  [[nodiscard]] virtual std::int64_t rows_in(int group) const = 0;

  /// Encoded, but not compressed.
  [[nodiscard]] virtual std::int64_t bytes_in(int group, std::span<const int> leaves) const = 0;

  /// Gives the schema of the batches that have these leaves.
  virtual void describe(ByteSource& bytes, std::span<const int> leaves, ArrowSchema& schema) const = 0;

  /// Each leaf is read through a buffer of `buffer_size`. The bytes must outlive the result.
  [[nodiscard]] virtual std::unique_ptr<BatchReader> read(ByteSource& bytes, std::span<const int> groups,
                                                          std::span<const int> leaves,
                                                          std::int64_t buffer_size) const = 0;
};

}  // namespace tidemark::io::detail::parquet

/// The caller owns the result.
extern "C" [[gnu::visibility("default")]] tidemark::io::detail::parquet::Footer* tidemark_parquet_read_footer(
    tidemark::io::detail::parquet::ByteSource* bytes);
