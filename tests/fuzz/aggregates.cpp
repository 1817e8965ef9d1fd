#include "functions/aggregates/aggregate.hpp"
#include "fuzz/target.hpp"

// The stored state of a job's aggregates.

namespace tidemark::fuzz {
namespace {

class Accumulator {
 public:
  explicit Accumulator(const jobs::AggregateFunction& function)
      : aggregate_(function.bind({{0, 0}, {jobs::Type::any, jobs::Type::any}, 0.5})),
        words_(aggregate_->traits().size / sizeof(std::int64_t) + 1) {
    aggregate_->create(words_.data());
  }
  Accumulator(const Accumulator&) = delete;
  Accumulator& operator=(const Accumulator&) = delete;
  ~Accumulator() { aggregate_->destroy(words_.data()); }

  void add(const Value& value) { aggregate_->add_kept(words_.data(), Row{value}, {}); }
  void merge(const Accumulator& other) { aggregate_->merge(words_.data(), other.words_.data()); }
  [[nodiscard]] std::string result() const { return to_string(aggregate_->result(words_.data())); }

  [[nodiscard]] std::string saved() const {
    Encoder out;
    aggregate_->save(words_.data(), out);
    return std::string(out.bytes());
  }

  bool load(std::string_view bytes) {
    Decoder in(bytes);
    return aggregate_->load(words_.data(), in);
  }

 private:
  std::shared_ptr<const jobs::Aggregate> aggregate_;
  std::vector<std::int64_t> words_;
};

/// The first byte picks an aggregate, and the rest is its state.
bool run_aggregate_state(std::string_view input) {
  if (input.empty()) return false;
  const auto all = jobs::all_aggregates();
  const jobs::AggregateFunction& function = all[static_cast<std::uint8_t>(input.front()) % all.size()];
  Accumulator loaded(function);
  std::optional<std::string> result;
  accepts([&] {
    if (loaded.load(input.substr(1))) result = loaded.result();
  });
  if (!result) return false;

  Accumulator again(function);
  require(again.load(loaded.saved()) && again.result() == result, "a state is read as it is written");
  Accumulator merged(function);
  return accepts([&] {
    merged.merge(loaded);
    return merged.result();
  });
}

Inputs aggregate_state_seeds() {
  const std::vector<Value> numbers{Value::integer(3), Value::real(-0.25),
                                   Value::big_integer("123456789012345678901234567890")};
  Inputs seeds;
  for (const jobs::AggregateFunction& function : jobs::all_aggregates()) {
    Accumulator state(function);
    if (function.uses[0] == jobs::Use::truth) {
      state.add(Value::boolean(true));
    } else if (function.fuse != nullptr) {
      state.add(Value::integer(1));
    } else {
      for (const Value& number : numbers) state.add(number);
    }
    seeds.push_back(static_cast<char>(seeds.size()) + state.saved());
  }
  return seeds;
}

}  // namespace

constexpr Harness harness::aggregate_state{run_aggregate_state, aggregate_state_seeds};

}  // namespace tidemark::fuzz
