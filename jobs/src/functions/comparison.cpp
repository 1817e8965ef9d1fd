#include <algorithm>
#include <array>

#include "errors/refuse.hpp"
#include "functions/catalog.hpp"
#include "functions/logic.hpp"
#include "functions/predicate.hpp"
#include "functions/prefix.hpp"

namespace tidemark::jobs {
namespace {

constexpr ComparisonOperator unequal_to{true, false, true};
constexpr ComparisonOperator less_than{true, false, false};
constexpr ComparisonOperator greater_than{false, false, true};
constexpr ComparisonOperator at_most{true, true, false};
constexpr ComparisonOperator at_least{false, true, true};

template <ComparisonOperator Test>
Expression comparison(const Call& call) {
  for (const Syntax& side : call.syntax.arguments) {
    if (side.kind == Syntax::Kind::literal && side.literal.is_null())
      refuse("a comparison with null is never true; write `is null` or `is not null`");
  }
  const Expression& left = call.arguments[0];
  const Expression& right = call.arguments[1];
  return {Type::any, [left, right, holds = Predicate(left, Test, right, call.zone)](const Frame& frame) {
            const Operand values = left(frame);
            return operand_of(holds(frame, values, right(frame)));
          }};
}

/// Holds the first argument of a call against each of the others, until one decides.
class Tests {
 public:
  Tests(const Call& call, std::span<const ComparisonOperator> operators, Truth decisive)
      : others_(call.arguments.begin() + 1, call.arguments.end()), decisive_(decisive) {
    for (std::size_t i = 0; i < others_.size(); ++i)
      tests_.emplace_back(call.arguments[0], operators[i], others_[i], call.zone);
  }

  [[nodiscard]] Operand operator()(const Frame& frame, const Operand& subjects) const {
    Truths truths = tests_[0](frame, subjects, others_[0](frame));
    for (std::size_t i = 1; i < tests_.size(); ++i) {
      connect(truths, decisive_, frame, [&](const Frame& inner) {
        return tests_[i](inner, inner.narrow(subjects), others_[i](inner));
      });
    }
    return operand_of(truths);
  }

 private:
  std::vector<Expression> others_;
  std::vector<Predicate> tests_;
  Truth decisive_;
};

Expression between(const Call& call) {
  return {Type::any,
          [subject = call.arguments[0], tests = Tests(call, std::array{at_least, at_most}, Truth::no)](
              const Frame& frame) { return tests(frame, subject(frame)); }};
}

/// The choices of an `in` that are all constant texts. A few short ones are each compared, and others
/// searched.
class TextSet {
 public:
  [[nodiscard]] static std::optional<TextSet> of(std::span<const Expression> choices) {
    constexpr std::size_t few = 8;
    TextSet set;
    for (const Expression& choice : choices) {
      if (choice.value() == nullptr || !choice.value()->is_text() || choice.type() != Type::text)
        return std::nullopt;
      const auto prefix = Prefix::of(choice.value()->as_text());
      if (prefix && choices.size() <= few) {
        set.short_.push_back(*prefix);
      } else {
        set.others_.emplace_back(choice.value()->as_text());
      }
    }
    std::ranges::sort(set.others_);
    return set;
  }

  bool operator()(const Vector& texts, std::size_t row) const {
    std::size_t found = std::ranges::binary_search(others_, texts.text(row), std::less{}) ? 1 : 0;
    for (const Prefix& choice : short_) found += choice.is_all_of(texts, row) ? 1 : 0;
    return found > 0;
  }

 private:
  std::vector<Prefix> short_;
  std::vector<std::string> others_;
};

Expression among(const Call& call) {
  return {Type::any, [subject = call.arguments[0], texts = TextSet::of(std::span{call.arguments}.subspan(1)),
                      tests = Tests(call, std::vector(call.arguments.size(), equal_to), Truth::yes)](
                         const Frame& frame) {
            const Operand subjects = subject(frame);
            return texts && holds_text(subjects.vector()) ? test_rows(frame, *texts, subjects)
                                                          : tests(frame, subjects);
          }};
}

/// `least` or `greatest`.
class Extreme {
 public:
  Extreme(const Call& call, bool is_greatest)
      : parts_(call.arguments),
        compare_(parts_, Comparison::Asks::order, call.zone),
        is_greatest_(is_greatest) {}

  Operand operator()(const Frame& frame) const {
    Operand best = parts_[0](frame);
    for (std::size_t i = std::min<std::size_t>(1, parts_.size() - 1); i < parts_.size(); ++i) {
      const auto better = [&](const Fail& fail, const Value& held, const Value& value) {
        return better_of({held, i == 1 ? std::string_view{parts_[0].field()} : ""},
                         {value, parts_[i].field()}, fail);
      };
      best = map_rows<OnNull::call>(frame, better, best, i == 0 ? best : parts_[i](frame));
    }
    return best;
  }

 private:
  [[nodiscard]] Value better_of(Side held, Side other, const Fail& fail) const {
    if (is_missing(other.value)) return is_missing(held.value) ? Value{} : held.value;
    if (is_missing(held.value)) return other.value;
    std::partial_ordering order = compare_(other, held, fail);
    if (std::is_eq(order)) order = total_order(other.value, held.value, Type::any);
    const bool is_better = is_greatest_ ? std::is_gt(order) : std::is_lt(order);
    return is_better ? other.value : held.value;
  }

  std::vector<Expression> parts_;
  Comparison compare_;
  bool is_greatest_;
};

template <bool IsGreatest>
Expression extreme(const Call& call) {
  return {common_type(call.arguments), Extreme(call, IsGreatest)};
}

constexpr auto comparison_table = std::to_array<Function>({
    {"=", 2, 2, comparison<equal_to>},
    {"==", 2, 2, comparison<equal_to>},
    {"!=", 2, 2, comparison<unequal_to>},
    {"<>", 2, 2, comparison<unequal_to>},
    {"<", 2, 2, comparison<less_than>},
    {">", 2, 2, comparison<greater_than>},
    {"<=", 2, 2, comparison<at_most>},
    {">=", 2, 2, comparison<at_least>},
    {"in", 2, any_number, among},
    {"between", 3, 3, between},
    {"least", 1, any_number, extreme<false>, "least(price, 100)", "the least of those that are not null"},
    {"greatest", 1, any_number, extreme<true>, "greatest(price, 0)",
     "the greatest of those that are not null"},
});

}  // namespace

std::span<const Function> comparison_functions() { return comparison_table; }

}  // namespace tidemark::jobs
