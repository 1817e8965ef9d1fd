#pragma once

#include <vector>

#include "bind/field_sample.hpp"
#include "bind/partitions.hpp"
#include "bind/relation.hpp"

namespace tidemark::jobs {

/// What a sink writes of its input, whose rows are made to hold that.
class SinkBinder {
 public:
  /// `spec` and `input` must outlive this. Throws `InvalidPipeline`.
  SinkBinder(const SinkSpec& spec, const Relation& input, StepNames names, Diagnostics diagnostics);

  void add_to(plan::Plan& plan) const;

 private:
  void ask_for_headers();
  [[nodiscard]] plan::Project rounding(plan::Id rows, OutputLayout& layout) const;

  const SinkSpec& spec_;
  const Relation& input_;
  StepNames names_;
  Diagnostics diagnostics_;
  std::vector<TypedColumn> columns_;
  PartitionBinder partitions_;
  std::vector<std::string> key_;
  FieldNames rounded_;  ///< The columns, and the members of whole records, that are to be rounded.
};

}  // namespace tidemark::jobs
