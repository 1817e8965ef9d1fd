#include "exec/aggregator.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "exec/revised_aggregator.hpp"
#include "tidemark/jobs/key.hpp"

// Runs all the aggregates of one grouping as a single aggregator of the engine. A window has one accumulator,
// in which each aggregate's state lies at an offset of its own.

namespace tidemark::jobs {
namespace {

namespace engine = tidemark::detail;

bool all_subtract(const plan::Group& group) {
  return std::ranges::all_of(group.aggregates, [](const auto& each) { return each->traits().subtracts; });
}

/// A group that has only subtracted a table's rows does not have them, and one that has them has no totals.
plan::Contents contents_for(const plan::Group& group, bool takes_table) {
  plan::Contents contents = group.contents;
  if (takes_table)
    contents.fixed["state"] =
        all_subtract(group) ? "totals that a row can be subtracted from" : "the table's rows";
  return contents;
}

/// Keeps each aggregate's state at its own offset in an accumulator, and adds a vector to it at a time.
class RowAggregator final : public RevisedAggregator {
 public:
  RowAggregator(const plan::Group& group, bool takes_table)
      : RevisedAggregator(contents_for(group, takes_table)), key_width_(group.keys.size()) {
    traits_.retracts = takes_table && all_subtract(group);
    for (const auto& aggregate : group.aggregates) {
      const Aggregate::Traits own = aggregate->traits();
      list_.push_back({aggregate});
      traits_.needs_destroying = traits_.needs_destroying || own.needs_destroying;
      traits_.commutative = traits_.commutative && own.commutative;
    }
    lay_out();
  }

  std::string revise(const StoredStages& stages, const engine::Definition& definition) override {
    std::string news = RevisedAggregator::revise(stages, definition);
    if (revision() == 0) return news;
    lay_out();
    for (std::size_t i = 0; i < list_.size(); ++i) list_[i].since = contents_in(revision())[i].since;
    const Arguments any{.positions = {0, 0}, .types = {Type::any, Type::any}};
    for (Revision from = 0; from < revision(); ++from) {
      for (const plan::Content& content : contents_in(from))
        stand_ins_[content.function] = aggregate_named(content.function).bind(any);
    }
    return news;
  }

  [[nodiscard]] Traits traits() const override { return traits_; }

  void create(void* accumulator) const override {
    create_header(accumulator);
    for (const Placed& each : list_) each.aggregate->create(each.in(accumulator));
  }

  void destroy(void* accumulator) const noexcept override {
    for (const Placed& each : list_) each.aggregate->destroy(each.in(accumulator));
  }

  /// The window is no younger for it: if a later pane had a value, the panes would add up to a part.
  void clear(void* accumulator) const override {
    destroy(accumulator);
    for (const Placed& each : list_) each.aggregate->create(each.in(accumulator));
  }

  /// Adds even to the aggregates that a window lacks, which costs less than asking.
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
    merge_header(into, from);
    for (const Placed& each : list_) each.aggregate->merge(each.in(into), each.in(from));
  }

  void emit(const void* accumulator, std::string_view key, engine::Column& out,
            std::any* kept) const override {
    Results* const copies = kept != nullptr ? &kept->emplace<Results>() : nullptr;
    const Revision began = beginning_of(accumulator);
    append_pane(key, out, [&](std::size_t index) {
      const Placed& each = list_[index];
      Value result = each.since <= began ? each.aggregate->result(each.in(accumulator)) : Value{};
      if (copies != nullptr) copies->push_back(result);
      return result;
    });
  }

  void emit_kept(std::any kept, std::string_view key, engine::Column& out) const override {
    auto& results = std::any_cast<Results&>(kept);
    append_pane(key, out, [&](std::size_t index) { return std::move(results[index]); });
  }

  void add_encoded(void* accumulator, Decoder& decoder, Timestamp time) const override {
    const Row row = decode<Row>(decoder);
    for (const Placed& each : list_) each.aggregate->add_kept(each.in(accumulator), row, time);
  }

  /// The step's definition has the calls in place of a signature.
  [[nodiscard]] Storage storage() const override { return {"", true, true}; }

  void save(const void* accumulator, Encoder& encoder) const override {
    save_header(accumulator, encoder);
    const Revision began = beginning_of(accumulator);
    for (const Placed& each : list_) {
      if (each.since > began) continue;
      encoder.put_byte(1);
      each.aggregate->save(each.in(accumulator), encoder);
    }
    encoder.put_byte(0);
  }

  void load(void* accumulator, Decoder& decoder) const override {
    const Revision began = load_header(revision(), accumulator, decoder);
    for (const Placed& each : list_) {
      if (each.since <= began)
        require_fit(decoder.get_byte() != 0 && each.aggregate->load(each.in(accumulator), decoder));
    }
    require_fit(decoder.get_byte() == 0);
  }

  void load_earlier(Revision from, void* accumulator, Decoder& decoder) const override {
    const Revision began = load_header(from, accumulator, decoder);
    const std::vector<plan::Content>& earlier = contents_in(from);
    for (std::size_t index = 0; index < earlier.size(); ++index) {
      if (earlier[index].since > began) continue;
      require_fit(decoder.get_byte() != 0);
      if (!load_heirs(from, index, accumulator, decoder))
        skip(*stand_ins_.at(earlier[index].function), decoder);
    }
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

  [[nodiscard]] std::any load_earlier_kept(Revision from, Decoder& decoder) const override {
    const auto earlier = decode<Results>(decoder);
    require_fit(earlier.size() == contents_in(from).size());
    Results results(list_.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (const std::optional<std::size_t> index = index_in(from, i)) results[i] = earlier[*index];
    }
    return results;
  }

 private:
  struct Placed {
    std::shared_ptr<const Aggregate> aggregate;
    std::size_t offset = 0;
    Revision since = 0;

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

  static void skip(const Aggregate& aggregate, Decoder& decoder) {
    std::vector<std::byte> memory(aggregate.traits().size);
    aggregate.create(memory.data());
    const auto destroy_state = [&](void* state) { aggregate.destroy(state); };
    const std::unique_ptr<void, decltype(destroy_state)> state{memory.data(), destroy_state};
    require_fit(aggregate.load(state.get(), decoder));
  }

  void lay_out() {
    traits_.accumulator_size = header_size();
    for (Placed& each : list_) {
      each.offset = traits_.accumulator_size;
      traits_.accumulator_size += (each.aggregate->traits().size + word - 1) / word * word;
    }
  }

  /// Gives a stored state to each aggregate that stands for the one at `index`. Returns whether any does.
  bool load_heirs(Revision from, std::size_t index, void* accumulator, Decoder& decoder) const {
    const Decoder start = decoder;
    bool has_heir = false;
    for (std::size_t i = 0; i < list_.size(); ++i) {
      if (index_in(from, i) != index) continue;
      decoder = start;
      require_fit(list_[i].aggregate->load(list_[i].in(accumulator), decoder));
      has_heir = true;
    }
    return has_heir;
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
  std::map<std::string, std::shared_ptr<const Aggregate>>
      stand_ins_;  ///< By function, to skip dropped state.
  Traits traits_{.accumulator_alignment = word,
                 .needs_destroying = false,
                 .commutative = true,
                 .encodes_elements = true};
};

}  // namespace

std::unique_ptr<tidemark::detail::Aggregator> make_aggregator(const plan::Group& group, bool takes_table) {
  return std::make_unique<RowAggregator>(group, takes_table);
}

}  // namespace tidemark::jobs
