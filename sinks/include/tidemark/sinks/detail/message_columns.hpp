#pragma once

#include <set>
#include <string>
#include <vector>

#include "tidemark/sinks/kafka.hpp"

namespace tidemark::sinks {

using detail::TopicShape;

/// Which columns go into which part of a message. In the key and the headers, a column of `From::members` has
/// the name of the one member that is meant.
struct MessageColumns {
  struct Header {
    std::string name;  ///< Empty if the column holds headers with their names.
    OutputColumn column;
  };

  /// Throws `InvalidPipeline` if the options suit neither the columns nor the stream.
  MessageColumns(const TopicShape& shape, const KafkaWriteOptions& options);

  /// Appends the headers of a row, as `MessageHeaders` views them.
  void append_headers(std::string& out, const Row& row, const Stamp& stamp) const;

  bool has_own_key = false;  ///< The key begins with that of the element.
  std::vector<OutputColumn> key;
  std::vector<Header> headers;
  std::vector<OutputColumn> payload;

  /// The columns of the payload that say nothing new: they are in the key or a header, or are the same in
  /// each row.
  std::set<std::string, std::less<>> redundant;
};

/// The value of a column of a key or a header.
[[nodiscard]] Value part_value(const OutputColumn& column, const Row& row, const Stamp& stamp);

}  // namespace tidemark::sinks
