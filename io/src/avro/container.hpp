#pragma once

#include <memory>
#include <string>

#include "avro/schema.hpp"
#include "read/census.hpp"
#include "read/projection.hpp"
#include "tidemark/io/detail/blocks.hpp"

namespace tidemark::io::detail::avro {

struct ContainerParts {
  std::string name;
  std::unique_ptr<Input> input;
  SharedSchema reader;  ///< Null for the file's own.
  Position start;       ///< Its offset counts records.
  const Projection* projection;
  FieldCensus* census;
};

/// Cuts a container file where its header and its blocks say. Decompressing is left to whoever decodes.
[[nodiscard]] std::unique_ptr<Framer> open_container(ContainerParts parts);

}  // namespace tidemark::io::detail::avro
