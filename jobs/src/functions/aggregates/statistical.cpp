#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "functions/aggregates/fold.hpp"
#include "functions/exact.hpp"
#include "tidemark/quantile_sketch.hpp"

// Sums are exact, so no order of records or of merges changes a result, and none overflows.

namespace tidemark::jobs {
namespace {

/// Format 1 stored sums as doubles, which could have overflowed.
Exact stored_real(Decoder& in) {
  constexpr double most = std::numeric_limits<double>::max();
  const double real = in.get_double();
  return Exact::of(Value::real(std::isnan(real) ? 0 : std::clamp(real, -most, most)));
}

struct Total {
  Exact sum;
  std::int64_t count = 0;

  void add(const Value& number) {
    sum += Exact::of(number);
    ++count;
  }

  void merge(const Total& other) {
    sum += other.sum;
    count += other.count;
  }

  void negate() {
    sum = -sum;
    count = -count;
  }

  void save(Encoder& out) const {
    sum.save(out);
    out.put_count(static_cast<std::uint64_t>(count));
  }

  static Total load(Decoder& in) { return {Exact::load(in), static_cast<std::int64_t>(in.get_count())}; }
};

struct Sum {
  using State = Total;
  static constexpr Tag tag = Tag::sum;
  static constexpr Tag former_tag = Tag::rounded_sum;

  explicit Sum(const Arguments& arguments) : rounds(arguments.types.front() == Type::real) {}

  static void add(Total& total, Timestamp /*time*/, const Value& number) { total.add(number); }
  static void merge(Total& into, const Total& from) { into.merge(from); }
  static void negate(Total& total) { total.negate(); }

  [[nodiscard]] Value result(const Total& total) const {
    if (total.count == 0) return {};
    Value sum = total.sum.value();
    const bool is_too_fine = rounds && sum.kind() == Value::Kind::decimal && std::isfinite(sum.as_real());
    return is_too_fine ? Value::real(sum.as_real()) : std::move(sum);
  }

  static Total migrate(Decoder& in) {
    Total total{Exact{in.get_signed()}};
    const Exact fractions = stored_real(in);
    const auto [has_whole, has_fractions] = decode<std::pair<bool, bool>>(in);
    if (has_fractions) total.sum += fractions;
    total.count = has_whole || has_fractions ? 1 : 0;
    return total;
  }

  bool rounds;
};

struct Mean {
  using State = Total;
  static constexpr Tag tag = Tag::mean;
  static constexpr Tag former_tag = Tag::rounded_mean;

  static void add(Total& total, Timestamp /*time*/, const Value& number) { total.add(number); }
  static void merge(Total& into, const Total& from) { into.merge(from); }
  static void negate(Total& total) { total.negate(); }
  static Value result(const Total& total) {
    return total.count == 0 ? Value{} : Value::real(total.sum.divided_by(Exact{total.count}));
  }
  static Total migrate(Decoder& in) { return {stored_real(in), in.get_signed()}; }
};

/// The standard deviation of a sample. With exact sums, the difference of their squares loses no digit.
struct StandardDeviation {
  struct State {
    Total total;
    Exact squares;

    void save(Encoder& out) const {
      total.save(out);
      squares.save(out);
    }
    static State load(Decoder& in) { return {Total::load(in), Exact::load(in)}; }
  };
  static constexpr Tag tag = Tag::stddev;

  static void add(State& state, Timestamp /*time*/, const Value& number) {
    const Exact exact = Exact::of(number);
    state.squares += exact * exact;
    state.total.merge({exact, 1});
  }

  static void merge(State& into, const State& from) {
    into.total.merge(from.total);
    into.squares += from.squares;
  }

  static void negate(State& state) {
    state.total.negate();
    state.squares = -state.squares;
  }

  static Value result(const State& state) {
    const auto& [sum, count] = state.total;
    if (count < 2) return {};
    Exact spread = Exact{count} * state.squares;
    spread += -(sum * sum);
    // The variance can be beyond the range of a double, though its root is not.
    const Exact pairs = Exact{count} * Exact{count - 1};
    const double variance = spread.divided_by(pairs);
    if (std::isnormal(variance)) return Value::real(std::sqrt(variance));
    const double unit = std::isinf(variance) ? 1e200 : 1e-200;
    const Exact exact_unit = Exact::of(Value::real(unit));
    return Value::real(std::sqrt(spread.divided_by(pairs * exact_unit * exact_unit)) * unit);
  }
};

/// The number that `std::nth_element` would find, which spends most of its time on branches that it guesses
/// wrong. This has none on the numbers: each round keeps those on one side of a pivot.
double nth_least(const std::vector<double>& all, std::size_t rank) {
  static thread_local std::vector<double> scratch;
  scratch.resize(std::max(scratch.size(), 2 * all.size()));
  double* const lower = scratch.data();
  double* const higher = lower + all.size();
  for (std::span<const double> numbers = all;;) {
    const double pivot = std::clamp(numbers[numbers.size() / 2], std::min(numbers.front(), numbers.back()),
                                    std::max(numbers.front(), numbers.back()));
    std::size_t below = 0;
    std::size_t above = 0;
    for (const double number : numbers) {
      lower[below] = higher[above] = number;
      below += number < pivot ? 1 : 0;
      above += number > pivot ? 1 : 0;
    }
    const std::size_t up_to = numbers.size() - above;
    if (rank >= below && rank < up_to) return pivot;
    numbers = rank < below ? std::span{lower, below} : std::span{higher, above};
    if (rank >= up_to) rank -= up_to;
  }
}

/// A `QuantileSketch` behind a list of the latest numbers. Most windows have few, and never need the sketch.
struct Quantile {
  struct State {
    mutable std::vector<double> latest;
    mutable QuantileSketch sketch;

    void flush() const {
      for (const double number : latest) sketch.add(number);
      latest.clear();
    }
    void save(Encoder& out) const {
      flush();
      encode(sketch, out);
    }
    static State load(Decoder& in) { return {{}, decode<QuantileSketch>(in)}; }
  };
  static constexpr Tag tag = Tag::quantile;
  static constexpr std::size_t first_room = 8;
  static constexpr std::size_t most_latest = 2048;

  explicit Quantile(const Arguments& arguments) : fraction(arguments.fraction) {}

  static void add(State& state, Timestamp /*time*/, const Value& number) {
    if (state.latest.size() >= most_latest) state.flush();
    if (state.latest.empty()) state.latest.reserve(first_room);
    state.latest.push_back(number.as_real());
  }

  static void merge(State& into, const State& from) {
    into.sketch.merge(from.sketch);
    into.latest.insert(into.latest.end(), from.latest.begin(), from.latest.end());
    if (into.latest.size() >= most_latest) into.flush();
  }

  [[nodiscard]] Value result(const State& state) const {
    if (state.sketch.counts.empty())
      return state.latest.empty() ? Value{} : Value::real(select_among(state.latest));
    state.flush();
    return Value::real(state.sketch.quantile(fraction));
  }

  /// What a sketch of them would give, since its rounding keeps their order.
  [[nodiscard]] double select_among(const std::vector<double>& numbers) const {
    const auto size = static_cast<double>(numbers.size());
    double rank = std::max(1.0, std::floor(fraction * size) - 1);
    while (rank / size < fraction) ++rank;
    QuantileSketch one;
    one.add(nth_least(numbers, static_cast<std::size_t>(rank) - 1));
    return one.quantile(1);
  }

  double fraction;
};

constexpr auto statistical_table = std::to_array<AggregateFunction>({
    {"sum", 1, 1, {Use::summand}, Gives::total, bind_fold<Sum>, "sum(price)", "the exact total"},
    {"mean", 1, 1, {Use::number}, Gives::real, bind_fold<Mean>, "mean(price)", "the average"},
    {"stddev",
     1,
     1,
     {Use::number},
     Gives::real,
     bind_fold<StandardDeviation>,
     "stddev(latency)",
     "the standard deviation of a sample"},
    {"quantile",
     1,
     1,
     {Use::number},
     Gives::real,
     bind_fold<Quantile>,
     "quantile(latency, 0.99)",
     "the least value that this share of them do not exceed"},
});

}  // namespace

std::span<const AggregateFunction> statistical_aggregates() { return statistical_table; }

}  // namespace tidemark::jobs
