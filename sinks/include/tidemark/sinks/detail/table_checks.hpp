#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/row_format.hpp"
#include "tidemark/sink.hpp"
#include "tidemark/sinks/table_options.hpp"

// What can be known of a table's sink without its database.

namespace tidemark {

[[nodiscard]] bool is_database_uri(std::string_view address);

/// The path in a `sqlite://` address.
[[nodiscard]] std::optional<std::string> sqlite_file(std::string_view address);

/// A database's address as messages may show it. Any other address stays as it is.
[[nodiscard]] std::string without_password(const std::string& address);

/// Throws the `InvalidPipeline` that `row_sql_table` would for its options, with no run and no database.
void check_sql_table(const std::string& table, const std::vector<OutputColumn>& columns,
                     const TableOptions& options, const StreamTraits& traits);

}  // namespace tidemark
