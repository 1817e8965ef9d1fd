#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "tidemark/codec.hpp"
#include "tidemark/detail/signature.hpp"
#include "tidemark/detail/steps.hpp"
#include "tidemark/join.hpp"

namespace tidemark::detail {

/// What a lookup needs to know of its types. It keeps records and rows as their bytes.
struct LookupCodec {
  std::string signature;
  ColumnMaker outputs;

  /// Encodes an element of the lookup's input, and returns whether it is a row of the table.
  bool (*encode)(const Column& values, std::size_t index, Encoder& encoder);

  /// Appends a record and its row to the output.
  void (*emit)(std::string_view record, const std::optional<std::string_view>& row, Column& out);
};

/// Makes the codec for an input of `std::variant<Record, Row>`.
template <RoundTrips Record, RoundTrips Row>
[[nodiscard]] LookupCodec lookup_codec() {
  using Either = std::variant<Record, Row>;
  using Output = Joined<Record, std::optional<Row>>;
  const auto encode_either = [](const Column& values, std::size_t index, Encoder& encoder) {
    const Either& either = values_of<Either>(values).values[index];
    std::visit([&](const auto& value) { encode(value, encoder); }, either);
    return either.index() == 1;
  };
  const auto emit = [](std::string_view record, const std::optional<std::string_view>& row, Column& out) {
    Decoder left{record};
    Decoder right{row.value_or("")};
    values_of<Output>(out).push_back(
        Output{decode<Record>(left), row ? std::optional<Row>{decode<Row>(right)} : std::nullopt});
  };
  return {signature<Either>(), make_column<Output>, encode_either, emit};
}

/// Adds a lookup. Both streams must be of the codec's variant.
Port add_lookup(Port records, Port table, KeyEncoder keys, LookupCodec codec);

}  // namespace tidemark::detail
