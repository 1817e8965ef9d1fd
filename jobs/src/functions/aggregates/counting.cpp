#include <optional>

#include "functions/aggregates/fold.hpp"

namespace tidemark::jobs {
namespace {

struct Count {
  using State = std::int64_t;
  static constexpr Tag tag = Tag::count;

  static void add(State& count, Timestamp /*time*/, const auto&... /*values*/) { ++count; }
  static void merge(State& into, State from) { into += from; }
  static void negate(State& count) { count = -count; }
  static Value result(State count) { return Value::integer(count); }
};

struct CountTrue {
  using State = std::int64_t;
  static constexpr Tag tag = Tag::count;

  static void add(State& count, Timestamp /*time*/, const Value& truth) {
    count += truth.as_boolean() ? 1 : 0;
  }
  static void merge(State& into, State from) { into += from; }
  static void negate(State& count) { count = -count; }
  static Value result(State count) { return Value::integer(count); }
};

/// `any`, for which one true is `Decisive`, or `all`.
template <bool Decisive>
struct Quantifier {
  using State = std::optional<bool>;
  static constexpr Tag tag = Tag::truth;

  static void add(State& so_far, Timestamp /*time*/, const Value& truth) {
    merge(so_far, truth.as_boolean());
  }
  static void merge(State& into, State from) {
    if (from.has_value() && into != Decisive) into = from;
  }
  static Value result(State truth) { return truth.has_value() ? Value::boolean(*truth) : Value{}; }
};

std::shared_ptr<const Aggregate> bind_count(const Arguments& arguments) {
  return arguments.positions.empty() ? bind_fold<Count, 0>(arguments) : bind_fold<Count>(arguments);
}

constexpr auto counting_table = std::to_array<AggregateFunction>({
    {"count",
     0,
     1,
     {Use::as_read},
     Gives::count,
     bind_count,
     "count()",
     "the number of records, or of an argument's values"},
    {"count_if",
     1,
     1,
     {Use::truth},
     Gives::count,
     bind_fold<CountTrue>,
     "count_if(price > 0)",
     "the number of records that pass the test"},
    {"any",
     1,
     1,
     {Use::truth},
     Gives::truth,
     bind_fold<Quantifier<true>>,
     "any(type = 'purchase')",
     "whether some record passes the test"},
    {"all",
     1,
     1,
     {Use::truth},
     Gives::truth,
     bind_fold<Quantifier<false>>,
     "all(status < 400)",
     "whether every record passes the test"},
});

}  // namespace

std::span<const AggregateFunction> counting_aggregates() { return counting_table; }

}  // namespace tidemark::jobs
