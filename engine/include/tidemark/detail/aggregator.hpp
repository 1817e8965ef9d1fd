#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include "tidemark/combiner.hpp"
#include "tidemark/detail/column.hpp"
#include "tidemark/detail/signature.hpp"
#include "tidemark/element.hpp"

namespace tidemark::detail {

/// Elements of a batch, each on its way into an accumulator.
struct Additions {
  struct Addition {
    void* accumulator;
    std::uint32_t element;
    std::uint32_t row;
  };

  std::span<const Addition> list;
  const Column& values;
  std::span<const Timestamp> times;  ///< The event time of each element of the batch.
  std::size_t done = 0;              ///< If an addition throws, this is its index in the list.

  /// Calls `add(accumulator, row, time)` for each addition.
  template <class Add>
  void for_each(const Add& add) {
    const Timestamp* const all_times = times.data();
    std::size_t count = 0;
    try {
      for (const auto [accumulator, element, row] : list) {
        add(accumulator, row, all_times[element]);
        ++count;
      }
    } catch (...) {
      done = count;
      throw;
    }
  }
};

/// A combiner without its types. Its accumulators live in memory that a shard owns, next to their windows.
class Aggregator {
 public:
  struct Traits {
    std::size_t accumulator_size = 0;
    std::size_t accumulator_alignment = alignof(std::max_align_t);
    bool needs_destroying = true;
    bool commutative = false;
    bool retracts = false;          ///< `retract` works.
    bool encodes_elements = false;  ///< `encode_element` and `add_encoded` work.
  };

  /// Which parts of the aggregator a checkpoint can store.
  struct Storage {
    std::string signature;
    bool accumulators = false;  ///< `save` and `load` work.
    bool results = false;       ///< `save_kept` and `load_kept` work.
  };

  virtual ~Aggregator() = default;

  [[nodiscard]] virtual Traits traits() const = 0;

  virtual void create(void* accumulator) const = 0;
  virtual void destroy(void* accumulator) const noexcept = 0;
  virtual void clear(void* accumulator) const = 0;
  virtual void add(Additions& additions) const = 0;
  virtual void retract(void* accumulator, const Column& values, std::size_t row, Timestamp time) const = 0;
  virtual void merge(void* into, const void* from) const = 0;

  /// Whether all that was added has been retracted.
  [[nodiscard]] virtual bool withdrawn(const void* /*accumulator*/) const { return false; }

  /// Appends the key and the result to `out`. A result that may be retracted is also copied to `kept`.
  virtual void emit(const void* accumulator, std::string_view key, Column& out, std::any* kept) const = 0;
  virtual void emit_kept(std::any kept, std::string_view key, Column& out) const = 0;

  virtual void encode_element(const Column& values, std::size_t row, Encoder& encoder) const = 0;
  virtual void add_encoded(void* accumulator, Decoder& decoder, Timestamp time) const = 0;

  /// Measures how much two encoded elements differ. Below one, they may be the same element as two versions
  /// of the program have computed it.
  [[nodiscard]] virtual double distance(Decoder /*stored*/, Decoder /*retracted*/) const { return 1; }

  /// These store accumulators and kept results. `load` fills an accumulator that has just been created.
  [[nodiscard]] virtual Storage storage() const = 0;
  virtual void save(const void* accumulator, Encoder& encoder) const = 0;
  virtual void load(void* accumulator, Decoder& decoder) const = 0;
  virtual void save_kept(const std::any& kept, Encoder& encoder) const = 0;
  [[nodiscard]] virtual std::any load_kept(Decoder& decoder) const = 0;
};

/// The key type of a stream without keys, whose results are bare values and not `Keyed`.
using NoKey = std::monostate;

template <class Key, class Result>
using PaneValue = std::conditional_t<std::is_same_v<Key, NoKey>, Result, Keyed<Decoded<Key>, Result>>;

template <class Key, class T, Combiner<T> C>
class AggregatorOf final : public Aggregator {
  using Accumulator = AccumulatorOf<C>;
  using Result = ResultOf<C>;
  static_assert(alignof(Accumulator) <= alignof(std::max_align_t), "an accumulator cannot be over-aligned");

 public:
  explicit AggregatorOf(C combiner) : combiner_(std::move(combiner)) {}

  [[nodiscard]] Traits traits() const override {
    return {sizeof(Accumulator),       alignof(Accumulator), !std::is_trivially_destructible_v<Accumulator>,
            is_commutative(combiner_), Retractable<C, T>,    RoundTrips<T>};
  }

  void create(void* accumulator) const override { new (accumulator) Accumulator(combiner_.create()); }
  void destroy(void* accumulator) const noexcept override { std::destroy_at(&typed(accumulator)); }
  void clear(void* accumulator) const override { typed(accumulator) = combiner_.create(); }
  void merge(void* into, const void* from) const override { combiner_.merge(typed(into), typed(from)); }

  void add(Additions& additions) const override {
    const ColumnOf<T>& values = values_of<T>(additions.values);
    additions.for_each([&](void* accumulator, std::size_t row, Timestamp time) {
      values.with(row, [&](const T& value) { add_element(combiner_, typed(accumulator), value, time); });
    });
  }

  void retract(void* accumulator, const Column& values, std::size_t row, Timestamp time) const override {
    if constexpr (Retractable<C, T>) {
      values_of<T>(values).with(
          row, [&](const T& value) { retract_element(combiner_, typed(accumulator), value, time); });
    }
  }

  void emit(const void* accumulator, std::string_view key, Column& out, std::any* kept) const override {
    Result result = combiner_.extract(typed(accumulator));
    if (kept != nullptr) kept->emplace<Result>(result);
    append(std::move(result), key, out);
  }

  void emit_kept(std::any kept, std::string_view key, Column& out) const override {
    append(std::move(*std::any_cast<Result>(&kept)), key, out);
  }

  void encode_element(const Column& values, std::size_t row, Encoder& encoder) const override {
    if constexpr (RoundTrips<T>)
      values_of<T>(values).with(row, [&](const T& value) { encode(value, encoder); });
  }

  void add_encoded(void* accumulator, Decoder& decoder, Timestamp time) const override {
    if constexpr (RoundTrips<T>) add_element(combiner_, typed(accumulator), decode<T>(decoder), time);
  }

  [[nodiscard]] Storage storage() const override {
    return {signature<Accumulator>(), RoundTrips<Accumulator>, RoundTrips<Result>};
  }

  void save(const void* accumulator, Encoder& encoder) const override { encode(typed(accumulator), encoder); }

  void load(void* accumulator, Decoder& decoder) const override {
    if constexpr (RoundTrips<Accumulator>) typed(accumulator) = decode<Accumulator>(decoder);
  }

  void save_kept(const std::any& kept, Encoder& encoder) const override {
    if constexpr (RoundTrips<Result>) encode(*std::any_cast<Result>(&kept), encoder);
  }

  [[nodiscard]] std::any load_kept(Decoder& decoder) const override {
    std::any kept;
    if constexpr (RoundTrips<Result>) kept.emplace<Result>(decode<Result>(decoder));
    return kept;
  }

 private:
  static Accumulator& typed(void* memory) { return *std::launder(static_cast<Accumulator*>(memory)); }
  static const Accumulator& typed(const void* memory) {
    return *std::launder(static_cast<const Accumulator*>(memory));
  }

  static void append(Result&& result, std::string_view key, Column& out) {
    auto& panes = values_of<PaneValue<Key, Result>>(out);
    if constexpr (std::is_same_v<Key, NoKey>) {
      panes.push_back(std::move(result));
    } else {
      Decoder decoder{key};
      panes.push_back({decode<Key>(decoder), std::move(result)});
    }
  }

  C combiner_;
};

}  // namespace tidemark::detail
