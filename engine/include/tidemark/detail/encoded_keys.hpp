#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/bytes.hpp"
#include "tidemark/detail/batch_cursor.hpp"

namespace tidemark::detail {

/// The encoded keys of a batch, end to end in one buffer.
struct EncodedKeys {
  /// The offsets at which one key ends. They overflow at 4 GB of keys, which the router refuses.
  struct Ends {
    std::uint32_t identity;  ///< Where an identity last ended, perhaps that of an earlier key.
    std::uint32_t key;
  };

  Encoder encoder;
  std::vector<Ends> ends;  ///< The caller makes this as long as the batch beforehand.

  void end_key(std::size_t element) {
    ends[element] = {static_cast<std::uint32_t>(encoder.identity_end()),
                     static_cast<std::uint32_t>(encoder.size())};
  }
};

using EncodeKeys = std::function<void(BatchCursor&, EncodedKeys&)>;

struct KeyEncoder {
  EncodeKeys encode;
  std::string signature;
};

/// How a stream's keys are encoded: a batch at a time, or one by one where streams have been united.
template <class T>
struct KeyFunctions {
  std::function<void(const T&, Encoder&)> one;
  EncodeKeys all;
};

template <class T, class EncodeKey>
[[nodiscard]] KeyFunctions<T> key_functions(EncodeKey encode_key) {
  const auto shared = std::make_shared<const EncodeKey>(std::move(encode_key));
  return {[shared](const T& value, Encoder& encoder) { (*shared)(value, encoder); },
          [shared](BatchCursor& cursor, EncodedKeys& keys) {
            cursor.for_each<T>([&](const T& value) {
              (*shared)(value, keys.encoder);
              keys.end_key(cursor.element());
            });
          }};
}

}  // namespace tidemark::detail
