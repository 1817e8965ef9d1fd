#pragma once

#include <boost/mp11/algorithm.hpp>

#include <concepts>
#include <string>
#include <type_traits>

#include "tidemark/codec.hpp"

namespace tidemark::detail {

template <class T>
concept RoundTrips = std::same_as<Decoded<T>, T>;

template <class T>
std::string signature();

template <class Types>
std::string signatures(const char* separator) {
  std::string all;
  boost::mp11::mp_for_each<
      boost::mp11::mp_transform<std::type_identity, boost::mp11::mp_rename<Types, boost::mp11::mp_list>>>(
      [&]<class T>(std::type_identity<T>) {
        (all += all.empty() ? "" : separator) += signature<std::remove_cv_t<T>>();
      });
  return '(' + all + ')';
}

/// The shape of a type's encoding, such as `(text, [integer])`. It has no names, so it outlasts a renaming or
/// another compiler. Checkpoints store it: no spelling here may change.
template <class T>
std::string signature() {
  if constexpr (std::is_unsigned_v<T>) {
    return "unsigned";
  } else if constexpr (std::integral<T> || std::is_enum_v<T>) {
    return "integer";
  } else if constexpr (std::floating_point<T>) {
    return "real";
  } else if constexpr (requires { typename T::traits_type; }) {
    return "text";
  } else if constexpr (requires { T::period::den; }) {
    return "time in " + std::to_string(T::period::num) + '/' + std::to_string(T::period::den) + " s";
  } else if constexpr (requires { requires std::same_as<T, std::optional<typename T::value_type>>; }) {
    return signature<typename T::value_type>() + '?';
  } else if constexpr (requires { std::variant_size<T>::value; }) {
    return signatures<T>(" or ");
  } else if constexpr (OrderedContainer<T>) {
    return '[' + signature<typename T::value_type>() + ']';
  } else if constexpr (requires {
                         std::tuple_size<T>::value;
                         typename boost::mp11::mp_size<T>;
                       }) {
    return signatures<T>(", ");
  } else if constexpr (Described<T>) {
    return signatures<boost::mp11::mp_transform_q<boost::mp11::mp_bind_front<MemberType, T>, Members<T>>>(
        ", ");
  } else {
    return std::same_as<T, std::monostate> ? "none" : "custom";
  }
}

}  // namespace tidemark::detail
