#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "functions/kernel.hpp"

// Each of these gives an expression's values in the form that a function needs, and fails the rows that have
// none. A vector that has that form already costs nothing.

namespace tidemark::jobs {

/// A value, and for messages the field that it came from, if any.
struct Side {
  const Value& value;
  std::string_view field;
};

[[nodiscard]] std::string describe(Side side);

/// The number that `to_number` gives, but this fails where that throws.
[[nodiscard]] Value number_of(Side side, const Fail& fail);

/// The values as integers, if they are all cells that spell one in the usual way, as most of CSV's numbers
/// are.
[[nodiscard]] Operand with_integers_read(Operand values, std::size_t size);

/// Whether each is null, an integer or a finite real.
[[nodiscard]] bool are_plain_numbers(const Operand& values, std::size_t size);

[[nodiscard]] Expression as_number(const Expression& values);
[[nodiscard]] Expression as_truth(const Expression& values);

/// Cells stay cells.
[[nodiscard]] Expression as_text(const Expression& values);

/// Reads text in a `format` of `TimeOptions`. Throws `InvalidPipeline` if that is wrong.
[[nodiscard]] Expression as_time(const Expression& values, const std::string& zone,
                                 std::string_view format = "iso");

/// SQL's three truth values.
enum class Truth : std::uint8_t { no, yes, unknown };
using Truths = std::vector<Truth>;

/// `truths` has only booleans and nulls.
[[nodiscard]] Truths truths_in(const Operand& truths, std::size_t size);
[[nodiscard]] Operand operand_of(std::span<const Truth> truths);

/// The rows whose truth is the one `wanted`, or those whose truth is not.
[[nodiscard]] Rows rows_where(std::span<const Truth> truths, Truth wanted, bool is = true);

}  // namespace tidemark::jobs
