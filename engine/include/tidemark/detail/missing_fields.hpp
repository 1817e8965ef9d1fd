#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/error.hpp"

namespace tidemark::detail {

/// How closely a wanted field's name resembles one that records have, and that the job does not use.
enum class Likeness : std::uint8_t {
  misspelling,  ///< An example is `usr` for `user`.
  part,         ///< An example is `user` for `userId`.
  none
};

/// While more input is to come, a field that no record has had may be an optional one. It is worth a warning
/// after this many records.
[[nodiscard]] constexpr std::uint64_t records_to_doubt(Likeness likeness) {
  if (likeness == Likeness::misspelling) return 1;
  return likeness == Likeness::part ? 100 : 100'000;
}

/// A source's `finish` throws this if no record has had some wanted fields. The message is about the first.
class MissingFields : public InvalidPipeline {
 public:
  struct Field {
    std::string name;
    std::string message;
    Likeness likeness;
  };

  explicit MissingFields(std::vector<Field> fields)
      : InvalidPipeline(fields.at(0).message), fields_(std::move(fields)) {}

  /// A warning for each field that is in doubt after so many records, by the field's name.
  [[nodiscard]] std::map<std::string, std::string> warnings_after(std::uint64_t records) const {
    std::map<std::string, std::string> warnings;
    for (const auto& [name, message, likeness] : fields_) {
      if (records >= records_to_doubt(likeness)) warnings[name] = "WARNING: so far " + message;
    }
    return warnings;
  }

 private:
  std::vector<Field> fields_;
};

}  // namespace tidemark::detail
