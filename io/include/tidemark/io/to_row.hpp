#pragma once

#include <boost/describe/enum_to_string.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "tidemark/codec.hpp"
#include "tidemark/element.hpp"
#include "tidemark/io/detail/types.hpp"
#include "tidemark/io/row_format.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/sink.hpp"

namespace tidemark {

template <class T>
struct Late;

namespace io::detail {

template <class T>
concept Tuple = is_a<T, std::tuple> || is_a<T, std::pair>;

[[nodiscard]] Value unsigned_value(std::uint64_t number);

/// The real with the float's own shortest digits: 0.1F gives 0.1.
[[nodiscard]] Value float_value(float number);

template <class T>
Value scalar_value(const T& value) {
  if constexpr (std::same_as<T, bool>) {
    return Value::boolean(value);
  } else if constexpr (std::same_as<T, char>) {
    return Value::text({&value, 1});
  } else if constexpr (std::signed_integral<T>) {
    return Value::integer(value);
  } else if constexpr (std::unsigned_integral<T>) {
    return unsigned_value(value);
  } else if constexpr (std::same_as<T, float>) {
    return float_value(value);
  } else if constexpr (std::floating_point<T>) {
    return Value::real(static_cast<double>(value));
  } else if constexpr (std::same_as<T, Timing>) {
    return Value::text(to_string(value));
  } else if constexpr (boost::describe::has_describe_enumerators<T>::value) {
    return Value::text(boost::describe::enum_to_string(value, "unknown"));
  } else {
    return Value::integer(static_cast<std::int64_t>(value));
  }
}

}  // namespace io::detail

/// A described struct becomes an object; a tuple or a range, a list; a duration, its count; a described enum,
/// its name; and an empty optional, null.
template <class T>
[[nodiscard]] Value to_value(const T& value) {
  if constexpr (std::same_as<T, Value>) {
    return value;
  } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    return io::detail::scalar_value(value);
  } else if constexpr (std::convertible_to<const T&, std::string_view>) {
    return Value::text(value);
  } else if constexpr (io::detail::SystemTime<T>) {
    return Value::time(std::chrono::floor<Duration>(value));
  } else if constexpr (io::detail::is_a<T, std::chrono::duration>) {
    return to_value(value.count());
  } else if constexpr (std::same_as<T, std::monostate>) {
    return {};
  } else if constexpr (io::detail::is_a<T, std::optional>) {
    return value ? to_value(*value) : Value{};
  } else if constexpr (io::detail::is_a<T, std::variant>) {
    return std::visit([](const auto& held) { return to_value(held); }, value);
  } else if constexpr (io::detail::Tuple<T>) {
    return std::apply([](const auto&... parts) { return Value::list({to_value(parts)...}); }, value);
  } else if constexpr (std::ranges::range<const T>) {
    std::vector<Value> items;
    if constexpr (std::ranges::sized_range<const T>) items.reserve(std::ranges::size(value));
    for (const auto& item : value) items.push_back(to_value(item));
    return Value::list(std::move(items));
  } else {
    static_assert(detail::Described<T>,
                  "this type cannot be written: describe it with BOOST_DESCRIBE_STRUCT");
    std::vector<Member> members;
    boost::mp11::mp_for_each<detail::Members<T>>(
        [&](auto member) { members.push_back({member.name, to_value(value.*member.pointer)}); });
    return Value::object(std::move(members));
  }
}

/// Appends an element's values to a row, in the positions that `columns_of` gives them.
template <class T>
void append_to_row(const T& element, Row& row) {
  if constexpr (io::detail::is_a<T, Keyed>) {
    append_to_row(element.key, row);
    append_to_row(element.value, row);
  } else if constexpr (io::detail::is_a<T, Late>) {
    append_to_row(element.value, row);
    row.insert(row.end(), {to_value(element.time), to_value(element.watermark), to_value(element.place)});
  } else if constexpr (io::detail::Tuple<T>) {
    std::apply([&](const auto&... parts) { (row.push_back(to_value(parts)), ...); }, element);
  } else if constexpr (detail::Described<T>) {
    boost::mp11::mp_for_each<detail::Members<T>>(
        [&](auto member) { row.push_back(to_value(element.*member.pointer)); });
  } else if constexpr (!std::same_as<T, std::monostate>) {
    row.push_back(to_value(element));
  }
}

namespace io::detail {

template <class T>
void append_names(const std::string& name, std::vector<std::string>& names) {
  if constexpr (is_a<T, Keyed>) {
    append_names<decltype(T::key)>("key", names);
    append_names<decltype(T::value)>(name, names);
  } else if constexpr (is_a<T, Late>) {
    append_names<decltype(T::value)>(name, names);
    names.insert(names.end(), {"_time", "_watermark", "_place"});
  } else if constexpr (Tuple<T>) {
    for (std::size_t i = 1; i <= std::tuple_size_v<T>; ++i) names.push_back(name + '_' + std::to_string(i));
  } else if constexpr (Described<T>) {
    boost::mp11::mp_for_each<Members<T>>([&](auto member) { names.emplace_back(member.name); });
  } else if constexpr (!std::same_as<T, std::monostate>) {
    names.push_back(name);
  }
}

[[nodiscard]] std::vector<OutputColumn> arrange_columns(const std::vector<std::string>& own_names,
                                                        std::size_t key_count,
                                                        const std::vector<std::string>& given_names,
                                                        const StreamTraits& traits);

}  // namespace io::detail

/// The columns for a stream of `T`: the key; `window_start` and `window_end`; the value; `timing` and `pane`;
/// `retract`. Those that mean nothing in this stream are left out.
///
/// A described struct has a column a member, a tuple has `value_1`, `value_2`…, and anything else is `value`;
/// and likewise for `key`. `names`, if any, replace those; the wrong number of them throws `InvalidPipeline`.
template <class T>
[[nodiscard]] std::vector<OutputColumn> columns_of(const StreamTraits& traits,
                                                   const std::vector<std::string>& names = {}) {
  std::vector<std::string> own;
  if constexpr (io::detail::is_a<T, Keyed>) io::detail::append_names<decltype(T::key)>("key", own);
  const std::size_t key_count = own.size();
  own.clear();
  io::detail::append_names<T>("value", own);
  return io::detail::arrange_columns(own, key_count, names, traits);
}

}  // namespace tidemark
