#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bind/flow.hpp"
#include "plan/plan.hpp"
#include "tidemark/error.hpp"

namespace tidemark::jobs {

[[noreturn]] inline void refuse_untimed() {
  throw InvalidPipeline("_time is the event time; name its field with --time");
}

/// Whether rows have a field, as far as can be told before they come. A rare one may seem `absent`.
enum class Presence : std::uint8_t { absent, unknown, present };

/// Only the holder of an `exclusive` position may change its value.
enum class Sharing : std::uint8_t { shared, exclusive };

/// A column of results, with what is known of its values.
struct TypedColumn : Column {
  Type type = Type::any;
};

/// Where a step's records come from: a source, other steps or a join. Records have no schema, so a binding
/// gives a field a position when it is first named, and its rows hold no other.
class Binding {
 public:
  virtual ~Binding() = default;

  [[nodiscard]] virtual const Flow& flow() const = 0;
  virtual Presence presence(const std::string& name) = 0;

  /// All its fields, unless only the records can tell.
  virtual std::optional<std::vector<std::string>> names() { return std::nullopt; }

  /// The part of the rows' stamp that a field stands for, if it does.
  virtual std::optional<Column::From> stamp_of(const std::string& /*name*/) { return std::nullopt; }

  /// How to compute a field that need not be fetched.
  virtual std::optional<Expression> built_in(const std::string& /*name*/) { return std::nullopt; }

  /// Where a field, or the `Field::whole_record`, will be. Throws `InvalidPipeline` if there can be none.
  virtual std::size_t fetch(const std::string& name, Sharing sharing) = 0;
  [[nodiscard]] virtual Type type_at(std::size_t /*position*/) const { return Type::any; }

  /// A position for a value that the projection computes.
  virtual std::size_t spare() = 0;

  /// If the rows come straight from a source.
  [[nodiscard]] virtual const Origin* origin() const { return nullptr; }

  /// Says that the step has a late output, for which a join must keep whole records.
  virtual void keep_late() {}

  struct Planned {
    plan::Id rows;
    std::string step;             ///< The one that runs the projection.
    std::vector<plan::Id> joins;  ///< And lookups in streams. They drop late records too.
  };

  /// Adds its nodes, once all has been asked of it. Nothing if a mistake has kept an input out of the plan.
  virtual std::optional<Planned> add_to(plan::Plan& plan, const Blame& blame) = 0;

  /// What its rows go through.
  plan::Projection projection;
};

}  // namespace tidemark::jobs
