#include <functional>
#include <optional>
#include <tuple>

#include "functions/aggregates/fold.hpp"
#include "functions/order.hpp"

// The aggregates that give one of their values. Those that go by time are commutative too, since records of
// one time reach one accumulator, in input order.

namespace tidemark::jobs {
namespace {

/// `Beats` is `std::less` for the least, and `std::greater` for the greatest.
template <class Beats>
struct MinOrMax {
  using State = Value;
  static constexpr Tag tag = Tag::extreme;

  explicit MinOrMax(const Arguments& arguments) : type(arguments.types.front()) {}

  void add(Value& best, Timestamp /*time*/, const Value& value) const {
    if (best.is_null() || beats(value, best)) best = value;
  }

  void merge(Value& into, const Value& from) const {
    if (!from.is_null()) add(into, {}, from);
  }

  static Value result(const Value& best) { return best; }

  [[nodiscard]] bool beats(const Value& value, const Value& best) const {
    if (value.kind() == Value::Kind::integer && best.kind() == Value::Kind::integer)
      return Beats{}(value.as_integer(), best.as_integer());
    if (value.kind() == Value::Kind::real && best.kind() == Value::Kind::real &&
        value.as_real() != best.as_real())
      return Beats{}(value.as_real(), best.as_real());
    const std::weak_ordering order = total_order(value, best, type);
    return Beats{}(std::is_gt(order), std::is_lt(order));
  }

  Type type;
};

/// The first argument where the second is best. A tie goes to the earliest record.
template <class Beats>
struct ArgMinOrMax {
  using State = std::tuple<Value, Value, Timestamp>;
  static constexpr Tag tag = Tag::arg_extreme;

  explicit ArgMinOrMax(const Arguments& arguments) : type(arguments.types.back()) {}

  void add(State& state, Timestamp time, const Value& value, const Value& score) const {
    const auto& [held, best, best_time] = state;
    if (!best.is_null()) {
      const std::weak_ordering order = order_by_value(score, best, type);
      if (std::is_eq(order) ? time >= best_time : !Beats{}(std::is_gt(order), std::is_lt(order))) return;
    }
    state = {value, score, time};
  }

  void merge(State& into, const State& from) const {
    if (const auto& [value, score, time] = from; !score.is_null()) add(into, time, value, score);
  }

  static Value result(const State& state) { return std::get<0>(state); }

  Type type;
};

template <class Replaces, Tag Stored>
struct FirstOrLast {
  using State = std::optional<std::pair<Timestamp, Value>>;
  static constexpr Tag tag = Stored;

  static void add(State& held, Timestamp time, const Value& value) {
    if (!held || Replaces{}(time, held->first)) held.emplace(time, value);
  }

  static void merge(State& into, const State& from) {
    if (from) add(into, from->first, from->second);
  }

  static Value result(const State& held) { return held ? held->second : Value{}; }
};

constexpr auto picking_table = std::to_array<AggregateFunction>({
    {"min",
     1,
     1,
     {Use::ordered},
     Gives::argument,
     bind_fold<MinOrMax<std::less<>>>,
     "min(price)",
     "the least value"},
    {"max",
     1,
     1,
     {Use::ordered},
     Gives::argument,
     bind_fold<MinOrMax<std::greater<>>>,
     "max(price)",
     "the greatest value"},
    {"first",
     1,
     1,
     {Use::as_read},
     Gives::argument,
     bind_fold<FirstOrLast<std::less<>, Tag::first>>,
     "first(page)",
     "the earliest value",
     true},
    {"last",
     1,
     1,
     {Use::as_read},
     Gives::argument,
     bind_fold<FirstOrLast<std::greater_equal<>, Tag::last>>,
     "last(page)",
     "the latest value",
     true},
    {"arg_min",
     2,
     2,
     {Use::as_read, Use::ordered},
     Gives::argument,
     bind_fold<ArgMinOrMax<std::less<>>, 2>,
     "arg_min(product, price)",
     "the first where the second is least"},
    {"arg_max",
     2,
     2,
     {Use::as_read, Use::ordered},
     Gives::argument,
     bind_fold<ArgMinOrMax<std::greater<>>, 2>,
     "arg_max(product, price)",
     "the first where the second is greatest"},
});

}  // namespace

std::span<const AggregateFunction> picking_aggregates() { return picking_table; }

}  // namespace tidemark::jobs
