#include "state/key_record.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <memory>

#include "tidemark/error.hpp"

namespace tidemark::detail {

KeyRecord KeyRecord::read(Decoder& in) {
  const std::uint64_t spelling_size = in.get_count();
  const std::string_view bytes = in.get_blob();
  if (spelling_size > bytes.size()) throw Error("a stored key is shorter than its parts");
  const auto identity_size = static_cast<std::uint32_t>(bytes.size() - spelling_size);
  const char* const data = std::to_address(bytes.begin());
  const auto size = static_cast<std::uint32_t>(bytes.size());
  return {{XXH3_64bits(data, identity_size), data, size, identity_size}, in.get_blob()};
}

}  // namespace tidemark::detail
