#pragma once

#include <string>
#include <string_view>

namespace tidemark::io::detail::avro {

/// Gives a block's bytes. Throws `Malformed` if it is damaged, or would be over `max_record_size` long.
using Decompress = std::string (*)(std::string_view block);

/// For a codec as a file's header names it. Throws `BadInput` if there is no such codec.
[[nodiscard]] Decompress decompressor_named(std::string_view codec);

}  // namespace tidemark::io::detail::avro
