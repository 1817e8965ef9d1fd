#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "tidemark/batch_combiner.hpp"
#include "tidemark/detail/cell.hpp"
#include "tidemark/detail/folds.hpp"
#include "tidemark/detail/interval_join.hpp"
#include "tidemark/detail/lookup.hpp"
#include "tidemark/stateful.hpp"
#include "tidemark/stream.hpp"

namespace tidemark {

/// Two key types whose values can meet, such as `std::string` and `std::string_view`.
template <class A, class B>
concept SameKeyAs = std::same_as<Decoded<A>, Decoded<B>>;

/// A stream with a key for each element. All that `Stream` says of handles and functions holds here too.
/// Keys run in parallel and do not affect each other.
template <Encodable Key, Element T>
class KeyedStream {
 public:
  KeyedStream(Stream<T> stream, detail::KeyFunctions<T> keys) : stream_(stream), keys_(std::move(keys)) {}

  [[nodiscard]] KeyedStream window(Windows windows, const Firing& firing = {}) const {
    return {stream_.window(std::move(windows), firing), keys_};
  }

  template <FunctionOf<T> GapOf>
  [[nodiscard]] KeyedStream window(ElementSessions<GapOf> windows, const Firing& firing = {}) const {
    return {stream_.window(std::move(windows), firing), keys_};
  }

  [[nodiscard]] KeyedStream with_firing(const Firing& firing) const { return window(nullptr, firing); }

  /// A `Keyed` result for each pane of each key's windows. Several combiners give a tuple.
  template <CombinerFor<T>... C>
    requires(sizeof...(C) > 0)
  [[nodiscard]] auto combine(C... combiners) const {
    return add_grouping("combine", detail::bind_together<T>(std::move(combiners)...));
  }

  /// As `combine`, with one call for many elements of a window, and one for a bundle of panes.
  template <BatchCombiner<T> C>
  [[nodiscard]] auto combine_batches(C combiner, const Bundling& bundling = {}) const {
    using Unfinished = Keyed<Decoded<Key>, PartialOf<C, T>>;
    using Output = Keyed<Decoded<Key>, detail::BatchResultOf<C, T>>;
    const auto shared = std::make_shared<const C>(std::move(combiner));
    const auto extract = [shared](Bundle<Unfinished, Output>& panes) {
      detail::extract_bundle<Decoded<Key>, C, T>(*shared, panes);
    };
    const Stream<Unfinished> panes =
        add_grouping("combine_batches", detail::PartialFold<C, T>{shared, bundling.size});
    return StageOutput<Output, T>{detail::add_bundles(
        panes.port(), "extract",
        detail::bundle_step<Unfinished, Output>(detail::BundleUse::after_stage, extract, bundling))};
  }

  /// Each pane's elements as a `std::vector`, in the order of `collect()`.
  [[nodiscard]] auto group() const
    requires Encodable<T>
  {
    return add_grouping("group", detail::Collect<T>{});
  }

  /// Groups several streams, windowed alike, into a tuple with a `std::vector` for each.
  template <SameKeyAs<Key>... K, Encodable... U>
  [[nodiscard]] auto co_group(const KeyedStream<K, U>&... others) const {
    return unite(others...).add_grouping("co_group", detail::CoGroup<T, U...>{});
  }

  /// Emits each pair of equal key whose times are `within` each other as soon as both have come, at the later
  /// of the two times. An element behind the watermark by more than the allowed lateness is late.
  template <SameKeyAs<Key> K, Encodable Right>
  [[nodiscard]] auto join(const KeyedStream<K, Right>& right, Within within) const {
    return add_join<false>(right, within);
  }

  /// As `join`, and emits each left element that found no match once none can come. Its time is then the end
  /// of its interval.
  template <SameKeyAs<Key> K, Encodable Right>
  [[nodiscard]] auto left_join(const KeyedStream<K, Right>& right, Within within) const {
    return add_join<true>(right, within);
  }

  /// Gives each element the row of `table` that has its key and was valid at its event time, or none. A row
  /// is valid from its own time until it is retracted; in a table that retracts nothing, until the next of
  /// its key. An element keeps its time and window, and waits until the table's watermark is past it, or the
  /// table is idle.
  ///
  /// Rows are kept for the allowed lateness, and for as long as a later window could count an element. One
  /// that is further behind is late, if the row that it needs may have been freed.
  template <SameKeyAs<Key> K, detail::RoundTrips Row>
    requires detail::RoundTrips<T>
  [[nodiscard]] auto lookup(const KeyedStream<K, Row>& table) const {
    const auto [sides, keys] = tag(table);
    return StageOutput<Joined<T, std::optional<Row>>, std::variant<T, Row>>{
        detail::add_lookup(sides[0].port(), sides[1].port(), {keys.all, detail::signature<Key>()},
                           detail::lookup_codec<T, Row>())};
  }

  /// Passes an element on at once, unless one of its key that passed is no more than `within` from it in
  /// event time. That one is remembered for as long as a later window could count a repeat. Where no window
  /// bounds that, an element is late once the watermark is `within` and the allowed lateness past it.
  [[nodiscard]] StageOutput<T, T> deduplicate(Duration within) const {
    return add_stateful<T>("deduplicate", detail::make_deduplicator(within));
  }

  /// Keeps a `State` and named timers for each key in each window, which must not be a session. The context
  /// is a `StatefulContext<Key, State, Output>`, and a key's calls come in order, one at a time:
  ///
  ///     on_element(const T&, context)
  ///     on_timer(std::string_view name, context)
  ///     on_expiry(context)                          // for state that is left when its window expires
  template <Encodable State, Element Output, class Context = StatefulContext<Key, State, Output>,
            std::invocable<const T&, Context&> OnElement,
            std::invocable<std::string_view, Context&> OnTimer = detail::NoCallback,
            std::invocable<Context&> OnExpiry = detail::NoCallback>
  [[nodiscard]] StageOutput<Output, T> stateful(OnElement on_element, OnTimer on_timer = {},
                                                OnExpiry on_expiry = {}) const {
    return add_stateful<Output>(
        "stateful",
        std::make_unique<detail::CallbackHandler<T, State, Context, OnElement, OnTimer, OnExpiry>>(
            std::move(on_element), std::move(on_timer), std::move(on_expiry)));
  }

  /// As `stateful`, for a function whose calls are costly. `function(calls)` takes a `std::span` of
  /// `StatefulCall` for many keys, and should serve them in order. They are either elements, or timers of
  /// which no two share a key and window. Timers fire between bundles of elements, as in Beam.
  ///
  /// Threads divide the keys, so which of them share a call must not change what the function does for each.
  template <Encodable State, Element Output, std::invocable<std::span<StatefulCall<Key, T, State, Output>>> F>
  [[nodiscard]] StageOutput<Output, T> stateful_batches(F function, const Bundling& bundling = {}) const {
    const auto at_once = [](Bundle<T, T>& bundle) {
      for (std::size_t i = 0; i < bundle.size(); ++i) bundle.emit_at_finish(bundle.value(i), bundle.stamp(i));
    };
    const Stream<T> bundled{
        detail::add_bundles(stream_.port(), "bundle",
                            detail::bundle_step<T, T>(detail::BundleUse::before_stage, at_once, bundling))};
    return KeyedStream{bundled, keys_}.template add_stateful<Output>(
        "stateful_batches",
        std::make_unique<detail::BatchHandler<Key, T, State, Output, F>>(std::move(function)));
  }

  /// Returns `composite(*this)`, so that a reusable chain of steps reads as one.
  template <std::invocable<const KeyedStream&> F>
  auto apply(const F& composite) const {
    return composite(*this);
  }

 private:
  template <Encodable, Element>
  friend class KeyedStream;

  [[nodiscard]] detail::KeyEncoder key_encoder() const { return {keys_.all, detail::signature<Key>()}; }

  template <class C>
  auto add_grouping(const char* kind, C combiner) const {
    using Output = detail::PaneValue<Key, ResultOf<C>>;
    return StageOutput<Output, T>{detail::add_grouping(
        stream_.port(), kind, key_encoder(),
        std::make_unique<detail::AggregatorOf<Key, T, C>>(std::move(combiner)), detail::make_column<Output>)};
  }

  template <class Output>
  StageOutput<Output, T> add_stateful(const char* kind, std::unique_ptr<detail::Handler> handler) const {
    return StageOutput<Output, T>{detail::add_stateful(stream_.port(), kind, key_encoder(),
                                                       std::move(handler), detail::make_column<Output>)};
  }

  template <bool KeepsUnmatched, class K, class Right>
  auto add_join(const KeyedStream<K, Right>& right, Within within) const {
    using Join = detail::IntervalJoin<Key, T, Right, KeepsUnmatched>;
    auto join = std::make_unique<Join>(within);
    return unite(right).template add_stateful<typename Join::Output>("join", std::move(join));
  }

  /// Unites the streams into one keyed stream of variants, whose index tells which stream each came from.
  template <class... K, class... U>
  auto unite(const KeyedStream<K, U>&... others) const {
    const auto [tagged, keys] = tag(others...);
    return KeyedStream<Key, std::variant<T, U...>>{flatten(tagged), keys};
  }

  /// Returns each stream as a stream of those variants, and the key functions for all.
  template <class... K, class... U>
  auto tag(const KeyedStream<K, U>&... others) const {
    using Either = std::variant<T, U...>;
    const std::tuple parts{*this, others...};
    std::vector<Stream<Either>> tagged;
    boost::mp11::mp_for_each<boost::mp11::mp_iota_c<1 + sizeof...(U)>>([&]<class Index>(Index) {
      tagged.push_back(std::get<Index::value>(parts).stream_.map(
          [](const auto& value) { return Either{std::in_place_index<Index::value>, value}; }));
    });
    const auto encode_key = [parts](const Either& either, Encoder& encoder) {
      boost::mp11::mp_with_index<1 + sizeof...(U)>(
          either.index(), [&](auto i) { std::get<i>(parts).keys_.one(std::get<i>(either), encoder); });
    };
    return std::pair{tagged, detail::key_functions<Either>(encode_key)};
  }

  Stream<T> stream_;
  detail::KeyFunctions<T> keys_;
};

}  // namespace tidemark
