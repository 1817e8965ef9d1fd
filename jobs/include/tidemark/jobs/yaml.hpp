#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tidemark/jobs/mistake.hpp"

namespace tidemark::jobs {

/// A value in a job file or a script, with its place there. A program may also build one.
struct YamlNode {
  enum class Kind : std::uint8_t { empty, text, list, mapping };

  Kind kind = Kind::empty;
  Mark mark;
  std::string text;
  std::vector<YamlNode> children;

  // In a mapping.
  std::string key;
  Mark key_mark;
  bool is_implied = false;  ///< It is there only because a setting names a key inside it.

  [[nodiscard]] bool is_from_file() const { return mark.line > 0; }
};

/// A text is not YAML. `what()` is the parser's reason, which may quote the text after a colon.
class InvalidYaml : public InvalidPipeline {
 public:
  InvalidYaml(Mark where, const std::string& reason) : InvalidPipeline(reason), mark(where) {}

  Mark mark;
};

/// The documents of `text`, with aliases and `<<` resolved. Throws `InvalidYaml`.
[[nodiscard]] std::vector<YamlNode> parse_yaml(const std::string& text);

}  // namespace tidemark::jobs
