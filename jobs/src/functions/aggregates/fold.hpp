#pragma once

#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include "functions/aggregates/aggregate.hpp"
#include "functions/kernel.hpp"
#include "tidemark/detail/prefetch.hpp"

// Makes an `Aggregate` of a *fold*, which says only what one value does to one state:
//
//     using State = …;                  // with a `Codec`, or with `save` and a static `load`
//     static constexpr Tag tag = …;
//     void add(State&, Timestamp, const Value&...) const;
//     void merge(State& into, const State& from) const;
//     Value result(const State&) const;
//
// It may also have a constructor from the `Arguments`; `add_all`, to take a whole vector by itself;
// `is_ordered`, if `merge` is not commutative; `negate(State&)`, if merging the result undoes a state
// exactly; and `former_tag` and `migrate`, to read an earlier form of state.

namespace tidemark::jobs {

/// Begins each stored state, so none may change.
enum class Tag : std::uint8_t {
  count = 0,
  rounded_sum = 1,
  rounded_mean = 2,
  extreme = 3,
  first = 4,
  last = 5,
  counts_by_value = 6,
  quantile = 7,
  list = 8,
  sum = 9,
  mean = 10,
  distinct = 11,
  collect = 12,
  stddev = 13,
  truth = 14,
  arg_extreme = 15,
  distinct_sketch = 16,
  funnel = 17,
};

template <class Fold>
concept OrderedFold = Fold::is_ordered;

template <class Fold>
concept InvertibleFold = requires(typename Fold::State& state) { Fold::negate(state); };

template <class State>
[[nodiscard]] State& state_at(void* accumulator, std::size_t offset = 0) {
  return *std::launder(reinterpret_cast<State*>(static_cast<std::byte*>(accumulator) + offset));
}

template <class Fold, std::size_t Arity>
class FoldAggregate final : public Aggregate {
  using State = typename Fold::State;
  using Additions = tidemark::detail::Additions;
  static_assert(alignof(State) <= alignof(std::int64_t));

 public:
  FoldAggregate(Fold fold, std::vector<std::size_t> positions)
      : fold_(std::move(fold)), positions_(std::move(positions)) {}

  [[nodiscard]] Traits traits() const override {
    return {sizeof(State), !std::is_trivially_destructible_v<State>, !OrderedFold<Fold>,
            InvertibleFold<Fold>};
  }

  void create(void* state) const override { new (state) State{}; }
  void destroy(void* state) const noexcept override { std::destroy_at(&state_at<State>(state)); }

  void add(const Additions& additions, std::size_t offset) const override {
    if constexpr (Arity == 0) {
      for (const auto& each : additions.list) fold_.add(state_at<State>(each.accumulator, offset), {});
    } else if constexpr (Arity == 2) {
      const std::array both{argument(additions, 0), argument(additions, 1)};
      add_each(additions, offset, Cursor{both[0]}, Cursor{both[1]});
    } else if constexpr (requires { &Fold::add_all; }) {
      fold_.add_all(additions, offset, argument(additions, 0));
    } else {
      const Operand values = argument(additions, 0);
      if (!values.vector().holds_only(Value::Kind::integer))
        return add_each(additions, offset, Cursor{values});
      add_each(additions, offset, Integers{values.vector().words()});
    }
  }

  void add_kept(void* state, const Row& row, Timestamp time) const override {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      add_unless_absent(state_at<State>(state), time, row.at(positions_[I])...);
    }(std::make_index_sequence<Arity>{});
  }

  void subtract(void* state, const Row& row) const override {
    if constexpr (InvertibleFold<Fold>) {
      State alone{};
      add_kept(&alone, row, {});
      Fold::negate(alone);
      merge(state, &alone);
    }
  }

  void merge(void* into, const void* from) const override { fold_.merge(state_at<State>(into), typed(from)); }
  [[nodiscard]] Value result(const void* state) const override { return fold_.result(typed(state)); }

  void save(const void* state, Encoder& out) const override {
    out.put_byte(static_cast<std::uint8_t>(Fold::tag));
    if constexpr (Encodable<State>) {
      encode(typed(state), out);
    } else {
      typed(state).save(out);
    }
  }

  [[nodiscard]] bool load(void* state, Decoder& in) const override {
    const auto tag = static_cast<Tag>(in.get_byte());
    if constexpr (requires { Fold::former_tag; }) {
      if (tag == Fold::former_tag) {
        state_at<State>(state) = fold_.migrate(in);
        return true;
      }
    }
    if (tag != Fold::tag) return false;
    if constexpr (Encodable<State>) {
      state_at<State>(state) = decode<State>(in);
    } else {
      state_at<State>(state) = State::load(in);
    }
    return true;
  }

 private:
  /// Stands in for a `Cursor`, so that the compiler knows the kind.
  struct Integers {
    std::span<const std::int64_t> words;

    Value operator[](std::size_t row) const {
      tidemark::detail::prefetch_to_read_after(&words[row]);
      return Value::integer(words[row]);
    }
  };

  static const State& typed(const void* state) { return *std::launder(static_cast<const State*>(state)); }

  [[nodiscard]] Operand argument(const Additions& additions, std::size_t index) const {
    return Operand::borrowed(tidemark::detail::values_of<Row>(additions.values).field(positions_[index]),
                             nullptr);
  }

  template <class... Values>
  void add_unless_absent(State& state, Timestamp time, const Values&... values) const {
    if (!(is_absent(values) || ...)) fold_.add(state, time, values...);
  }

  template <class... Cursors>
  [[gnu::flatten]] void add_each(const Additions& additions, std::size_t offset, Cursors... cursors) const {
    for (const auto [accumulator, element, row] : additions.list)
      add_unless_absent(state_at<State>(accumulator, offset), additions.times[element], cursors[row]...);
  }

  Fold fold_;
  std::vector<std::size_t> positions_;
};

template <class Fold, std::size_t Arity = 1>
[[nodiscard]] std::shared_ptr<const Aggregate> bind_fold(const Arguments& arguments) {
  if constexpr (std::is_empty_v<Fold>) {
    return std::make_shared<FoldAggregate<Fold, Arity>>(Fold{}, arguments.positions);
  } else {
    return std::make_shared<FoldAggregate<Fold, Arity>>(Fold(arguments), arguments.positions);
  }
}

}  // namespace tidemark::jobs
