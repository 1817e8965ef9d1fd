#pragma once

#include <memory>
#include <string>

#include "read/buffers.hpp"
#include "read/layout.hpp"
#include "tidemark/io/detail/blocks.hpp"

namespace tidemark::io::detail {

struct FramerParts {
  std::string name;
  std::unique_ptr<ByteStream> input;
  Opener opener;
  Position start;
  Notify notify;
  BufferPool* pool;
};

[[nodiscard]] std::unique_ptr<Framer> make_framer(FramerParts parts);

}  // namespace tidemark::io::detail
