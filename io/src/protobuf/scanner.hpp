#pragma once

#include <memory>
#include <span>

#include "protobuf/schema.hpp"
#include "read/schema_decoder.hpp"

namespace tidemark::io::detail::protobuf {

/// For messages of one type.
[[nodiscard]] std::unique_ptr<SchemaDecoder> message_decoder(const pb::Descriptor& type,
                                                             const WantedFields& wanted_fields,
                                                             std::span<ScannedField> scanned);

}  // namespace tidemark::io::detail::protobuf
