#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bind/relation.hpp"

// Binds what reads a source that is a table. Its steps cannot run as it decodes, as those of other sources
// do, since they must see the retractions too. They take their fields from the table's rows.

namespace tidemark::jobs {

/// Reads a field of a table's rows, or of the changes that become them. Notes the field among those that the
/// scan reads.
[[nodiscard]] Expression table_reader(plan::Scan& scan, const std::string& field);

/// What is known of a table's rows, beside what `properties` says of any source's.
[[nodiscard]] RowProperties properties_of_table(RowProperties properties, const SourceSpec& spec);

/// What the step `name` sees of the table. `scan` and `id`, which is set once that is in the plan, must
/// outlive it.
[[nodiscard]] std::unique_ptr<Binding> table_branch(plan::Scan& scan, const std::optional<plan::Id>& id,
                                                    RowProperties properties, std::string name);

/// Gives a database what it needs to find the `key`, where a sink of a table's rows is given none.
void key_mirror(const SinkSpec& sink, const Relation& rows, std::vector<TypedColumn>& columns,
                std::vector<std::string>& key);

/// Refuses the options that do not go with a table, or need one.
void check_changes(const ResolvedSource& resolved, const Diagnostics& diagnostics);

}  // namespace tidemark::jobs
