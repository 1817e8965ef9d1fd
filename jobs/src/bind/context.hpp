#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bind/binding.hpp"
#include "bind/expression.hpp"
#include "bind/field_sample.hpp"

namespace tidemark::jobs {

/// Resolves the names in one step: to the fields that the step adds, or else to those of its input. It gives
/// all that is asked for a position in the step's rows, and builds the projection that fills them. Members
/// throw `InvalidPipeline`.
///
/// A step that takes retractions stores its rows, so the order in which positions are given must not change.
class BindContext {
 public:
  /// `input` must outlive this.
  explicit BindContext(Binding& input) : input_(input), projection_(input.projection) {}

  // These give records their fields, and come first.

  void explode(const std::string& name, const Phrase& list);
  void derive(const std::string& name, const Phrase& value);

  /// Adds a field that is computed only where it is used.
  void define(const std::string& name, Expression value);

  /// Has `value` computed once for all its uses, and returns the expression that reads it.
  [[nodiscard]] Expression once(const Expression& value);

  /// Filters the records, before any of the values below is checked.
  void keep_if(const Phrase& condition, const Notify& warn);

  /// Stops unknown names from counting as mistakes, once an earlier mistake has left the fields unknown.
  void accept_any_name() { is_broken_ = true; }

  /// Binds an expression over the input's rows, for `define`, `once` and `computed`.
  [[nodiscard]] Expression expression(const Phrase& phrase);

  // These say where something will be in the rows that come out.

  std::size_t field(const std::string& name, Use use = Use::as_read);
  std::size_t argument(const Phrase& phrase, Use use);

  /// `name` is for messages.
  std::size_t computed(const Expression& value, const std::string& name, Use use);
  TypedColumn column(const std::string& name);

  /// All fields: each by itself if they have `names`, or else as the `record`.
  std::vector<TypedColumn> columns();

  /// An object of all fields.
  std::size_t record();

  /// If the `record` is in use, gives it a field that it may not have at its top level.
  void expose(const std::string& name);

  // And these only tell.

  [[nodiscard]] std::optional<std::string> field_named_by(const Phrase& phrase);
  [[nodiscard]] Presence presence(const std::string& name);
  [[nodiscard]] std::optional<std::vector<std::string>> names();
  [[nodiscard]] std::optional<OutputColumn::From> stamp_of(const std::string& name) {
    return defines(name) ? std::nullopt : input_.stamp_of(name);
  }
  [[nodiscard]] bool explodes() const { return !projection_.explodes.empty(); }
  [[nodiscard]] bool defines(std::string_view name) const { return definition_of(name) != nullptr; }

  /// The type at a position in the rows that come out.
  [[nodiscard]] Type type_at(std::size_t position) const;

  /// The positions of the fields that have been asked for by name.
  [[nodiscard]] plan::FieldPositions positions() const;

  /// The input's fields that are aggregated as numbers.
  [[nodiscard]] const FieldNames& numeric_fields() const { return numeric_; }

  /// The fields that the step adds, and that have this type.
  [[nodiscard]] FieldNames fields_of_type(Type type) const;

 private:
  struct Definition {
    std::string name;
    Expression value;
    std::size_t depth;  ///< How many explodes it depends on.
  };

  struct Record {
    std::size_t position;
    std::size_t published;
  };

  void add(Definition definition);
  [[nodiscard]] const Definition* definition_of(std::string_view name) const;
  [[nodiscard]] const Definition* holder_of(std::string_view path) const;
  std::optional<Expression> unless_fetched(const std::string& name);
  void check_spelling(const std::string& name);
  Expression reader_of(const std::string& name);

  // These give positions in the input's rows, which `publish` turns into those of the rows that come out.
  std::size_t prepared(const std::string& name, Use use);
  std::size_t prepare_at(std::size_t position, const Expression& value, const std::string& name, Use use);
  Expression evaluated(const Expression& value, std::size_t depth);
  std::size_t publish(std::size_t position);

  Binding& input_;
  plan::Projection& projection_;
  std::vector<Definition> definitions_;
  std::map<std::string, std::size_t> derived_;  ///< The positions of those that are computed for all records.
  std::map<std::pair<std::string, Use>, std::size_t> positions_;
  /// The type of each computed value, by its position in the input's rows.
  std::map<std::size_t, Type> types_;
  FieldNames numeric_;
  std::optional<Record> record_;
  std::size_t deepest_read_ = 0;
  bool is_broken_ = false;
};

}  // namespace tidemark::jobs
