#pragma once

#include <memory>
#include <span>

#include "avro/schema.hpp"
#include "read/schema_decoder.hpp"

namespace tidemark::io::detail::avro {

/// For messages of one schema. `reader` may be null. Throws `BadInput` if the schema is not of records.
[[nodiscard]] std::unique_ptr<SchemaDecoder> message_decoder(SharedSchema writer, SharedSchema reader,
                                                             const WantedFields& wanted_fields,
                                                             std::span<ScannedField> scanned);

}  // namespace tidemark::io::detail::avro
