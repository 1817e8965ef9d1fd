#pragma once

#include <boost/mp11/tuple.hpp>

#include <optional>
#include <ostream>
#include <string_view>
#include <tuple>
#include <utility>

#include "tidemark/codec.hpp"
#include "tidemark/element.hpp"

namespace tidemark::detail {

/// Prints text in quotes, with control characters escaped.
void print_text(std::ostream& out, std::string_view text);

/// Prints `at TIME in WINDOW`, and what is known of the pane.
void print_stamp(std::ostream& out, const Stamp& stamp);

/// Shows a value to a person: with its `operator<<`, or else by its parts.
template <class T>
void print(std::ostream& out, const T& value) {
  const char* separator = "";
  const auto part = [&](const auto& item, std::string_view label = {}) {
    out << std::exchange(separator, ", ") << label << (label.empty() ? "" : ": ");
    print(out, item);
  };
  if constexpr (std::is_convertible_v<T, std::string_view>) {
    print_text(out, value);
  } else if constexpr (
      requires { Timestamp{std::chrono::floor<Duration>(value)}; } ||
      requires { Duration{std::chrono::floor<Duration>(value)}; }) {
    out << to_string(std::chrono::floor<Duration>(value));
  } else if constexpr (requires { out << value; }) {
    out << value;
  } else if constexpr (requires { value == std::nullopt; }) {
    value ? part(*value) : void(out << "null");
  } else if constexpr (Described<T>) {
    out << '{';
    boost::mp11::mp_for_each<Members<T>>([&](auto member) { part(value.*member.pointer, member.name); });
    out << '}';
  } else if constexpr (requires { value.begin() != value.end(); }) {
    out << '[';
    for (const auto& item : value) part(item);
    out << ']';
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    out << '(';
    boost::mp11::tuple_for_each(value, part);
    out << ')';
  } else {
    out << "(a value with no operator<< or BOOST_DESCRIBE_STRUCT)";
  }
}

}  // namespace tidemark::detail
