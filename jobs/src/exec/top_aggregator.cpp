#include "exec/aggregator.hpp"

#include <limits>

#include "exec/revised_aggregator.hpp"
#include "tidemark/combiners.hpp"

namespace tidemark::jobs {
namespace {

/// NaN for null, which `top` skips. A long double holds every 64-bit integer.
struct RowScore {
  long double operator()(const Row& row) const {
    const Value value = score.evaluate(row);
    const Value number =
        value.kind() == Value::Kind::time ? Value::integer(value.as_integer()) : to_number_or_null(value);
    if (number.is_null()) return std::numeric_limits<long double>::quiet_NaN();
    return number.kind() == Value::Kind::integer ? static_cast<long double>(number.as_integer())
                                                 : number.as_real();
  }

  Expression score;
};

/// The library's `top`, for rows whose columns may change between runs.
class TopAggregator final : public RevisedAggregator {
  using Rows = std::vector<Row>;
  using Values = tidemark::detail::Column;

 public:
  explicit TopAggregator(const plan::Top& top)
      : RevisedAggregator(top.contents), top_(top.count, {top.score}) {}

  [[nodiscard]] Traits traits() const override {
    return {.accumulator_size = header_size() + sizeof(Rows),
            .accumulator_alignment = alignof(Rows),
            .commutative = true,
            .encodes_elements = true};
  }

  void create(void* accumulator) const override {
    create_header(accumulator);
    new (static_cast<std::byte*>(accumulator) + header_size()) Rows;
  }
  void destroy(void* accumulator) const noexcept override { std::destroy_at(&best_in(accumulator)); }
  void clear(void* accumulator) const override { best_in(accumulator) = Rows{}; }

  void add(tidemark::detail::Additions& additions) const override {
    const auto& rows = tidemark::detail::values_of<Row>(additions.values);
    additions.for_each([&](void* accumulator, std::size_t row, Timestamp /*time*/) {
      rows.with(row, [&](const Row& fields) { top_.add(best_in(accumulator), fields); });
    });
  }

  void add_encoded(void* accumulator, Decoder& decoder, Timestamp /*time*/) const override {
    top_.add(best_in(accumulator), decode<Row>(decoder));
  }

  void retract(void* /*accumulator*/, const Values& /*values*/, std::size_t /*row*/,
               Timestamp /*time*/) const override {
    TIDEMARK_ASSERT(traits().retracts);
  }

  void merge(void* into, const void* from) const override {
    merge_header(into, from);
    top_.merge(best_in(into), best_in(from));
  }

  void emit(const void* accumulator, std::string_view /*key*/, Values& out, std::any* kept) const override {
    if (kept != nullptr) kept->emplace<Rows>(best_in(accumulator));
    tidemark::detail::values_of<Rows>(out).push_back(best_in(accumulator));
  }

  void emit_kept(std::any kept, std::string_view /*key*/, Values& out) const override {
    tidemark::detail::values_of<Rows>(out).push_back(std::any_cast<Rows>(std::move(kept)));
  }

  /// The step's definition has its score in place of a signature.
  [[nodiscard]] Storage storage() const override { return {"", true, true}; }

  void save(const void* accumulator, Encoder& encoder) const override {
    save_header(accumulator, encoder);
    encode(best_in(accumulator), encoder);
  }

  void load(void* accumulator, Decoder& decoder) const override {
    load_earlier(revision(), accumulator, decoder);
  }

  void load_earlier(Revision from, void* accumulator, Decoder& decoder) const override {
    load_header(from, accumulator, decoder);
    best_in(accumulator) = load_rows(from, decoder);
  }

  void save_kept(const std::any& kept, Encoder& encoder) const override {
    encode(std::any_cast<const Rows&>(kept), encoder);
  }

  [[nodiscard]] std::any load_kept(Decoder& decoder) const override { return load_rows(revision(), decoder); }
  [[nodiscard]] std::any load_earlier_kept(Revision from, Decoder& decoder) const override {
    return load_rows(from, decoder);
  }

 private:
  [[nodiscard]] Rows& best_in(void* accumulator) const {
    return *std::launder(reinterpret_cast<Rows*>(static_cast<std::byte*>(accumulator) + header_size()));
  }
  [[nodiscard]] const Rows& best_in(const void* accumulator) const {
    return *std::launder(
        reinterpret_cast<const Rows*>(static_cast<const std::byte*>(accumulator) + header_size()));
  }

  [[nodiscard]] Rows load_rows(Revision from, Decoder& decoder) const {
    auto rows = decode<Rows>(decoder);
    if (from == revision()) return rows;
    for (Row& row : rows) row = revised_row(from, revision(), row);
    return rows;
  }

  tidemark::detail::Top<Row, RowScore> top_;
};

}  // namespace

std::unique_ptr<tidemark::detail::Aggregator> make_top_aggregator(const plan::Top& top) {
  return std::make_unique<TopAggregator>(top);
}

}  // namespace tidemark::jobs
