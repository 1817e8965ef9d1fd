#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "read/layout.hpp"
#include "tidemark/io/detail/wanted_fields.hpp"

// Layouts and decoders keep references to the `WantedFields` and the `SeenFields`.

namespace tidemark::io::detail {

class SeenFields;

[[nodiscard]] std::optional<Opening> open_json(std::string_view head, bool ended,
                                               const WantedFields& wanted_fields, SeenFields& seen_fields);

/// The objects of a message that has several, back to back or in arrays, or that is an array. Nothing for
/// any other message, broken or not.
[[nodiscard]] std::optional<std::vector<std::string_view>> objects_in_message(std::string_view payload);

[[nodiscard]] std::unique_ptr<RecordDecoder> json_decoder(const WantedFields& wanted_fields,
                                                          SeenFields& seen_fields);

/// Throws `InvalidPipeline` if the header lacks a wanted field.
[[nodiscard]] std::optional<Opening> open_csv(std::string_view head, bool ended,
                                              const WantedFields& wanted_fields,
                                              const FormatOptions& options);

struct CsvHeader;

[[nodiscard]] std::shared_ptr<const RecordLayout> csv_layout(CsvHeader header,
                                                             const WantedFields& wanted_fields,
                                                             const FormatOptions& options);

/// Throws `InvalidPipeline` if there is no `#Fields` line, or it lacks a wanted field.
[[nodiscard]] std::optional<Opening> open_w3c(std::string_view head, bool ended,
                                              const WantedFields& wanted_fields);

class TextFields;

/// Throws `InvalidPipeline` if the pattern is wrong, or has no group for a wanted field.
[[nodiscard]] std::shared_ptr<const TextFields> text_fields(const std::string& pattern,
                                                            const WantedFields& wanted_fields);

[[nodiscard]] std::optional<Opening> open_text(std::string_view head, bool ended,
                                               std::shared_ptr<const TextFields> fields);

[[nodiscard]] std::unique_ptr<RecordDecoder> text_decoder(std::shared_ptr<const TextFields> fields);

/// As `is_utf8`, but quicker, since it may read into the `record_padding` that must follow the text.
[[nodiscard]] bool is_padded_utf8(std::string_view text);
/// Throws `BadInput` unless the text `is_padded_utf8`.
void require_utf8(std::string_view text);

}  // namespace tidemark::io::detail
