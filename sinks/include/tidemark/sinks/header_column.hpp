#pragma once

#include <string>

namespace tidemark {

/// A header of each message, whose value is a column's text. It is left out where the column is null.
struct HeaderColumn {
  /// If it is empty, the column holds any number of headers: as an object like `Message::headers_field`, or a
  /// list like `Message::header_list_field`.
  std::string name;

  /// It stays in the payload too, unless it is one of those fields, or `_headers.NAME`.
  std::string column;
};

}  // namespace tidemark
