#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bind/relation.hpp"

namespace tidemark::jobs {

/// The folders of a sink's `--partition-by`. Their values are computed before the sink, so that a row which
/// has none that will do is a bad record like any other.
class PartitionBinder {
 public:
  /// `columns` are those that the sink writes of `input`. Mistakes go to `diagnostics`.
  PartitionBinder(const SinkSpec& spec, const Relation& input, const std::vector<TypedColumn>& columns,
                  const Diagnostics& diagnostics);

  [[nodiscard]] bool empty() const { return levels_.empty(); }

  /// The step that gives `rows` the values of their folders. It changes `layout` to that of its result.
  [[nodiscard]] plan::Project add_values(plan::Id rows, std::string name, OutputLayout& layout) const;

 private:
  struct Level {
    Partition partition;
    Expression value;
    bool is_written = false;  ///< The output has it already, as a column or as a member of its records.
  };

  [[nodiscard]] static Level bind(const std::string& text, const Relation& input,
                                  const std::vector<TypedColumn>& columns);

  std::string output_;
  std::optional<std::string> bad_to_;
  std::vector<Level> levels_;
};

}  // namespace tidemark::jobs
