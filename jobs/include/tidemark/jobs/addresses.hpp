#pragma once

#include <optional>
#include <string>

#include "tidemark/io/row_format.hpp"

namespace tidemark::jobs {

/// Whether the output is a database, and so takes the options of a table.
[[nodiscard]] bool is_table(const std::string& address);

/// Whether it is a database with no one type for decimals of every length.
[[nodiscard]] bool lacks_long_decimals(const std::string& address);

/// Whether the output goes to files, objects, a pipe or a standard stream.
[[nodiscard]] bool is_file(const std::string& address);

/// Whether it names objects, such as in S3.
[[nodiscard]] bool is_in_store(const std::string& address);

/// Whether a live run without state shows nothing there until it has succeeded.
[[nodiscard]] bool appears_at_the_end(const std::string& address);

/// Whether the output is Parquet, by these options or else by its name.
[[nodiscard]] bool is_parquet(const std::string& address, const WriteOptions& options);

/// The format that an output's name implies. Only a file's does.
[[nodiscard]] std::optional<Format> implied_format(const std::string& address);

}  // namespace tidemark::jobs
