#pragma once

#include <boost/describe/bases.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>

#include <chrono>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include "tidemark/bytes.hpp"
#include "tidemark/error.hpp"

namespace tidemark {

/// Turns keys, accumulators and state into bytes and back. Numbers, strings, times, optionals, variants,
/// tuples, ordered containers and structs described with `BOOST_DESCRIBE_STRUCT` have one. For another type,
/// specialise it with:
///
///     static void encode(const T&, Encoder&);
///     static T decode(Decoder&);
///
/// Two keys are the same key if their bytes are, and results that close together leave in the order of those
/// bytes. A view used as a key may decode to the type that owns its contents.
template <class T>
struct Codec;

template <class T>
concept Encodable = requires(const T& value, Encoder& encoder, Decoder& decoder) {
  Codec<T>::encode(value, encoder);
  Codec<T>::decode(decoder);
};

/// What a `T` comes back as: `T` itself, unless it is a view.
template <Encodable T>
using Decoded = decltype(Codec<T>::decode(std::declval<Decoder&>()));

template <Encodable T>
void encode(const T& value, Encoder& encoder) {
  Codec<T>::encode(value, encoder);
}

template <Encodable T>
[[nodiscard]] Decoded<T> decode(Decoder& decoder) {
  return Codec<T>::decode(decoder);
}

template <class T>
  requires((std::integral<T> || std::is_enum_v<T>) && sizeof(T) <= sizeof(std::int64_t))
struct Codec<T> {
  static void encode(T value, Encoder& encoder) {
    if constexpr (std::is_unsigned_v<T>) {
      encoder.put_unsigned(value);
    } else {
      encoder.put_signed(static_cast<std::int64_t>(value));
    }
  }
  static T decode(Decoder& decoder) {
    if constexpr (std::is_unsigned_v<T>) {
      return static_cast<T>(decoder.get_unsigned());
    } else {
      return static_cast<T>(decoder.get_signed());
    }
  }
};

template <class T>
  requires std::same_as<T, float> || std::same_as<T, double>
struct Codec<T> {
  static void encode(T value, Encoder& encoder) { encoder.put_double(value); }
  static T decode(Decoder& decoder) { return static_cast<T>(decoder.get_double()); }
};

template <>
struct Codec<std::string_view> {
  static void encode(std::string_view value, Encoder& encoder) { encoder.put_text(value); }
  static std::string decode(Decoder& decoder) { return decoder.get_text(); }
};

template <>
struct Codec<std::string> : Codec<std::string_view> {};

template <>
struct Codec<std::monostate> {
  static void encode(std::monostate /*value*/, Encoder& /*encoder*/) {}
  static std::monostate decode(Decoder& /*decoder*/) { return {}; }
};

template <Encodable Rep, class Period>
struct Codec<std::chrono::duration<Rep, Period>> {
  using Type = std::chrono::duration<Rep, Period>;
  static void encode(Type value, Encoder& encoder) { tidemark::encode(value.count(), encoder); }
  static Type decode(Decoder& decoder) { return Type{tidemark::decode<Rep>(decoder)}; }
};

template <class Clock, Encodable Unit>
struct Codec<std::chrono::time_point<Clock, Unit>> {
  using Type = std::chrono::time_point<Clock, Unit>;
  static void encode(Type value, Encoder& encoder) { tidemark::encode(value.time_since_epoch(), encoder); }
  static Type decode(Decoder& decoder) { return Type{tidemark::decode<Unit>(decoder)}; }
};

template <Encodable T>
struct Codec<std::optional<T>> {
  static void encode(const std::optional<T>& value, Encoder& encoder) {
    encoder.put_byte(value ? 1 : 0);
    if (value) tidemark::encode(*value, encoder);
  }
  static std::optional<Decoded<T>> decode(Decoder& decoder) {
    if (decoder.get_byte() == 0) return std::nullopt;
    return tidemark::decode<T>(decoder);
  }
};

template <Encodable... Ts>
struct Codec<std::variant<Ts...>> {
  using Type = std::variant<Ts...>;
  static void encode(const Type& value, Encoder& encoder) {
    encoder.put_byte(static_cast<std::uint8_t>(value.index()));
    std::visit([&](const auto& held) { tidemark::encode(held, encoder); }, value);
  }
  static Type decode(Decoder& decoder) {
    const std::size_t held = decoder.get_byte();
    if (held >= sizeof...(Ts)) throw Error("the stored bytes name an alternative that the variant lacks");
    return boost::mp11::mp_with_index<sizeof...(Ts)>(held, [&](auto index) {
      return Type{std::in_place_index<index>,
                  tidemark::decode<std::variant_alternative_t<index, Type>>(decoder)};
    });
  }
};

template <Encodable... Ts>
struct Codec<std::tuple<Ts...>> {
  static void encode(const std::tuple<Ts...>& value, Encoder& encoder) {
    std::apply([&](const auto&... parts) { (tidemark::encode(parts, encoder), ...); }, value);
  }
  // Braces fix the order of evaluation.
  static std::tuple<Decoded<Ts>...> decode(Decoder& decoder) { return {tidemark::decode<Ts>(decoder)...}; }
};

template <class First, Encodable Second>
  requires Encodable<std::remove_const_t<First>>
struct Codec<std::pair<First, Second>> {
  using Key = std::remove_const_t<First>;
  static void encode(const std::pair<First, Second>& value, Encoder& encoder) {
    tidemark::encode(value.first, encoder);
    tidemark::encode(value.second, encoder);
  }
  static std::pair<Decoded<Key>, Decoded<Second>> decode(Decoder& decoder) {
    return {tidemark::decode<Key>(decoder), tidemark::decode<Second>(decoder)};
  }
};

namespace detail {

// Hash containers are left out: their order, and so their bytes, would depend on their history.
template <class T>
concept OrderedContainer = !requires { typename T::hasher; } && !requires { typename T::traits_type; } &&
                           requires(T container, typename T::value_type item) {
                             container.insert(container.end(), std::move(item));
                           };

template <class T>
concept Described = boost::describe::has_describe_members<T>::value;

template <Described T>
using Members =
    boost::describe::describe_members<T, boost::describe::mod_public | boost::describe::mod_inherited>;

template <class T, class Member>
using MemberType = std::remove_cvref_t<decltype(std::declval<T&>().*Member::pointer)>;

template <class T, class List = Members<T>>
inline constexpr bool members_encodable = false;

template <class T, template <class...> class List, class... Member>
inline constexpr bool members_encodable<T, List<Member...>> = (Encodable<MemberType<T, Member>> && ...);

}  // namespace detail

template <detail::OrderedContainer T>
  requires Encodable<typename T::value_type>
struct Codec<T> {
  using Item = typename T::value_type;
  static void encode(const T& container, Encoder& encoder) {
    for (const auto& item : container) {
      encoder.put_byte(1);
      tidemark::encode<Item>(item, encoder);
    }
    encoder.put_byte(0);
  }
  static T decode(Decoder& decoder) {
    T container;
    while (decoder.get_byte() != 0) container.insert(container.end(), tidemark::decode<Item>(decoder));
    return container;
  }
};

template <detail::Described T>
  requires detail::members_encodable<T>
struct Codec<T> {
  static void encode(const T& value, Encoder& encoder) {
    boost::mp11::mp_for_each<detail::Members<T>>(
        [&](auto member) { tidemark::encode(value.*member.pointer, encoder); });
  }
  static T decode(Decoder& decoder) {
    T value{};
    boost::mp11::mp_for_each<detail::Members<T>>([&](auto member) {
      value.*member.pointer = tidemark::decode<detail::MemberType<T, decltype(member)>>(decoder);
    });
    return value;
  }
};

}  // namespace tidemark
