#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "read/layout.hpp"
#include "read/projection.hpp"

// Layouts and decoders keep references to the projection and the census.

namespace tidemark::io::detail {

class FieldCensus;

[[nodiscard]] std::optional<Opening> open_json(std::string_view head, bool ended,
                                               const Projection& projection, FieldCensus& census);

/// The objects of a message that has several, back to back or in arrays, or that is an array. Nothing for
/// any other message, broken or not.
[[nodiscard]] std::optional<std::vector<std::string_view>> objects_in_message(std::string_view payload);

[[nodiscard]] std::unique_ptr<RecordDecoder> json_decoder(const Projection& projection, FieldCensus& census);

/// Throws `InvalidPipeline` if the header lacks a wanted field.
[[nodiscard]] std::optional<Opening> open_csv(std::string_view head, bool ended, const Projection& projection,
                                              const FormatOptions& options);

struct CsvHeader;

[[nodiscard]] std::shared_ptr<const Layout> csv_layout(CsvHeader header, const Projection& projection,
                                                       const FormatOptions& options);

/// Throws `InvalidPipeline` if there is no `#Fields` line, or it lacks a wanted field.
[[nodiscard]] std::optional<Opening> open_w3c(std::string_view head, bool ended,
                                              const Projection& projection);

class TextFields;

/// Throws `InvalidPipeline` if the pattern is wrong, or has no group for a wanted field.
[[nodiscard]] std::shared_ptr<const TextFields> text_fields(const std::string& pattern,
                                                            const Projection& projection);

[[nodiscard]] std::optional<Opening> open_text(std::string_view head, bool ended,
                                               std::shared_ptr<const TextFields> fields);

[[nodiscard]] std::unique_ptr<RecordDecoder> text_decoder(std::shared_ptr<const TextFields> fields);

/// Of a record, with its padding.
[[nodiscard]] bool is_utf8(std::string_view text);

/// Throws `BadInput` unless the text is UTF-8.
void require_utf8(std::string_view text);

}  // namespace tidemark::io::detail
