#pragma once

#include <cstddef>
#include <string_view>

#include "tidemark/source.hpp"

namespace tidemark {

/// A record as it leaves its source, for `RunOptions::on_record`. It is valid only during that call.
struct Sighting {
  std::string_view source;
  std::string_view split;
  Timestamp time;
  Timestamp watermark;  ///< The source's watermark just before this record.

  const ChunkBase* chunk = nullptr;
  std::size_t item = 0;

  [[nodiscard]] Place place() const { return chunk->place(item); }
};

}  // namespace tidemark
