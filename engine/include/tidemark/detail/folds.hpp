#pragma once

#include <boost/mp11/algorithm.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "tidemark/combiner.hpp"
#include "tidemark/quantile_sketch.hpp"

// The built-in combiners, over bare values. `combiners.hpp` says what each means.

namespace tidemark::detail {

struct Commutative {
  static bool commutative() { return true; }
};

[[noreturn]] void throw_sum_overflow();

template <class V>
struct Count : Commutative {
  static std::int64_t create() { return 0; }
  static void add(std::int64_t& count, const V& /*value*/) { ++count; }
  static void retract(std::int64_t& count, const V& /*value*/) { --count; }
  static void merge(std::int64_t& into, std::int64_t from) { into += from; }
  static std::int64_t extract(std::int64_t count) { return count; }
};

template <class V>
concept Summable = std::integral<V> || requires(V total, const V& value) {
  total += value;
  total -= value;
};

template <class V>
concept Numeric = requires(const V& value) { static_cast<double>(value); };

template <Summable V>
struct Sum : Commutative {
  using Total = std::conditional_t<std::floating_point<V>, double, V>;

  static Total create() { return {}; }
  static void add(Total& total, const V& value) { total += value; }
  static void retract(Total& total, const V& value) { total -= value; }
  static void merge(Total& into, const Total& from) { into += from; }
  static Total extract(const Total& total) { return total; }
};

template <Summable V>
  requires std::integral<V>
struct Sum<V> : Commutative {
  static std::int64_t create() { return 0; }
  static void add(std::int64_t& total, V value) {
    if (__builtin_add_overflow(total, +value, &total)) throw_sum_overflow();
  }
  static void retract(std::int64_t& total, V value) {
    if (__builtin_sub_overflow(total, +value, &total)) throw_sum_overflow();
  }
  static void merge(std::int64_t& into, std::int64_t from) { Sum<std::int64_t>::add(into, from); }
  static std::int64_t extract(std::int64_t total) { return total; }
};

template <Numeric V>
struct Mean : Commutative {
  using SumAndCount = std::pair<double, std::int64_t>;

  static SumAndCount create() { return {}; }
  static void add(SumAndCount& mean, const V& value) { merge(mean, {static_cast<double>(value), 1}); }
  static void retract(SumAndCount& mean, const V& value) { merge(mean, {-static_cast<double>(value), -1}); }
  static void merge(SumAndCount& into, const SumAndCount& from) {
    into.first += from.first;
    into.second += from.second;
  }
  static double extract(const SumAndCount& mean) {
    if (mean.second == 0) return std::numeric_limits<double>::quiet_NaN();
    return mean.first / static_cast<double>(mean.second);
  }
};

/// NaN has no place in an order, and would make a result depend on where it came.
template <class V>
bool is_unordered(const V& value) {
  if constexpr (std::floating_point<V>) {
    return std::isnan(value);
  } else {
    return false;
  }
}

template <class V, std::predicate<const V&, const V&> Beats>
struct Extremum : Commutative {
  static std::optional<V> create() { return {}; }
  static void add(std::optional<V>& best, const V& value) {
    if (!is_unordered(value) && (!best || Beats{}(value, *best))) best = value;
  }
  static void merge(std::optional<V>& into, const std::optional<V>& from) {
    if (from) add(into, *from);
  }
  static std::optional<V> extract(const std::optional<V>& best) { return best; }
};

template <class V>
using Min = Extremum<V, std::less<>>;
template <class V>
using Max = Extremum<V, std::greater<>>;

/// First and last are commutative, since elements of equal time reach one accumulator in input order.
template <class V, class Replaces>
struct ByTime : Commutative {
  using Held = std::optional<std::pair<Timestamp, V>>;

  static Held create() { return {}; }
  static void add(Held& held, const V& value, Timestamp time) {
    if (!held || Replaces{}(time, held->first)) held.emplace(time, value);
  }
  static void merge(Held& into, const Held& from) {
    if (from) add(into, from->second, from->first);
  }
  static std::optional<V> extract(const Held& held) {
    return held ? std::optional{held->second} : std::nullopt;
  }
};

template <class V>
using First = ByTime<V, std::less<>>;
template <class V>
using Last = ByTime<V, std::greater_equal<>>;

template <class V>
  requires std::predicate<std::less<>, const V&, const V&>
struct CountDistinct : Commutative {
  using Counts = std::map<V, std::int64_t>;

  static Counts create() { return {}; }
  static void add(Counts& counts, const V& value) {
    if (!is_unordered(value)) ++counts[value];
  }
  static void retract(Counts& counts, const V& value) {
    if (!is_unordered(value) && --counts[value] == 0) counts.erase(value);
  }
  static void merge(Counts& into, const Counts& from) {
    for (const auto& [value, count] : from) into[value] += count;
  }
  static std::int64_t extract(const Counts& counts) { return std::ssize(counts); }
};

template <Numeric V>
struct Quantile : Commutative {
  explicit Quantile(double fraction) : fraction_(fraction) {}

  static QuantileSketch create() { return {}; }
  static void add(QuantileSketch& sketch, const V& value) { sketch.add(static_cast<double>(value)); }
  static void retract(QuantileSketch& sketch, const V& value) { sketch.add(static_cast<double>(value), -1); }
  static void merge(QuantileSketch& into, const QuantileSketch& from) { into.merge(from); }
  [[nodiscard]] double extract(const QuantileSketch& sketch) const { return sketch.quantile(fraction_); }

 private:
  double fraction_;
};

template <class V>
struct Collect {
  static std::vector<V> create() { return {}; }
  static void add(std::vector<V>& values, const V& value) { values.push_back(value); }
  static void merge(std::vector<V>& into, const std::vector<V>& from) {
    into.insert(into.end(), from.begin(), from.end());
  }
  static std::vector<V> extract(const std::vector<V>& values) { return values; }
};

/// Whether the encoding of `a` sorts before that of `b`.
template <class V>
bool encodes_lower(const V& a, const V& b) {
  Encoder first;
  Encoder second;
  encode(a, first);
  encode(b, second);
  return first.bytes() < second.bytes();
}

template <class V, class Score>
struct Top : Commutative {
  Top(std::size_t count, Score score) : count_(count), score_(std::move(score)) {}

  static std::vector<V> create() { return {}; }
  void add(std::vector<V>& best, const V& value) const {
    if (is_unordered(std::invoke(score_, value))) return;
    const auto ahead = [this](const V& a, const V& b) {
      const auto& first = std::invoke(score_, a);
      const auto& second = std::invoke(score_, b);
      return second < first || (!(first < second) && encodes_lower(a, b));
    };
    if (best.size() == count_) {
      if (!ahead(value, best.back())) return;
      best.pop_back();
    }
    best.insert(std::upper_bound(best.begin(), best.end(), value, ahead), value);
  }
  void merge(std::vector<V>& into, const std::vector<V>& from) const {
    for (const V& value : from) add(into, value);
  }
  static std::vector<V> extract(const std::vector<V>& best) { return best; }

 private:
  std::size_t count_;
  Score score_;
};

/// Collects variants, and sorts them by alternative when a pane fires.
template <class... T>
struct CoGroup : Collect<std::variant<T...>> {
  static std::tuple<std::vector<T>...> extract(const std::vector<std::variant<T...>>& elements) {
    std::tuple<std::vector<T>...> groups;
    for (const auto& element : elements) {
      boost::mp11::mp_with_index<sizeof...(T)>(
          element.index(), [&](auto i) { std::get<i>(groups).push_back(std::get<i>(element)); });
    }
    return groups;
  }
};

}  // namespace tidemark::detail
