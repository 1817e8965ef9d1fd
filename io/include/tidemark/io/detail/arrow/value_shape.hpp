#pragma once

#include <boost/container/small_vector.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "tidemark/bytes.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::io::detail::arrow {

inline constexpr int decimal_precision = 38;

/// The type that some values are written as.
enum class Storage : std::uint8_t { boolean, integer, real, decimal, time, text, bytes, json, list, object };

/// What has been seen at one place in the rows, from which the type follows. Facts are only ever added.
struct ValueShape {
  /// The bits of `seen`.
  enum Fact : std::uint16_t {
    boolean = 1U << 0U,
    integer = 1U << 1U,
    real = 1U << 2U,
    digits = 1U << 3U,  ///< A number that is kept as its digits.
    time = 1U << 4U,
    text = 1U << 5U,
    list = 1U << 6U,
    object = 1U << 7U,
    not_utf8 = 1U << 8U,
    beyond_real = 1U << 9U,  ///< A number that a double would round.
    irregular = 1U << 10U,   ///< Only JSON holds it. For a spread object, the members that have no column.
  };

  static constexpr std::size_t nowhere = SIZE_MAX;
  using Places = boost::container::small_vector<std::size_t, 32>;

  [[nodiscard]] bool fits(const Value& value) const;
  void widen(const Value& value);

  /// The same for an object whose members are columns of the file.
  [[nodiscard]] bool fits_spread(const Value& value) const;
  void widen_spread(const Value& value);

  [[nodiscard]] Storage storage() const;

  /// For each member its place in `parts`. That is `nowhere` if its name is new, or an earlier member's too.
  [[nodiscard]] Places places_of(std::span<const Member> members) const;

  void save(Encoder& out) const;
  [[nodiscard]] static ValueShape load(Decoder& in, int depth = 0);

  std::uint16_t seen = 0;
  std::uint8_t whole_digits = 0;  ///< The most that a number had before the point.
  std::uint8_t scale = 0;         ///< The most that one had after it.

  std::vector<ValueShape> parts;   ///< The one of a list's items, or one for each member.
  std::vector<std::string> names;  ///< Of the members, in the order in which they were first seen.
  std::map<std::string, std::size_t, std::less<>> places;
};

}  // namespace tidemark::io::detail::arrow
