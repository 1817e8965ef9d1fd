#pragma once

#include <concepts>
#include <utility>

#include "tidemark/codec.hpp"
#include "tidemark/time.hpp"

namespace tidemark {

template <class C>
using AccumulatorOf = decltype(std::declval<const C&>().create());

template <class C>
using ResultOf =
    std::remove_cvref_t<decltype(std::declval<const C&>().extract(std::declval<const AccumulatorOf<C>&>()))>;

/// Folds the elements of a window into a result: Beam's `CombineFn`. All its members are `const`, and several
/// threads call them at once, each on accumulators of its own.
///
///     Accumulator create() const;                                // needs a Codec
///     void add(Accumulator&, const T&, Timestamp) const;         // the time may be left out
///     void merge(Accumulator& into, const Accumulator&) const;   // `into` is from the earlier window
///     Result extract(const Accumulator&) const;                  // must cope with an empty accumulator
///
/// Two more are optional:
///
///     // True if neither the order of elements nor their division among accumulators changes the result,
///     // rounding aside. Sliding windows then share one accumulator a slice.
///     bool commutative() const;
///
///     // Undoes an `add`. A combiner without it takes retractions by keeping its elements.
///     void retract(Accumulator&, const T&, Timestamp) const;     // the time may be left out
///
/// Elements of equal event time always reach the same accumulator, in input order.
template <class C, class T>
concept Combiner =
    requires(const C& combiner, AccumulatorOf<C>& into, const AccumulatorOf<C>& from, const T& element) {
      combiner.merge(into, from);
      { combiner.extract(from) } -> std::copy_constructible;
      requires requires { combiner.add(into, element); } ||
                   requires { combiner.add(into, element, Timestamp{}); };
      requires Encodable<AccumulatorOf<C>>;
    };

/// A description of a combiner, such as `sum()`, that becomes one once the element type is known.
template <class F, class T>
concept CombinerFactory = requires(const F& factory) {
  { factory.template bind<T>() } -> Combiner<T>;
};

/// Anything that `combine` takes: a combiner, or a factory of one.
template <class C, class T>
concept CombinerFor = CombinerFactory<C, T> || Combiner<C, T>;

namespace detail {

template <class T, CombinerFactory<T> F>
auto bind_combiner(const F& factory) {
  return factory.template bind<T>();
}

template <class T, Combiner<T> C>
  requires(!CombinerFactory<C, T>)
C bind_combiner(C combiner) {
  return combiner;
}

template <class C, class T>
concept Retractable = requires(const C& combiner, AccumulatorOf<C>& from, const T& element) {
  requires requires { combiner.retract(from, element); } ||
               requires { combiner.retract(from, element, Timestamp{}); };
};

template <class C>
bool is_commutative(const C& combiner) {
  if constexpr (requires { combiner.commutative(); }) {
    return combiner.commutative();
  } else {
    return false;
  }
}

template <class C, class T>
void add_element(const C& combiner, AccumulatorOf<C>& into, const T& element, Timestamp time) {
  if constexpr (requires { combiner.add(into, element, time); }) {
    combiner.add(into, element, time);
  } else {
    combiner.add(into, element);
  }
}

template <class C, class T>
void retract_element(const C& combiner, AccumulatorOf<C>& from, const T& element, Timestamp time) {
  if constexpr (requires { combiner.retract(from, element, time); }) {
    combiner.retract(from, element, time);
  } else {
    combiner.retract(from, element);
  }
}

}  // namespace detail
}  // namespace tidemark
