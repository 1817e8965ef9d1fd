#pragma once

#include <string>
#include <vector>

#include "columns/stated_types.hpp"
#include "tidemark/io/detail/serializer.hpp"
#include "tidemark/sinks/detail/message_columns.hpp"

namespace tidemark::sinks {

using io::detail::RecordTraits;
using io::detail::Serializer;

/// Writes columns as a key or a value in Avro or Protobuf, each with the type that is stated or known for it.
/// For one thread at a time.
class ColumnSerializer {
 public:
  ColumnSerializer(Serializer::Part part, const OutputSchema& schema, const std::string& topic,
                   const TopicShape& shape, const MessageColumns& columns, const KafkaWriteOptions& options);
  ColumnSerializer(const ColumnSerializer&) = delete;
  ColumnSerializer& operator=(const ColumnSerializer&) = delete;

  void open() { serializer_.open(); }
  void append(std::string& out, std::vector<Member> members);

 private:
  [[nodiscard]] RecordTraits traits_of(Serializer::Part part, OutputSchema::Format format,
                                       const TopicShape& shape, const MessageColumns& columns);

  ColumnTypes types_;
  TableTimes times_;
  std::string zone_;
  TypeConverter convert_{times_, zone_};
  ColumnTimes spellings_{times_, zone_};
  Serializer serializer_;
};

/// The columns of a payload with their values, under the names that they have in JSON.
[[nodiscard]] std::vector<Member> payload_members(const std::vector<OutputColumn>& columns, const Row& row,
                                                  const Stamp& stamp);

}  // namespace tidemark::sinks
