#pragma once

#include <string>

#include "tidemark/io/detail/header_fields.hpp"
#include "tidemark/io/kafka.hpp"
#include "tidemark/jobs/addresses.hpp"
#include "tidemark/jobs/output.hpp"

namespace tidemark::jobs {

/// Has an output of dropped messages keep their headers, which are at `position` as `header_members` gives
/// them. A topic gets them as headers, and JSON Lines as fields. Other outputs have the same columns for
/// every message.
inline void keep_headers(OutputLayout& layout, const std::string& address, std::size_t position) {
  const std::string field(io::detail::header_members_field);
  if (is_kafka_uri(address)) {
    layout.columns.push_back({field, OutputColumn::From::position, position});
    layout.topic.headers.push_back({.column = field});
  } else if (is_file(address) && implied_format(address).value_or(Format::jsonl) == Format::jsonl) {
    layout.columns.push_back({.from = OutputColumn::From::members, .position = position});
  }
}

}  // namespace tidemark::jobs
