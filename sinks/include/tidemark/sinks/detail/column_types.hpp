#pragma once

#include <optional>
#include <vector>

#include "tidemark/io/to_row.hpp"
#include "tidemark/sinks/table_options.hpp"

namespace tidemark::sinks::detail {

/// None while only nulls have been seen.
using MaybeType = std::optional<ColumnType>;

[[nodiscard]] MaybeType type_of(const Value& value);

/// The narrowest type that holds the values of both: numbers of two kinds are `number`, and other mixtures
/// `text`.
[[nodiscard]] MaybeType common_type(MaybeType a, MaybeType b);

/// The type of a column that comes from the stamp. None for one that comes from the row.
[[nodiscard]] MaybeType stamp_type(OutputColumn::From from);

/// The type of what `to_value` makes of a `T`, unless that depends on the value.
template <class T>
constexpr MaybeType static_type() {
  if constexpr (std::same_as<T, Value> || std::same_as<T, std::monostate> ||
                io::detail::is_a<T, std::variant>) {
    return std::nullopt;
  } else if constexpr (io::detail::is_a<T, std::optional>) {
    return static_type<typename T::value_type>();
  } else if constexpr (std::same_as<T, bool>) {
    return ColumnType::boolean;
  } else if constexpr (std::same_as<T, char> || std::same_as<T, Timing> ||
                       boost::describe::has_describe_enumerators<T>::value ||
                       std::convertible_to<const T&, std::string_view>) {
    return ColumnType::text;
  } else if constexpr (std::integral<T> || std::is_enum_v<T>) {
    return ColumnType::integer;
  } else if constexpr (std::floating_point<T>) {
    return ColumnType::real;
  } else if constexpr (io::detail::is_a<T, std::chrono::duration>) {
    return static_type<typename T::rep>();
  } else {
    return io::detail::SystemTime<T> ? ColumnType::time : ColumnType::json;
  }
}

/// Appends a type for each value that `append_to_row` appends.
template <class T>
void append_types(std::vector<MaybeType>& types) {
  if constexpr (io::detail::is_a<T, Keyed>) {
    append_types<decltype(T::key)>(types);
    append_types<decltype(T::value)>(types);
  } else if constexpr (io::detail::is_a<T, Late>) {
    append_types<decltype(T::value)>(types);
    types.insert(types.end(), {ColumnType::time, ColumnType::time, ColumnType::json});
  } else if constexpr (io::detail::Tuple<T>) {
    [&]<std::size_t... index>(std::index_sequence<index...>) {
      (types.push_back(static_type<std::remove_cvref_t<std::tuple_element_t<index, T>>>()), ...);
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  } else if constexpr (io::detail::Described<T>) {
    boost::mp11::mp_for_each<io::detail::Members<T>>([&](auto member) {
      types.push_back(static_type<std::remove_cvref_t<decltype(std::declval<T>().*member.pointer)>>());
    });
  } else if constexpr (!std::same_as<T, std::monostate>) {
    types.push_back(static_type<T>());
  }
}

}  // namespace tidemark::sinks::detail
