#include "exec/aggregator.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "key.hpp"

namespace tidemark::jobs {
namespace {

namespace engine = tidemark::detail;

double distance_between(const Value& stored, const Value& retracted);

template <class Values, class Projection = std::identity>
double total_distance(const Values& stored, const Values& retracted, Projection value_of = {}) {
  if (stored.size() != retracted.size()) return 1;
  double total = 0;
  for (std::size_t i = 0; i < stored.size(); ++i)
    total += distance_between(std::invoke(value_of, stored[i]), std::invoke(value_of, retracted[i]));
  return total;
}

/// Format 1 has rows whose arithmetic was rounded, and in which `min` and `max` made numbers of all numerals.
double distance_between(const Value& stored, const Value& retracted) {
  if (stored == retracted) return 0;
  if (stored.kind() == retracted.kind()) {
    if (stored.kind() == Value::Kind::list) return total_distance(stored.as_list(), retracted.as_list());
    if (stored.kind() == Value::Kind::object)
      return total_distance(stored.as_object(), retracted.as_object(), &Member::value);
  }
  const Value then = to_number_or_null(stored);
  const Value now = to_number_or_null(retracted);
  if (then.is_null() || now.is_null()) return 1;
  return std::abs(then.as_real() - now.as_real()) / (1 + std::abs(then.as_real()) + std::abs(now.as_real()));
}

/// Keeps each aggregate's state at its own offset in an accumulator, and adds a vector to it at a time.
class RowAggregator final : public engine::Aggregator {
 public:
  RowAggregator(const std::vector<std::shared_ptr<const Aggregate>>& aggregates, std::size_t key_width,
                bool may_subtract)
      : key_width_(key_width) {
    traits_.retracts = may_subtract;
    for (const auto& aggregate : aggregates) {
      const Aggregate::Traits own = aggregate->traits();
      list_.push_back({aggregate, traits_.accumulator_size});
      traits_.accumulator_size += (own.size + word - 1) / word * word;
      traits_.needs_destroying = traits_.needs_destroying || own.needs_destroying;
      traits_.commutative = traits_.commutative && own.commutative;
      traits_.retracts = traits_.retracts && own.subtracts;
    }
  }

  [[nodiscard]] Traits traits() const override { return traits_; }

  void create(void* accumulator) const override {
    for (const Placed& each : list_) each.aggregate->create(each.in(accumulator));
  }

  void destroy(void* accumulator) const noexcept override {
    for (const Placed& each : list_) each.aggregate->destroy(each.in(accumulator));
  }

  void clear(void* accumulator) const override {
    destroy(accumulator);
    create(accumulator);
  }

  void add(engine::Additions& additions) const override {
    for (const Placed& each : list_) each.aggregate->add(additions, each.offset);
  }

  void retract(void* accumulator, const engine::Column& values, std::size_t row,
               Timestamp /*time*/) const override {
    TIDEMARK_ASSERT(traits_.retracts);
    engine::values_of<Row>(values).with(row, [&](const Row& fields) {
      for (const Placed& each : list_) each.aggregate->subtract(each.in(accumulator), fields);
    });
  }

  void merge(void* into, const void* from) const override {
    for (const Placed& each : list_) each.aggregate->merge(each.in(into), each.in(from));
  }

  void emit(const void* accumulator, std::string_view key, engine::Column& out,
            std::any* kept) const override {
    Results* const copies = kept != nullptr ? &kept->emplace<Results>() : nullptr;
    append_pane(key, out, [&](std::size_t index) {
      Value result = list_[index].aggregate->result(list_[index].in(accumulator));
      if (copies != nullptr) copies->push_back(result);
      return result;
    });
  }

  void emit_kept(std::any kept, std::string_view key, engine::Column& out) const override {
    auto& results = std::any_cast<Results&>(kept);
    append_pane(key, out, [&](std::size_t index) { return std::move(results[index]); });
  }

  void encode_element(const engine::Column& values, std::size_t row, Encoder& encoder) const override {
    engine::values_of<Row>(values).with(row, [&](const Row& fields) { encode(fields, encoder); });
  }

  void add_encoded(void* accumulator, Decoder& decoder, Timestamp time) const override {
    const Row row = decode<Row>(decoder);
    for (const Placed& each : list_) each.aggregate->add_kept(each.in(accumulator), row, time);
  }

  [[nodiscard]] double distance(Decoder stored, Decoder retracted) const override {
    return total_distance(decode<Row>(stored), decode<Row>(retracted));
  }

  /// The step's definition has the calls in place of a signature.
  [[nodiscard]] Storage storage() const override { return {"", true, true}; }

  void save(const void* accumulator, Encoder& encoder) const override {
    for (const Placed& each : list_) {
      encoder.put_byte(1);
      each.aggregate->save(each.in(accumulator), encoder);
    }
    encoder.put_byte(0);
  }

  void load(void* accumulator, Decoder& decoder) const override {
    for (const Placed& each : list_)
      require_fit(decoder.get_byte() != 0 && each.aggregate->load(each.in(accumulator), decoder));
    require_fit(decoder.get_byte() == 0);
  }

  void save_kept(const std::any& kept, Encoder& encoder) const override {
    encode(std::any_cast<const Results&>(kept), encoder);
  }

  [[nodiscard]] std::any load_kept(Decoder& decoder) const override {
    auto results = decode<Results>(decoder);
    require_fit(results.size() == list_.size());
    return results;
  }

 private:
  struct Placed {
    std::shared_ptr<const Aggregate> aggregate;
    std::size_t offset;

    [[nodiscard]] void* in(void* accumulator) const { return static_cast<std::byte*>(accumulator) + offset; }
    [[nodiscard]] const void* in(const void* accumulator) const {
      return static_cast<const std::byte*>(accumulator) + offset;
    }
  };

  using Results = std::vector<Value>;

  static constexpr std::size_t word = alignof(std::int64_t);

  static void require_fit(bool fits) {
    if (!fits) throw Error("the stored state of a window is not that of the step's aggregates");
  }

  template <class ResultAt>
  void append_pane(std::string_view key, engine::Column& out, const ResultAt& result_at) const {
    Vectors& panes = engine::values_of<Row>(out);
    const std::span<Vector> fields = panes.begin_rows(key_width_ + list_.size());
    append_key(key, fields.first(key_width_));
    for (std::size_t i = 0; i < list_.size(); ++i) fields[key_width_ + i].push_back(result_at(i));
    panes.end_rows(fields.size(), 1);
  }

  std::size_t key_width_;
  std::vector<Placed> list_;
  Traits traits_{.accumulator_alignment = word,
                 .needs_destroying = false,
                 .commutative = true,
                 .encodes_elements = true};
};

}  // namespace

std::unique_ptr<tidemark::detail::Aggregator> make_aggregator(
    const std::vector<std::shared_ptr<const Aggregate>>& aggregates, std::size_t key_width,
    bool may_subtract) {
  return std::make_unique<RowAggregator>(aggregates, key_width, may_subtract);
}

}  // namespace tidemark::jobs
