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

}  // namespace tidemark
