#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "functions/expression.hpp"
#include "tidemark/detail/aggregator.hpp"

namespace tidemark::jobs {

/// One aggregate of a step, bound to the positions of its arguments. Its state lives in memory that the
/// engine owns. It skips a row in which an argument `is_absent`, and no value can make it fail: its `Use` has
/// made a record that it could not take bad, while that still had its place.
class Aggregate {
 public:
  struct Traits {
    std::size_t size;  ///< The bytes of the aggregate's state, which is aligned as a word is.
    bool needs_destroying;
    bool commutative;
    bool subtracts = false;  ///< `subtract` works.
  };

  virtual ~Aggregate() = default;

  [[nodiscard]] virtual Traits traits() const = 0;
  virtual void create(void* state) const = 0;
  virtual void destroy(void* state) const noexcept = 0;

  /// Adds a batch of rows. Each state is `offset` bytes into its accumulator.
  virtual void add(const tidemark::detail::Additions& additions, std::size_t offset) const = 0;

  /// Adds a row that a step has kept, in case it is retracted.
  virtual void add_kept(void* state, const Row& row, Timestamp time) const = 0;

  /// Undoes the addition of a row.
  virtual void subtract(void* /*state*/, const Row& /*row*/) const {}

  virtual void merge(void* into, const void* from) const = 0;
  [[nodiscard]] virtual Value result(const void* state) const = 0;

  virtual void save(const void* state, Encoder& out) const = 0;

  /// Fills a new state. Returns false if the bytes are another aggregate's.
  [[nodiscard]] virtual bool load(void* state, Decoder& in) const = 0;
};

/// What an aggregate needs an argument to be.
enum class Use : std::uint8_t {
  as_read,
  number,   ///< A finite number, or null.
  summand,  ///< The same, but no whole number that has more digits than are exact.
  ordered,  ///< See `as_ordered`.
  truth,
};

[[nodiscard]] Expression prepared_for(Use use, const Expression& values);

/// What an aggregate's result is. An `argument` is a value of its first one.
enum class Gives : std::uint8_t { count, real, total, truth, list, argument };

/// Where an aggregate finds its arguments.
struct Arguments {
  std::vector<std::size_t> positions;
  std::vector<Type> types;
  double fraction = 0;  ///< Which quantile is asked for.
};

/// An aggregate as users name it. A new one is a line in its family's table.
struct AggregateFunction {
  std::string_view name;
  std::size_t least_arguments;
  std::size_t most_arguments;
  std::array<Use, 2> uses;
  Gives gives;
  std::shared_ptr<const Aggregate> (*bind)(const Arguments&);
  std::string_view example;
  std::string_view help;  ///< What the example gives.

  bool follows_event_time = false;

  /// Makes one argument of all that the call is given. Null for an aggregate that takes them apart.
  Expression (*fuse)(std::span<const Expression>) = nullptr;
};

[[nodiscard]] std::span<const AggregateFunction> counting_aggregates();
[[nodiscard]] std::span<const AggregateFunction> distinct_aggregates();
[[nodiscard]] std::span<const AggregateFunction> picking_aggregates();
[[nodiscard]] std::span<const AggregateFunction> sequence_aggregates();
[[nodiscard]] std::span<const AggregateFunction> statistical_aggregates();

/// The aggregates of every family.
[[nodiscard]] std::span<const AggregateFunction> all_aggregates();

/// Throws `InvalidPipeline`, with the nearest name, if there is none.
[[nodiscard]] const AggregateFunction& aggregate_named(std::string_view name);

}  // namespace tidemark::jobs
