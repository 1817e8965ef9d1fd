#include "keys/key_record.hpp"

#include "keys/key_hash.hpp"
#include "tidemark/error.hpp"

namespace tidemark::detail {

KeyRecord KeyRecord::read(Decoder& in) {
  const std::uint64_t head = in.get_count();
  const std::uint64_t spelling_size = head & ~patch_flag;
  const std::string_view bytes = in.get_blob();
  if (spelling_size > bytes.size()) throw Error("a stored key is shorter than its parts");
  return {hashed_key(bytes, bytes.size() - spelling_size), in.get_blob(), (head & patch_flag) != 0};
}

}  // namespace tidemark::detail
