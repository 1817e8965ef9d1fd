#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tidemark/combiner.hpp"

namespace tidemark::detail {

/// What a combiner folds when it is given a `V`: an optional's contents, and its own copy of a view.
template <class V>
struct FoldedType : std::type_identity<V> {};
template <class V>
struct FoldedType<std::optional<V>> : FoldedType<V> {};
template <>
struct FoldedType<std::string_view> : std::type_identity<std::string> {};

template <class Field, class T>
using FoldedOf = typename FoldedType<std::remove_cvref_t<std::invoke_result_t<const Field&, const T&>>>::type;

/// Applies a combiner to one field of each element, skipping empty optionals.
template <class T, class Field, class Inner>
class OnField {
  using Accumulator = AccumulatorOf<Inner>;
  using Value = FoldedOf<Field, T>;

 public:
  OnField(Field field, Inner inner) : field_(std::move(field)), inner_(std::move(inner)) {}

  [[nodiscard]] bool commutative() const { return is_commutative(inner_); }
  [[nodiscard]] Accumulator create() const { return inner_.create(); }
  [[nodiscard]] auto extract(const Accumulator& accumulator) const { return inner_.extract(accumulator); }
  void merge(Accumulator& into, const Accumulator& from) const { inner_.merge(into, from); }

  void add(Accumulator& into, const T& element, Timestamp time) const {
    use(std::invoke(field_, element), [&](const Value& value) { add_element(inner_, into, value, time); });
  }

  void retract(Accumulator& from, const T& element, Timestamp time) const
    requires Retractable<Inner, Value>
  {
    use(std::invoke(field_, element),
        [&](const Value& value) { retract_element(inner_, from, value, time); });
  }

 private:
  template <class V, class Use>
  static void use(const V& value, const Use& take) {
    if constexpr (std::is_same_v<V, Value>) {
      take(value);
    } else if constexpr (std::is_same_v<V, std::string_view>) {
      take(Value{value});
    } else if (value) {
      use(*value, take);
    }
  }

  Field field_;
  Inner inner_;
};

template <template <class> class Fold, class Field, class... Parameter>
struct FieldFactory {
  Field field;
  std::tuple<Parameter...> parameters{};

  template <class T>
    requires std::invocable<const Field&, const T&> && requires { typename Fold<FoldedOf<Field, T>>; }
  [[nodiscard]] auto bind() const {
    using Inner = Fold<FoldedOf<Field, T>>;
    return OnField<T, Field, Inner>{field, std::make_from_tuple<Inner>(parameters)};
  }
};

/// Several combiners over the same elements, with a tuple of their results.
template <class T, class... C>
class Together {
  using Accumulator = std::tuple<AccumulatorOf<C>...>;

 public:
  explicit Together(C... combiners) : combiners_(std::move(combiners)...) {}

  [[nodiscard]] bool commutative() const {
    return std::apply([](const C&... combiner) { return (is_commutative(combiner) && ...); }, combiners_);
  }

  [[nodiscard]] Accumulator create() const {
    return std::apply([](const C&... combiner) { return Accumulator{combiner.create()...}; }, combiners_);
  }

  void add(Accumulator& into, const T& element, Timestamp time) const {
    each([&](auto i) { add_element(std::get<i>(combiners_), std::get<i>(into), element, time); });
  }

  void retract(Accumulator& from, const T& element, Timestamp time) const
    requires(Retractable<C, T> && ...)
  {
    each([&](auto i) { retract_element(std::get<i>(combiners_), std::get<i>(from), element, time); });
  }

  void merge(Accumulator& into, const Accumulator& from) const {
    each([&](auto i) { std::get<i>(combiners_).merge(std::get<i>(into), std::get<i>(from)); });
  }

  [[nodiscard]] auto extract(const Accumulator& accumulator) const {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple<ResultOf<C>...>{std::get<I>(combiners_).extract(std::get<I>(accumulator))...};
    }(std::index_sequence_for<C...>{});
  }

 private:
  template <class Visit>
  static void each(const Visit& visit) {
    boost::mp11::mp_for_each<boost::mp11::mp_iota_c<sizeof...(C)>>(visit);
  }

  std::tuple<C...> combiners_;
};

template <class T, class... C>
// NOLINTNEXTLINE(performance-unnecessary-value-param): a factory is only read, but a combiner is moved.
auto bind_together(C... combiners) {
  if constexpr (sizeof...(C) == 1) {
    return bind_combiner<T>(std::move(combiners)...);
  } else {
    return Together<T, decltype(bind_combiner<T>(combiners))...>{bind_combiner<T>(std::move(combiners))...};
  }
}

}  // namespace tidemark::detail
