#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

#include "read/malformed.hpp"
#include "tidemark/io/detail/varint.hpp"
#include "tidemark/io/format.hpp"

namespace tidemark::io::detail::avro {

using detail::CutShort;
using detail::Malformed;

/// Reads Avro's binary encoding, and trusts no length or count in it.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes)
      : rest_(bytes), allowance_(std::min(least_allowance + 256 * bytes.size(), most_allowance)) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw CutShort();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  /// An int or a long.
  std::int64_t integer() {
    // A copy can stay in registers, which a member cannot while bytes are read.
    std::string_view rest = rest_;
    const auto number = read_varint([&] {
      if (rest.empty()) throw CutShort();
      const auto byte = static_cast<std::uint8_t>(rest.front());
      rest.remove_prefix(1);
      return byte;
    });
    if (!number) throw Malformed("a number has over 64 bits");
    rest_ = rest;
    return *number;
  }

  std::int64_t int32() {
    const std::int64_t number = integer();
    if (!std::in_range<std::int32_t>(number)) throw Malformed("an int has over 32 bits");
    return number;
  }

  bool boolean() {
    const char byte = take(1).front();
    if (byte != 0 && byte != 1) throw Malformed("a boolean is neither 0 nor 1");
    return byte == 1;
  }

  template <class Real>
  Real real() {
    Real number = 0;
    const std::string_view encoded = take(sizeof number);
    std::memcpy(&number, encoded.data(), encoded.size());
    return number;
  }

  std::size_t length() {
    const std::int64_t number = integer();
    if (number < 0) throw Malformed("a length is negative");
    return number;
  }

  /// Bytes or a string.
  std::string_view bytes() { return take(length()); }

  /// Which of a union's branches or an enum's symbols.
  std::size_t choice(std::size_t choices) {
    const auto index = static_cast<std::size_t>(integer());
    if (index >= choices) throw Malformed("it picks a branch or a symbol that the schema lacks");
    return index;
  }

  /// Calls `read_item` for each item of an array or a map. They come in counted runs, the last one empty.
  template <class ReadItem>
  void items(ReadItem read_item) {
    while (const std::int64_t run = integer()) {
      // A negative count says that the run's size in bytes follows.
      if (run < 0) length();
      std::size_t count = run < 0 ? -static_cast<std::size_t>(run) : static_cast<std::size_t>(run);
      for (spend(count); count > 0; --count) read_item();
    }
  }

  /// Accounts for steps taken or bytes allocated. A null takes no input, so without this a few bytes could
  /// stand for any number of them.
  void spend(std::size_t cost) {
    if (cost > allowance_) throw Malformed("it claims far more values than its size allows");
    allowance_ -= cost;
  }

 private:
  static constexpr std::size_t least_allowance = std::size_t{64} << 10U;
  static constexpr std::size_t most_allowance = 8 * max_record_size;

  std::string_view rest_;
  std::size_t allowance_;
};

/// The frames round Avro data, unlike the data, put the highest byte first.
[[nodiscard]] inline std::uint32_t big_endian(std::string_view four_bytes) {
  std::uint32_t number = 0;
  for (const char byte : four_bytes) number = number << 8U | static_cast<std::uint8_t>(byte);
  return number;
}

}  // namespace tidemark::io::detail::avro
