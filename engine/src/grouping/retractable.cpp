#include "grouping/grouping.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "base/pool.hpp"
#include "tidemark/detail/revisable.hpp"

namespace tidemark::detail {
namespace {

/// What both adaptors share. Retractions never enter sessions or slices, and an adaptor is never adapted.
class Adaptor : public Aggregator, public RevisionReader {
 public:
  explicit Adaptor(std::unique_ptr<Aggregator> inner) : inner_(std::move(inner)) {}

  void emit_kept(std::any kept, std::string_view key, Column& out) const final {
    inner_->emit_kept(std::move(kept), key, out);
  }

  void save_kept(const std::any& kept, Encoder& encoder) const final { inner_->save_kept(kept, encoder); }
  [[nodiscard]] std::any load_kept(Decoder& decoder) const final { return inner_->load_kept(decoder); }

  [[nodiscard]] Revision revision() const final { return revisable_ != nullptr ? revisable_->revision() : 0; }
  [[nodiscard]] std::any load_earlier_kept(Revision from, Decoder& decoder) const final {
    return revisable_->load_earlier_kept(from, decoder);
  }

  void clear(void* memory) const final {
    destroy(memory);
    create(memory);
  }

  void merge(void* /*into*/, const void* /*from*/) const final { unreachable(); }
  void encode_element(const Column& /*values*/, std::size_t /*row*/, Encoder& /*encoder*/) const final {
    unreachable();
  }
  void add_encoded(void* /*memory*/, Decoder& /*decoder*/, Timestamp /*time*/) const final { unreachable(); }

 protected:
  [[nodiscard]] const Aggregator& inner() const { return *inner_; }

  /// The inner aggregator as a `Revisable`, which it is after revision 0.
  [[nodiscard]] const Revisable& revisable() const { return *revisable_; }

 private:
  [[noreturn]] static void unreachable() {
    throw std::logic_error("the graph allowed what retractions rule out");
  }

  std::unique_ptr<Aggregator> inner_;
  const Revisable* revisable_ = dynamic_cast<const Revisable*>(inner_.get());
};

/// Puts a count of the elements in force before an accumulator that can retract by itself.
class CountingAdaptor final : public Adaptor {
 public:
  using Adaptor::Adaptor;

  [[nodiscard]] Traits traits() const override { return {header + inner().traits().accumulator_size}; }

  void create(void* memory) const override {
    new (memory) std::int64_t{};
    inner().create(body(memory));
  }
  void destroy(void* memory) const noexcept override { inner().destroy(body(memory)); }

  void add(Additions& additions) const override {
    additions.for_each([&](void* memory, std::uint32_t row, Timestamp time) {
      const Additions::Addition inside{body(memory), 0, row};
      Additions one{{&inside, 1}, additions.values, {&time, 1}};
      inner().add(one);
      ++count(memory);
    });
  }
  void retract(void* memory, const Column& values, std::size_t row, Timestamp time) const override {
    // Starting afresh leaves no rounding error behind.
    --count(memory) == 0 ? inner().clear(body(memory)) : inner().retract(body(memory), values, row, time);
  }

  [[nodiscard]] bool withdrawn(const void* memory) const override {
    return *static_cast<const std::int64_t*>(memory) == 0;
  }
  void emit(const void* memory, std::string_view key, Column& out, std::any* kept) const override {
    inner().emit(static_cast<const std::byte*>(memory) + header, key, out, kept);
  }

  [[nodiscard]] Storage storage() const override {
    Storage storage = inner().storage();
    storage.signature = "counted " + storage.signature;
    return storage;
  }
  void save(const void* memory, Encoder& encoder) const override {
    encode(*static_cast<const std::int64_t*>(memory), encoder);
    inner().save(static_cast<const std::byte*>(memory) + header, encoder);
  }
  void load(void* memory, Decoder& decoder) const override {
    count(memory) = decode<std::int64_t>(decoder);
    inner().load(body(memory), decoder);
  }
  void load_earlier(Revision from, void* memory, Decoder& decoder) const override {
    count(memory) = decode<std::int64_t>(decoder);
    revisable().load_earlier(from, body(memory), decoder);
  }

 private:
  static constexpr std::size_t header = aligned_size(sizeof(std::int64_t));

  static std::int64_t& count(void* memory) { return *static_cast<std::int64_t*>(memory); }
  static void* body(void* memory) { return static_cast<std::byte*>(memory) + header; }
};

/// Keeps the elements in force as bytes, and folds them in input order for each pane.
///
/// An element's bytes are its time and then its value. A table's row is found by its value alone, so that
/// comes first.
class KeepingAdaptor final : public Adaptor {
 public:
  KeepingAdaptor(std::unique_ptr<Aggregator> inner, bool of_table)
      : Adaptor(std::move(inner)), of_table_(of_table) {}

  [[nodiscard]] Traits traits() const override { return {sizeof(Kept)}; }

  void create(void* memory) const override { new (memory) Kept{.began = revision()}; }
  void destroy(void* memory) const noexcept override { std::destroy_at(static_cast<Kept*>(memory)); }

  void add(Additions& additions) const override {
    additions.for_each([&](void* memory, std::size_t row, Timestamp time) {
      auto& kept = *static_cast<Kept*>(memory);
      kept.sequence_of.emplace(encoded(kept, additions.values, row, time), kept.added++);
    });
  }
  void retract(void* memory, const Column& values, std::size_t row, Timestamp time) const override {
    auto& elements = static_cast<Kept*>(memory)->sequence_of;
    const std::string bytes = encoded(*static_cast<Kept*>(memory), values, row, time);
    auto found = elements.lower_bound(bytes);
    if (found == elements.end() || found->first != bytes)
      found = of_table_ ? find_value(elements, bytes) : find_nearest(elements, bytes);
    if (found == elements.end()) {
      throw Error(
          "a retraction matches no element; make the steps before this one give the same answer twice, "
          "or reset this step if they have changed");
    }
    elements.erase(found);
  }

  [[nodiscard]] bool withdrawn(const void* memory) const override {
    return static_cast<const Kept*>(memory)->sequence_of.empty();
  }

  void emit(const void* memory, std::string_view key, Column& out, std::any* kept) const override {
    std::vector<std::pair<std::uint64_t, std::string_view>> in_order;
    for (const auto& [bytes, sequence] : static_cast<const Kept*>(memory)->sequence_of) {
      in_order.emplace_back(sequence, bytes);
    }
    std::ranges::sort(in_order);

    std::vector<std::byte> storage(inner().traits().accumulator_size);
    inner().create(storage.data());
    const auto destroy_inner = [this](void* accumulator) { inner().destroy(accumulator); };
    const std::unique_ptr<void, decltype(destroy_inner)> accumulator{storage.data(), destroy_inner};
    if (revision() > 0) revisable().set_beginning(accumulator.get(), static_cast<const Kept*>(memory)->began);
    for (const auto& [sequence, bytes] : in_order) {
      Decoder decoder{bytes};
      Decoder end{bytes.substr(bytes.size() - sizeof(Timestamp))};
      const auto time = decode<Timestamp>(of_table_ ? end : decoder);
      inner().add_encoded(accumulator.get(), decoder, time);
    }
    inner().emit(accumulator.get(), key, out, kept);
  }

  [[nodiscard]] Storage storage() const override {
    const Storage storage = inner().storage();
    return {(of_table_ ? "rows for " : "elements for ") + storage.signature, true, storage.results};
  }
  void save(const void* memory, Encoder& encoder) const override {
    const auto& kept = *static_cast<const Kept*>(memory);
    if (revision() > 0) encoder.put_count(kept.began);
    encode(kept.sequence_of, encoder);
    encode(kept.added, encoder);
  }
  void load(void* memory, Decoder& decoder) const override { load_as_stored(revision(), memory, decoder); }

  void load_earlier(Revision from, void* memory, Decoder& decoder) const override {
    Kept& kept = load_as_stored(from, memory, decoder);
    for (const auto& [bytes, sequence] : std::exchange(kept.sequence_of, {}))
      kept.sequence_of.emplace(revised(from, kept, bytes), sequence);
  }

 private:
  using Elements = std::multimap<std::string, std::uint64_t>;

  struct Kept {
    Revision began = 0;
    Elements sequence_of;
    std::uint64_t added = 0;
  };

  [[nodiscard]] static Elements::iterator find_value(Elements& elements, std::string_view bytes) {
    const std::string value{bytes.substr(0, bytes.size() - sizeof(Timestamp))};
    const auto found = elements.lower_bound(value);
    return found != elements.end() && found->first.starts_with(value) ? found : elements.end();
  }

  Kept& load_as_stored(Revision from, void* memory, Decoder& decoder) const {
    auto& kept = *static_cast<Kept*>(memory);
    kept = {from > 0 ? decoder.get_count() : 0, decode<Elements>(decoder), decode<std::uint64_t>(decoder)};
    if (revision() > 0) revisable().note_loaded(kept.began);
    return kept;
  }

  /// Finds the most similar element among those of the same time, with which each element's bytes begin.
  [[nodiscard]] Elements::iterator find_nearest(Elements& elements, std::string_view bytes) const {
    const std::string time{bytes.substr(0, sizeof(Timestamp))};
    auto nearest = elements.end();
    double least = 1;
    for (auto each = elements.lower_bound(time); each != elements.end() && each->first.starts_with(time);
         ++each) {
      const std::string_view stored = each->first;
      const double distance =
          inner().distance(Decoder{stored.substr(time.size())}, Decoder{bytes.substr(time.size())});
      if (distance >= least) continue;
      least = distance;
      nearest = each;
    }
    return nearest;
  }

  [[nodiscard]] std::string encoded(const Kept& kept, const Column& values, std::size_t row,
                                    Timestamp time) const {
    Encoder encoder;
    if (!of_table_) encode(time, encoder);
    inner().encode_element(values, row, encoder);
    if (of_table_) encode(time, encoder);
    return revision() > 0 ? revised(revision(), kept, encoder.bytes()) : std::string{encoder.bytes()};
  }

  /// An element has only what its window needs, so a retraction finds one that came before a change.
  [[nodiscard]] std::string revised(Revision from, const Kept& kept, std::string_view bytes) const {
    Decoder decoder{bytes};
    Encoder encoder;
    if (!of_table_) encode(decode<Timestamp>(decoder), encoder);
    revisable().revise_element(from, kept.began, decoder, encoder);
    if (of_table_) encode(decode<Timestamp>(decoder), encoder);
    return std::string{encoder.bytes()};
  }

  bool of_table_;
};

}  // namespace

std::unique_ptr<Aggregator> make_retractable(std::unique_ptr<Aggregator> inner, bool of_table) {
  const Aggregator::Traits traits = inner->traits();
  if (traits.retracts) return std::make_unique<CountingAdaptor>(std::move(inner));
  if (traits.encodes_elements) return std::make_unique<KeepingAdaptor>(std::move(inner), of_table);
  throw InvalidPipeline(
      "this combiner cannot take retractions; give it a retract() member, or give the element type a Codec "
      "so "
      "that elements can be kept");
}

}  // namespace tidemark::detail
