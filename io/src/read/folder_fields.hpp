#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "tidemark/io/detail/blocks.hpp"
#include "tidemark/io/detail/wanted_fields.hpp"

namespace tidemark::io::detail {

/// What the `name=value` folders of a path say, as Hive and Spark write them. Of two with one name the inner
/// counts.
[[nodiscard]] std::vector<Member> folder_fields_of(std::string_view path);

/// Gives those fields to the records that have no value of their own. `wanted_fields` must outlive the
/// blocks.
[[nodiscard]] std::unique_ptr<Framer> with_folder_fields(std::unique_ptr<Framer> framer,
                                                         std::vector<Member> fields,
                                                         const WantedFields& wanted_fields);

}  // namespace tidemark::io::detail
