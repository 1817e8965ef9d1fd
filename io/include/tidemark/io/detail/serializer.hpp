#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "tidemark/io/detail/time_form.hpp"
#include "tidemark/io/output_schema.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::io::detail {

/// A value as a time in ISO 8601, if it is one in any of the job's spellings.
using SpellTime =
    std::function<std::optional<std::string>(const Value&, const std::string& column, TimeForm)>;

/// What is known of some records before the first.
struct RecordTraits {
  /// An object with the columns in order, each with a value of its type, or null if that is unknown.
  Value example;

  /// The columns that a schema of somebody's own need not have.
  std::set<std::string, std::less<>> optional;

  SpellTime spell_time;
};

/// Writes the keys or the values of a topic as an `OutputSchema` says. For one thread at a time.
class Serializer {
 public:
  enum class Part : std::uint8_t { key, value };

  /// Throws `InvalidPipeline` if the options are wrong. It asks the registry nothing.
  Serializer(const OutputSchema& schema, Part part, const std::string& topic, RecordTraits traits);
  ~Serializer();

  // `open` and `append` wait for a registry that is away, and throw `Error` if it refuses a schema.

  /// Registers a given schema, or else looks for the subject's latest.
  void open();

  /// `record` is an object. Also throws `Error` if the schema cannot hold it.
  void append(std::string& out, const Value& record);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tidemark::io::detail
