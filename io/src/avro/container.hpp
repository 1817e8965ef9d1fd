#pragma once

#include <memory>
#include <string>

#include "avro/schema.hpp"
#include "tidemark/io/detail/blocks.hpp"
#include "tidemark/io/detail/seen_fields.hpp"
#include "tidemark/io/detail/wanted_fields.hpp"

namespace tidemark::io::detail::avro {

struct ContainerParts {
  std::string name;
  std::unique_ptr<ByteStream> input;
  SharedSchema reader;  ///< Null for the file's own.
  Position start;       ///< Its offset counts records.
  const WantedFields* wanted_fields;
  SeenFields* seen_fields;
};

/// Cuts a container file where its header and its blocks say. Decompressing is left to whoever decodes.
[[nodiscard]] std::unique_ptr<Framer> open_container(ContainerParts parts);

}  // namespace tidemark::io::detail::avro
