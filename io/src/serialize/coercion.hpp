#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tidemark/io/detail/serializer.hpp"

// Which values the types of a schema take, whatever its format. Each function gives nothing for a value that
// its type cannot hold.

namespace tidemark::io::detail::serialize {

/// How far a value may be from a type's own kind. Each allows what those before it do.
enum class Fit : std::uint8_t {
  exact,
  converted,  ///< Such as a whole number as a double.
  as_text,
};

/// A time with the digits that a `Timestamp` lacks.
struct PreciseTime {
  std::int64_t seconds = 0;
  std::int64_t nanos = 0;  ///< After those, so never negative.

  /// In units with this many digits after the point, unless that overflows.
  [[nodiscard]] std::optional<std::int64_t> count(int scale) const;
};

/// A number as a whole one, in two's complement with the highest byte first, and a power of ten.
struct ScaledNumber {
  std::string unscaled;
  std::int64_t scale = 0;
  std::int64_t digits = 0;
};

class Coercion {
 public:
  /// For a derived schema, in which a value reads back as it was, or as its text.
  Coercion() = default;

  /// For a schema of somebody's own, which says what values mean. Text is read as the number, the truth or
  /// the time that it spells, and a number is rounded to a `float` or a `double`.
  explicit Coercion(SpellTime spell_time) : spell_time_(std::move(spell_time)), interprets_(true) {}

  [[nodiscard]] bool is_null(const Value& value, Fit fit) const;
  [[nodiscard]] std::optional<bool> boolean(const Value& value, Fit fit) const;
  [[nodiscard]] std::optional<std::int64_t> integer(const Value& value, Fit fit) const;
  [[nodiscard]] std::optional<std::uint64_t> unsigned_integer(const Value& value, Fit fit) const;
  [[nodiscard]] std::optional<double> real(const Value& value, Fit fit) const;
  [[nodiscard]] std::optional<float> short_real(const Value& value, Fit fit) const;

  /// With a scale, if the type has one. No digit is ever dropped.
  [[nodiscard]] std::optional<ScaledNumber> decimal(const Value& value, Fit fit,
                                                    std::optional<std::int64_t> scale) const;

  /// Since 1970, or since midnight. All but an instant are counted as if their zone were UTC.
  [[nodiscard]] std::optional<PreciseTime> time(const Value& value, Fit fit, TimeForm form,
                                                std::string_view column) const;

  /// `text` and `bytes` give views of the value or of `buffer`. Only bytes need not be UTF-8.
  [[nodiscard]] static std::optional<std::string_view> text(const Value& value, Fit fit, std::string& buffer);
  [[nodiscard]] static std::optional<std::string_view> bytes(const Value& value, Fit fit,
                                                             std::string& buffer);

 private:
  [[nodiscard]] bool may_interpret(Fit fit) const { return interprets_ && fit != Fit::exact; }
  [[nodiscard]] Value number(const Value& value, Fit fit) const;

  SpellTime spell_time_;
  bool interprets_ = false;
};

/// Whether a double reads back as this number.
[[nodiscard]] bool real_holds(const Value& number);

}  // namespace tidemark::io::detail::serialize
