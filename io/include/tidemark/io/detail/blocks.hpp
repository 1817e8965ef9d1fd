#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "tidemark/io/detail/input.hpp"
#include "tidemark/io/format.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/source.hpp"

namespace tidemark::io::detail {

/// Whole records of one input: a `Chunk` before the record type is known.
class Block : public ChunkBase {
 public:
  /// Moves to the next record, if there is one.
  virtual bool next() = 0;

  /// Decodes that record into an empty row. Throws `BadInput` if it is bad.
  virtual void decode(Row& row) = 0;
};

struct PolledBlock {
  std::unique_ptr<Block> block;
  bool ended = false;
};

/// Cuts one input into blocks.
class Framer {
 public:
  virtual ~Framer() = default;

  virtual PolledBlock poll(std::size_t max_records) = 0;
};

/// What the inputs of one source share. It must outlive their framers and blocks.
class InputFormat {
 public:
  /// Throws `InvalidPipeline` if the options are wrong.
  InputFormat(const std::vector<Field>& fields, FormatOptions options);
  ~InputFormat();

  /// `name` is for places, and its extension gives the format and the compression. Offsets count the bytes
  /// that are left after decompressing and transcoding.
  [[nodiscard]] std::unique_ptr<Framer> open(const std::string& name, std::unique_ptr<Input> input,
                                             Position start, Notify notify) const;

  /// Throws `InvalidPipeline` if there were JSON records, and a field was in none of them.
  void finish() const;

 private:
  struct Shared;
  std::unique_ptr<Shared> shared_;
};

}  // namespace tidemark::io::detail
