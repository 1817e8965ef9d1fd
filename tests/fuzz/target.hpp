#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/error.hpp"

namespace tidemark::fuzz {

using Inputs = std::vector<std::string>;

/// A way in to some parsers, and what must hold of them whatever they are given.
struct Harness {
  /// Returns whether the input was accepted. Any exception is a fault.
  bool (*run)(std::string_view input);

  /// Inputs that it accepts, for the fuzzer to start from.
  Inputs (*seeds)();
};

/// A harness by the name that `scripts/fuzz` takes.
struct Target {
  std::string_view name;
  const Harness* harness;
};

[[nodiscard]] std::span<const Target> all_targets();

namespace harness {

extern const Harness avro_file, avro_message, csv, csv_dialect, json, lines, tsv, w3c;   // formats.cpp
extern const Harness change_event, framed_message, headers, protobuf_message, unnested;  // messages.cpp
extern const Harness compressed_file, parquet_file, zip_file;                            // packed_files.cpp
extern const Harness job_file, script;                                                   // documents.cpp
extern const Harness decimal, expression, option_value, time, trigger;                   // options.cpp
extern const Harness address, aws_profiles, kafka_properties, path;                      // addresses.cpp
extern const Harness google_listing, http_request, registry_replies, s3_listing;         // http.cpp
extern const Harness kafka_fetch;                                                        // kafka.cpp
extern const Harness recording;                                                          // recording.cpp
extern const Harness checkpoint, encoded_value, patch;                                   // state.cpp
extern const Harness outgoing_messages, row_log, spool;                                  // waiting_output.cpp
extern const Harness aggregate_state;                                                    // aggregates.cpp
extern const Harness written_message;  // written_messages.cpp
extern const Harness flink_worker;     // flink.cpp

}  // namespace harness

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

/// Takes the first line off `input`, for harnesses that need more than one text.
std::string_view take_line(std::string_view& input, char end = '\n');

/// The contents of the project's files under `directory` that have this extension.
[[nodiscard]] Inputs project_files(std::string_view directory, std::string_view extension);

/// Writes a file in a directory that goes with the process.
std::filesystem::path scratch_file(std::string_view name, std::string_view bytes);

/// Makes this the text of both of AWS's files of profiles, so that the user's own are not read.
void use_aws_profiles(std::string_view text);

}  // namespace tidemark::fuzz
