#include <span>

#include "beam/steps.hpp"
#include "tidemark/keyed_stream.hpp"

namespace tidemark::python::beam {
namespace {

struct Concatenation {
  static EncodedValues create() { return {}; }
  static void add(EncodedValues& all, const BeamElement& one) {
    all.bytes += std::get<std::string>(one.value);
  }
  static void merge(EncodedValues& into, const EncodedValues& from) { into.bytes += from.bytes; }
  static EncodedValues extract(const EncodedValues& all) { return all; }
};

/// A number that stands for `count` values, or else an accumulator that Python has encoded.
struct Folded {
  Datum value;
  std::int64_t count = 0;
};
BOOST_DESCRIBE_STRUCT(Folded, (), (value, count))

using Unfolded = Partial<Folded, BeamElement>;

/// None unless there are values, and they are all whole numbers or all floats.
std::optional<Folded> fold_numbers(Arithmetic arithmetic, const Unfolded& partial) {
  Folded total;
  const auto add = [&](const Datum& value, std::int64_t count) {
    if (std::holds_alternative<std::string>(value)) return false;
    if (std::exchange(total.count, total.count + count) == 0) {
      total.value = value;
      return true;
    }
    if (value.index() != total.value.index()) return false;
    if (const auto* whole = std::get_if<std::int64_t>(&value))
      return accumulate(arithmetic, std::get<std::int64_t>(total.value), *whole);
    return accumulate(arithmetic, std::get<double>(total.value), std::get<double>(value));
  };
  for (const Folded& folded : partial.accumulators)
    if (!add(folded.value, folded.count)) return std::nullopt;
  for (const BeamElement& element : partial.elements) {
    const std::int64_t others = arithmetic == Arithmetic::count ? std::get<std::int64_t>(element.value) : 0;
    if (!add(element.value, 1 + others)) return std::nullopt;
  }
  return total.count > 0 ? std::optional{total} : std::nullopt;
}

Datum result_of(Arithmetic arithmetic, const Folded& total) {
  if (arithmetic == Arithmetic::count) return total.count;
  const auto* whole = std::get_if<std::int64_t>(&total.value);
  if (arithmetic == Arithmetic::min || arithmetic == Arithmetic::max) return total.value;
  if (arithmetic == Arithmetic::sum && whole != nullptr) return *whole;
  // Python's sums begin with 0, so none is a negative zero.
  const double sum = whole != nullptr ? static_cast<double>(*whole) : 0.0 + std::get<double>(total.value);
  return arithmetic == Arithmetic::sum ? sum : sum / static_cast<double>(total.count);
}

nb::tuple partial_to_python(const Unfolded& partial) {
  nb::list accumulators;
  for (const Folded& folded : partial.accumulators) {
    const nb::object value = datum_to_python(folded.value);
    folded.count == 0 ? accumulators.append(value) : accumulators.append(nb::make_tuple(value, folded.count));
  }
  nb::list values;
  for (const BeamElement& element : partial.elements) values.append(datum_to_python(element.value));
  return nb::make_tuple(accumulators, values);
}

/// Leaves to Python only the windows whose values are not plain numbers.
class CombineFn {
 public:
  using Accumulator = Folded;

  CombineFn(SharedObject combiner, std::optional<Arithmetic> arithmetic)
      : combiner_(std::move(combiner)), arithmetic_(arithmetic) {}

  /// Beam requires that of every `CombineFn`.
  static bool commutative() { return true; }

  [[nodiscard]] Folded fold(const Unfolded& partial) const {
    if (const auto total = arithmetic_ ? fold_numbers(*arithmetic_, partial) : std::nullopt) return *total;
    return {in_python([&] { return bytes_from(combiner_->attr("fold")(partial_to_python(partial))); })};
  }

  [[nodiscard]] std::vector<Datum> extract(std::span<const Unfolded> partials) const {
    std::vector<Datum> results(partials.size());
    std::vector<std::size_t> left;
    for (std::size_t i = 0; i < partials.size(); ++i) {
      const auto total = arithmetic_ ? fold_numbers(*arithmetic_, partials[i]) : std::nullopt;
      if (arithmetic_ && total) {
        results[i] = result_of(*arithmetic_, *total);
      } else {
        left.push_back(i);
      }
    }
    if (left.empty()) return results;
    in_python([&] {
      nb::list given;
      for (const std::size_t i : left) given.append(partial_to_python(partials[i]));
      const nb::object taken = combiner_->attr("extract")(given);
      for (std::size_t i = 0; i < left.size(); ++i) results[left[i]] = bytes_from(taken[i]);
    });
    return results;
  }

 private:
  SharedObject combiner_;
  std::optional<Arithmetic> arithmetic_;
};

}  // namespace

// Beam lets any step take accumulating panes, and leaves their repeats to the user.

BeamStream with_side_input(const BeamStream& input, const BeamStream& side) {
  const View<EncodedValues> view = side.allow_repeats().combine(Concatenation{}).as_view();
  return input.with_view(view).map([](const Viewed<BeamElement, EncodedValues>& both) {
    BeamElement element = both.value;
    element.sides.push_back(both.view);
    return element;
  });
}

BeamStream group_by_key(const BeamStream& input, const std::string& name) {
  const auto groups = input.allow_repeats().key_by(key_of).combine(Concatenation{}).named(name);
  return groups.map([](const Keyed<std::string, EncodedValues>& group) {
    return BeamElement{.key = group.key, .value = group.value.bytes};
  });
}

BeamStream combine_per_key(const BeamStream& input, const std::string& name, nb::object combiner,
                           std::optional<Arithmetic> arithmetic, const Bundling& bundling) {
  const std::string definition = bytes_from(combiner.attr("definition"));
  const CombineFn function{share(std::move(combiner)), arithmetic};
  const auto results = input.allow_repeats().key_by(key_of).combine_batches(function, bundling);
  return results.named(name)
      .defined_by("aggregate", definition)
      .map([](const Keyed<std::string, Datum>& one) {
        return BeamElement{.key = one.key, .value = one.value};
      });
}

}  // namespace tidemark::python::beam
