#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "parse/syntax.hpp"
#include "tidemark/error.hpp"
#include "tidemark/jobs/job.hpp"

// The trees of all that a step has as text. Each text is parsed here, once.

namespace tidemark::jobs {

/// Text and its tree. A mistake waits until the tree is asked for, since most such text may also be exactly a
/// field's name, and only the binder can tell.
template <class Tree>
class Parsed {
 public:
  Parsed(std::string text, Tree (*parse)(std::string_view)) : text_(std::move(text)) {
    try {
      tree_ = parse(text_);
    } catch (const InvalidPipeline& error) {
      mistake_ = error.what();
    }
  }

  /// Takes text that is known to be a field's name, and so needs no tree.
  [[nodiscard]] static Parsed of_name(std::string name) { return Parsed{std::move(name)}; }

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const Tree* tree_or_null() const { return tree_ ? &*tree_ : nullptr; }

  /// Throws `InvalidPipeline` if there is none.
  [[nodiscard]] const Tree& tree() const {
    if (!tree_) throw InvalidPipeline(mistake_);
    return *tree_;
  }

 private:
  explicit Parsed(std::string text) : text_(std::move(text)) {}

  std::string text_;
  std::optional<Tree> tree_;
  std::string mistake_;
};

/// An expression, or exactly the name of a field.
using Phrase = Parsed<Syntax>;

[[nodiscard]] inline Phrase parse_phrase(std::string text) { return {std::move(text), parse_expression}; }

/// `[NAME=]PHRASE`, as in `--derive` and `--select`.
struct Assignment {
  std::optional<std::string> name;
  Phrase value;
};

/// A name is in double quotes, or has nothing that only an expression would.
[[nodiscard]] Assignment parse_assignment(std::string_view text);

/// `[NAME=]FUNCTION(ARGUMENTS) [filter (where CONDITION)]`.
struct AggregateCall {
  std::optional<std::string> name;
  std::string written;   ///< All but the name.
  std::string function;  ///< In lower case.

  // A field's name may have a comma, so only the function can tell which of these two it was given.
  Phrase only_argument;
  std::vector<Phrase> arguments;

  std::optional<double> fraction;  ///< A quantile's fraction, which is not among the arguments.
  std::optional<Phrase> filter;
  bool closes_early = false;  ///< As `sum(a) / count()` does, and so do few names.
};

[[nodiscard]] AggregateCall parse_aggregate(std::string_view text);

/// Splits at the commas that are in no quotes and no brackets.
[[nodiscard]] std::vector<Phrase> parse_arguments(std::string_view text);

/// `LEFT = RIGHT`, or one name for both.
struct Pairing {
  std::string left;
  std::string right;
};

[[nodiscard]] Pairing parse_pairing(std::string_view text);

/// What a lookup matches: something of the record, and a column of the table.
struct LookupKey {
  Phrase value;
  std::string column;
};

/// A step's options, parsed. Each member stands for that of the `spec`.
struct StepSyntax {
  /// `step` must outlive this.
  explicit StepSyntax(const StepSpec& step);

  const StepSpec& spec;
  std::vector<Parsed<Assignment>> explode;
  std::vector<std::vector<LookupKey>> lookups;
  std::vector<Parsed<Assignment>> derive;
  std::optional<Phrase> where;
  std::optional<Phrase> dedupe;
  std::vector<Phrase> keys;
  std::vector<Parsed<AggregateCall>> aggregates;
  std::optional<Phrase> having;
  std::optional<Phrase> by;
  std::vector<Parsed<Assignment>> select;
};

}  // namespace tidemark::jobs
