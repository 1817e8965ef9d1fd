#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "functions/expression.hpp"
#include "tidemark/error.hpp"

// Makes a kernel of a function of one row's values. The loop is compiled around the function, so a batch
// costs one indirect call for each operator.

namespace tidemark::jobs {

/// Whether a value is null or an empty cell. `NA` and its like are null only where a number is needed.
[[nodiscard]] inline bool is_absent(const Value& value) {
  return value.is_null() || (value.kind() == Value::Kind::cell && value.as_text().empty());
}

[[nodiscard]] inline bool holds_text(const Vector& vector) {
  return vector.holds(Value::Kind::text) || vector.holds(Value::Kind::cell);
}

/// Makes the row in hand bad, and gives the null to return for it.
struct Fail {
  const Frame& frame;
  std::size_t row;

  Value operator()(std::string reason) const {
    frame.fail(row, std::move(reason));
    return {};
  }
};

// What a function may return.
inline void push(Vector& out, Value&& value) { out.push_back(std::move(value)); }
inline void push(Vector& out, const Value& value) { out.push_back(value); }
inline void push(Vector& out, bool truth) { out.push_back(Value::boolean(truth)); }
inline void push(Vector& out, std::int64_t number) { out.push_integer(number); }
inline void push(Vector& out, Timestamp time) { out.push_back(Value::time(time)); }
inline void push(Vector& out, std::string_view text) { out.push_text(Value::Kind::text, text); }
void push(Vector& out, const char* text) = delete;  // A literal would be taken for a truth.

template <class Result>
void push(Vector& out, const std::optional<Result>& result) {
  result ? push(out, *result) : out.push_null();
}

/// What a null argument gives.
enum class OnNull : std::uint8_t { null, call };

/// Calls `compute(values...)`, or `compute(fail, values...)`, for each row. A reader of times or of JSON that
/// it calls may throw `BadInput`, which is taken for a failure of that row.
template <OnNull Nulls, class Compute, std::same_as<Operand>... Operands>
[[nodiscard]] Operand map_rows(const Frame& frame, const Compute& compute, const Operands&... operands) {
  const auto take = [&](Vector& out, std::size_t row, const auto&... values) {
    if (Nulls == OnNull::null && (values.is_null() || ...)) return out.push_null();
    try {
      if constexpr (std::invocable<const Compute&, decltype(values)...>) {
        push(out, compute(values...));
      } else {
        push(out, compute(Fail{frame, row}, values...));
      }
    } catch (const BadInput& error) {
      push(out, Fail{frame, row}(error.what()));
    }
  };
  return Operand::computed([&](Vector& out) {
    [&](auto... cursors) {
      for (std::size_t row = 0; row < frame.size(); ++row) take(out, row, cursors[row]...);
    }(Cursor{operands}...);
  });
}

/// Gives `test(vector, row)` for each of some texts or cells, which must not be of mixed kinds.
template <class Test>
[[nodiscard, gnu::flatten]] Operand test_rows(const Frame& frame, const Test& test, const Operand& texts) {
  const Vector& vector = texts.vector();
  return Operand::computed([&](Vector& out) {
    if (vector.holds_only(Value::Kind::text) || vector.holds_only(Value::Kind::cell)) {
      const std::span<std::int64_t> truths = out.fill_words(Value::Kind::boolean, frame.size());
      texts.with_places([&test, &vector, truths](auto place_of) {
        for (std::size_t row = 0; row < truths.size(); ++row)
          truths[row] = test(vector, place_of(row)) ? 1 : 0;
      });
      return;
    }
    for (std::size_t row = 0; row < frame.size(); ++row)
      vector.is_null(texts.place_of(row)) ? out.push_null() : push(out, test(vector, texts.place_of(row)));
  });
}

/// The expression that does so for values that are `as_text`.
template <class Test>
[[nodiscard]] Expression text_test(Test test, Expression texts) {
  return {Type::any, [test = std::move(test), texts = std::move(texts)](const Frame& frame) {
            return test_rows(frame, test, texts(frame));
          }};
}

/// The expression that maps the values of its arguments, as `map_rows` does.
template <OnNull Nulls = OnNull::null, class Compute, std::same_as<Expression>... Arguments>
[[nodiscard]] Expression mapped(Type type, Compute compute, Arguments... arguments) {
  return {type, [compute = std::move(compute), ... arguments = std::move(arguments)](const Frame& frame) {
            // Braces evaluate from left to right, which decides a row's first reason.
            const std::array<Operand, sizeof...(Arguments)> all{arguments(frame)...};
            return std::apply([&](const auto&... each) { return map_rows<Nulls>(frame, compute, each...); },
                              all);
          }};
}

}  // namespace tidemark::jobs
