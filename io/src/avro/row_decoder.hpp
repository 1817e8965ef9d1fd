#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "avro/cursor.hpp"
#include "avro/resolution.hpp"
#include "tidemark/io/detail/wanted_fields.hpp"

namespace tidemark::io::detail::avro {

/// Decodes the wanted fields of one schema's records, and skips the rest. Safe to share between threads.
class RowDecoder {
 public:
  /// `reader` may be null. Throws `BadInput` if the schema is not of records. The wanted fields must outlive
  /// it.
  RowDecoder(SharedSchema writer, SharedSchema reader, const WantedFields& wanted_fields);

  [[nodiscard]] const Type& written_type() const { return *resolution_.root().writer; }

  /// Whether a record can have the field or the dotted path.
  [[nodiscard]] bool has(std::string_view name) const;

  /// Names and paths to suggest in place of one that it lacks.
  [[nodiscard]] std::vector<std::string> names() const;

  /// Fills the slots of the named fields and of the whole record, which are null. Throws `Malformed` or
  /// `BadInput`.
  void decode(std::string_view record, Row& row) const;

  /// What is left of a wanted field's name inside some value. Nothing is left if that value is the field.
  struct Path {
    std::string_view rest;
    std::size_t slot = 0;
  };

  /// What to do on meeting a value.
  struct Plan {
    enum class Action : std::uint8_t { skip, keep, search, enter_record, enter_union };

    Action action = Action::skip;
    const Type* type = nullptr;
    const Conversion* conversion = nullptr;
    std::vector<Path>
        paths;  ///< To keep or search for; in a record that is entered, those into its defaults.
    std::vector<Plan> parts;  ///< For each field or branch that is entered.
  };

  /// For a scanner, which must do as `decode` does.
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] bool refuses_all() const { return !refusal_.empty(); }

 private:
  static Plan plan_for(const Conversion& conversion, std::vector<Path> paths);
  static Plan plan_for_record(const Conversion& conversion, const std::vector<Path>& paths);
  static void follow(const Plan& plan, Cursor& cursor, Row& row, std::size_t depth);

  const WantedFields& wanted_fields_;
  Resolution resolution_;
  Plan plan_;
  std::string refusal_;  // If a required field is missing.
};

/// Throws `InvalidPipeline` if a schema that the user gave is not of records, or lacks a wanted field.
void require_fields(const SharedSchema& schema, const WantedFields& wanted_fields);

}  // namespace tidemark::io::detail::avro
