#pragma once

#include <boost/describe/class.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "tidemark/bundle.hpp"
#include "tidemark/combiner.hpp"

namespace tidemark {

/// What a window has so far: accumulators to merge, and then elements to add, each in order. Either or both
/// may be empty.
template <class Accumulator, class T>
struct Partial {
  std::vector<Accumulator> accumulators;
  std::vector<T> elements;

  friend bool operator==(const Partial&, const Partial&) = default;
  BOOST_DESCRIBE_CLASS(Partial, (), (accumulators, elements), (), ())
};

template <class C, class T>
using PartialOf = Partial<typename C::Accumulator, T>;

/// A combiner whose calls are costly, such as those into another language. A window keeps its elements until
/// it has a bundle's worth to `fold`, and the panes of many keys and windows are extracted together.
///
///     using Accumulator = ...;                                   // needs a Codec; bytes are a std::string
///     Accumulator fold(const Partial<Accumulator, T>&) const;    // on several threads at once
///     std::vector<Result> extract(std::span<const Partial<Accumulator, T>>) const;   // one result for each
///
/// It may have `commutative()`, as a `Combiner` may.
template <class C, class T>
concept BatchCombiner = requires(const C& combiner, std::span<const PartialOf<C, T>> partials) {
  { combiner.fold(partials.front()) } -> std::same_as<typename C::Accumulator>;
  { combiner.extract(partials).front() } -> std::copy_constructible;
  requires Encodable<PartialOf<C, T>>;
};

namespace detail {

template <class C, class T>
using BatchResultOf =
    typename decltype(std::declval<const C&>().extract(std::span<const PartialOf<C, T>>{}))::value_type;

/// Throws `Error` unless `extract` gave one result for each partial.
void check_extracted(std::size_t results, std::size_t partials);

/// The part of a `BatchCombiner` that runs in a grouping. Its panes are the partials themselves.
template <class C, class T>
class PartialFold {
  using Held = PartialOf<C, T>;

 public:
  PartialFold(std::shared_ptr<const C> combiner, std::size_t size)
      : combiner_(std::move(combiner)), size_(size) {}

  [[nodiscard]] bool commutative() const { return is_commutative(*combiner_); }
  static Held create() { return {}; }
  static Held extract(const Held& held) { return held; }

  void add(Held& held, const T& element) const {
    held.elements.push_back(element);
    if (held.elements.size() >= size_) fold(held);
  }

  void merge(Held& into, const Held& from) const {
    // Folding first keeps the order: the incoming accumulators would otherwise overtake the elements.
    if (!from.accumulators.empty() && !into.elements.empty() && !commutative()) fold(into);
    into.accumulators.insert(into.accumulators.end(), from.accumulators.begin(), from.accumulators.end());
    into.elements.insert(into.elements.end(), from.elements.begin(), from.elements.end());
    if (into.accumulators.size() + into.elements.size() > size_) fold(into);
  }

 private:
  void fold(Held& held) const { held = {{combiner_->fold(held)}, {}}; }

  std::shared_ptr<const C> combiner_;
  std::size_t size_;
};

/// The part of a `BatchCombiner` that runs after the grouping, on a bundle of panes.
template <class Key, class C, class T>
void extract_bundle(const C& combiner,
                    Bundle<Keyed<Key, PartialOf<C, T>>, Keyed<Key, BatchResultOf<C, T>>>& panes) {
  std::vector<PartialOf<C, T>> partials;
  partials.reserve(panes.size());
  for (std::size_t i = 0; i < panes.size(); ++i) partials.push_back(panes.value(i).value);
  auto results = combiner.extract(std::span<const PartialOf<C, T>>{partials});
  check_extracted(results.size(), partials.size());
  for (std::size_t i = 0; i < panes.size(); ++i) panes.emit(i, {panes.value(i).key, std::move(results[i])});
}

}  // namespace detail
}  // namespace tidemark
