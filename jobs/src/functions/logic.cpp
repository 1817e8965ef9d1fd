#include "functions/logic.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "functions/catalog.hpp"
#include "functions/predicate.hpp"
#include "tidemark/detail/prefetch.hpp"

namespace tidemark::jobs {
namespace {

/// Puts together a result whose rows come from several expressions. Each row is open until it has its value.
class Choices {
 public:
  explicit Choices(const Frame& frame) : frame_(frame), open_(frame.size()) {
    std::iota(open_.begin(), open_.end(), 0);
  }

  [[nodiscard]] bool is_complete() const { return open_.empty(); }
  [[nodiscard]] Frame open_rows() const { return frame_.select(open_); }

  /// Closes the open rows whose truth is `yes`. `values_for` is given their frame, inside the `open` one.
  template <class ValuesFor>
  void choose(const Frame& open, std::span<const Truth> truths, const ValuesFor& values_for) {
    const Frame chosen = open.select(rows_where(truths, Truth::yes));
    if (chosen.size() == 0) return;
    parts_.push_back(values_for(chosen));
    sources_.resize(frame_.size());
    for (std::uint32_t row = 0; row < chosen.size(); ++row)
      sources_[open_[chosen.outer_row(row)]] = {static_cast<std::uint32_t>(parts_.size() - 1), row};
    Rows left = rows_where(truths, Truth::yes, false);
    for (std::uint32_t& row : left) row = open_[row];
    open_ = std::move(left);
  }

  [[nodiscard]] Operand finish(const Expression& otherwise) {
    if (!is_complete()) choose(open_rows(), Truths(open_.size(), Truth::yes), otherwise);
    if (parts_.size() == 1) return parts_.front();
    const auto has_integers = [](const Operand& part) {
      return part.vector().holds_only(Value::Kind::integer);
    };
    if (std::ranges::all_of(parts_, has_integers)) {
      return Operand::computed([this](Vector& out) {
        std::ranges::transform(
            sources_, out.fill_words(Value::Kind::integer, sources_.size()).begin(), [this](Source from) {
              return parts_[from.part].vector().words()[parts_[from.part].place_of(from.row)];
            });
      });
    }
    return Operand::computed([this](Vector& out) {
      for (const auto [part, row] : sources_)
        out.copy_from(parts_[part].vector(), parts_[part].place_of(row));
    });
  }

 private:
  struct Source {
    std::uint32_t part;
    std::uint32_t row;
  };

  const Frame& frame_;
  Rows open_;
  std::vector<Operand> parts_;
  std::vector<Source> sources_;
};

Truths absences_in(const Operand& values, std::size_t size, bool absent) {
  Truths truths(size);
  const Vector& vector = values.vector();
  const bool has_no_cells = vector.holds(Value::Kind::text) || vector.holds(Value::Kind::integer);
  Cursor cursor{values};
  for (std::size_t row = 0; row < size; ++row) {
    const bool lacks = has_no_cells ? vector.is_null(values.place_of(row)) : is_absent(cursor[row]);
    truths[row] = lacks == absent ? Truth::yes : Truth::no;
  }
  return truths;
}

Expression connective(Truth decisive, const Expression& first, const Expression& second) {
  return {Type::any, [decisive, a = as_truth(first), b = as_truth(second)](const Frame& frame) {
            Truths truths = truths_in(a(frame), frame.size());
            connect(truths, decisive, frame,
                    [&](const Frame& inner) { return truths_in(b(inner), inner.size()); });
            return operand_of(truths);
          }};
}

Expression conjunction(const Call& call) { return both(call.arguments[0], call.arguments[1]); }
Expression disjunction(const Call& call) {
  return connective(Truth::yes, call.arguments[0], call.arguments[1]);
}

Expression negation(const Call& call) {
  return {Type::any, [values = as_truth(call.arguments[0])](const Frame& frame) {
            constexpr std::array opposites{Truth::yes, Truth::no, Truth::unknown};
            Truths truths = truths_in(values(frame), frame.size());
            for (Truth& truth : truths) truth = opposites[static_cast<std::size_t>(truth)];
            return operand_of(truths);
          }};
}

/// Such a one cannot fail, so it may be taken for rows that do not choose it.
bool is_at_hand(const Expression& result) { return result.position() || result.value() != nullptr; }

/// Chooses between two vectors of integers without sorting the rows out.
Operand blended(std::span<const Truth> truths, const Operand& chosen, const Operand& other) {
  return Operand::computed([&](Vector& out) {
    std::int64_t* const words = out.fill_words(Value::Kind::integer, truths.size()).data();
    for_each_word_pair(truths.size(), chosen, other, [=](std::size_t row, std::int64_t a, std::int64_t b) {
      const std::int64_t takes_a = -static_cast<std::int64_t>(truths[row] == Truth::yes);
      tidemark::detail::prefetch_to_write_after(&words[row]);
      words[row] = b ^ ((a ^ b) & takes_a);
    });
  });
}

/// `arms` has a test and its result by turns, and then what the other rows get. With a `subject`, each test
/// is a value that it may equal.
Expression first_that_holds(std::span<const Expression> arms, const std::optional<Expression>& subject = {},
                            const std::string& zone = {}) {
  std::vector<Expression> tests;
  std::vector<Predicate> matches;
  std::vector<Expression> results;
  for (; arms.size() > 1; arms = arms.subspan(2)) {
    tests.push_back(subject ? arms[0] : as_truth(arms[0]));
    if (subject) matches.emplace_back(*subject, equal_to, arms[0], zone);
    results.push_back(arms[1]);
  }
  results.push_back(arms.front());
  return {common_type(results), [subject, tests, matches, results](const Frame& frame) {
            if (!subject && tests.size() == 1 && std::ranges::all_of(results, is_at_hand)) {
              const Operand chosen = results[0](frame);
              const Operand other = results[1](frame);
              if (chosen.vector().holds_only(Value::Kind::integer) &&
                  other.vector().holds_only(Value::Kind::integer))
                return blended(truths_in(tests[0](frame), frame.size()), chosen, other);
            }
            const Operand subjects = subject ? (*subject)(frame) : Operand{};
            Choices choices(frame);
            for (std::size_t i = 0; i < tests.size() && !choices.is_complete(); ++i) {
              const Frame open = choices.open_rows();
              const Operand test = tests[i](open);
              choices.choose(
                  open,
                  subject ? matches[i](open, open.narrow(subjects), test) : truths_in(test, open.size()),
                  results[i]);
            }
            return choices.finish(results.back());
          }};
}

Expression case_when(const Call& call) {
  const std::span<const Expression> all = call.arguments;
  return all.size() % 2 == 1 ? first_that_holds(all)
                             : first_that_holds(all.subspan(1), all.front(), call.zone);
}

Expression if_then(const Call& call) {
  std::vector<Expression> arms = call.arguments;
  arms.resize(3);
  return first_that_holds(arms);
}

Expression coalesce(const Call& call) {
  return {common_type(call.arguments), [parts = call.arguments, null = Expression{}](const Frame& frame) {
            Choices choices(frame);
            for (std::size_t i = 0; i < parts.size() && !choices.is_complete(); ++i) {
              const Frame open = choices.open_rows();
              const Operand values = parts[i](open);
              choices.choose(open, absences_in(values, open.size(), false),
                             [&](const Frame& chosen) { return chosen.narrow(values); });
            }
            return choices.finish(null);
          }};
}

/// The values, but null in the rows for which `is_null(row)`.
template <class IsNull>
Operand with_nulls(const Operand& values, std::size_t size, const IsNull& is_null) {
  return Operand::computed([&](Vector& out) {
    for (std::size_t row = 0; row < size; ++row)
      is_null(row) ? out.push_null() : out.copy_from(values.vector(), values.place_of(row));
  });
}

Expression null_if(const Call& call) {
  const Expression& subject = call.arguments[0];
  const Expression& other = call.arguments[1];
  return {subject.type(),
          [subject, other, equals = Predicate(subject, equal_to, other, call.zone)](const Frame& frame) {
            const Operand values = subject(frame);
            const Truths truths = equals(frame, values, other(frame));
            return with_nulls(values, frame.size(),
                              [&](std::size_t row) { return truths[row] == Truth::yes; });
          }};
}

constexpr auto logic_table = std::to_array<Function>({
    {"and", 2, 2, conjunction},
    {"or", 2, 2, disjunction},
    {"not", 1, 1, negation},
    {"null", 1, 1, [](const Call& call) { return absence_of(call.arguments[0]); }},
    {"case", 3, any_number, case_when},
    {"if", 2, 3, if_then, "if(price > 100, 'dear', 'cheap')",
     "the second where the first is true, or else the third"},
    {"coalesce", 1, any_number, coalesce, "coalesce(country, 'unknown')", "the first that is not null"},
    {"nullif", 2, 2, null_if, "nullif(price, -1)", "the first, or null where the two are equal"},
    {"try", 1, 1, [](const Call& call) { return or_null(call.arguments[0]); }, "try(number(price))",
     "null where its argument would make the record bad"},
});

}  // namespace

Expression only_where(const Expression& test, const Expression& values) {
  return first_that_holds(std::array{test, values, Expression{}});
}

Expression absence_of(const Expression& values, bool absent) {
  return {Type::any, [values, absent](const Frame& frame) {
            return operand_of(absences_in(values(frame), frame.size(), absent));
          }};
}

Expression both(const Expression& first, const Expression& second) {
  return connective(Truth::no, first, second);
}

Expression or_null(const Expression& values) {
  return {values.type(), [values](const Frame& frame) {
            Failures failures;
            Operand result = values(frame.catching(failures));
            if (!failures.any()) return result;
            return with_nulls(result, frame.size(), [&](std::size_t row) { return failures.has(row); });
          }};
}

std::span<const Function> logic_functions() { return logic_table; }

}  // namespace tidemark::jobs
