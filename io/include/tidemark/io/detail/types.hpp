#pragma once

#include <chrono>
#include <concepts>

#include "tidemark/codec.hpp"

namespace tidemark::io::detail {

using tidemark::detail::Described;
using tidemark::detail::Members;
using tidemark::detail::MemberType;

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;

template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
concept SystemTime = std::same_as<T, std::chrono::sys_time<typename T::duration>>;

}  // namespace tidemark::io::detail
