#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/error.hpp"

namespace tidemark::fuzz {

using Inputs = std::vector<std::string>;

/// Some parsers, and what must hold of them whatever they are given.
struct Target {
  std::string_view name;

  /// Returns whether the input was accepted. Any exception is a fault.
  bool (*run)(std::string_view input);

  /// Inputs that it accepts, for the fuzzer to start from.
  Inputs (*seeds)();
};

extern const Target avro_file;
extern const Target avro_message;
extern const Target csv;
extern const Target expression;
extern const Target job_file;
extern const Target json;
extern const Target kafka_fetch;
extern const Target lines;
extern const Target option_value;
extern const Target protobuf_message;
extern const Target recording;
extern const Target script;
extern const Target state;
extern const Target time;
extern const Target trigger;

[[nodiscard]] std::span<const Target* const> all_targets();

/// Throws what no parser does.
void require(bool condition, const char* rule);

/// Whether `action` returns. A `Refusal` is the only exception that it may throw.
template <class Refusal = Error>
bool accepts(const auto& action) {
  try {
    static_cast<void>(action());
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

/// Takes the first line off `input`, for targets that need more than one text.
std::string_view take_line(std::string_view& input);

/// The contents of the project's files under `directory` that have this extension.
[[nodiscard]] Inputs project_files(std::string_view directory, std::string_view extension);

/// Writes a file in a directory that goes with the process.
std::filesystem::path scratch_file(std::string_view name, std::string_view bytes);

}  // namespace tidemark::fuzz
