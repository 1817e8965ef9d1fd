#include <fmt/core.h>

#include <utility>

#include "avro/container.hpp"
#include "avro/row_decoder.hpp"
#include "paths.hpp"
#include "read/census.hpp"
#include "read/csv_header.hpp"
#include "read/formats.hpp"
#include "read/framer.hpp"
#include "text.hpp"
#include "tidemark/io/detail/blocks.hpp"
#include "tidemark/io/message_decoder.hpp"

namespace tidemark {
namespace {

/// Null if none is given.
const char* csv_flag_among(const FormatOptions& options) {
  if (options.separator) return "--separator";
  if (options.header_line) return "--header-line";
  if (!options.columns.empty()) return "--columns";
  if (options.quote) return "--quote";
  if (options.comment) return "--comment";
  if (!options.decimal_comma.empty()) return "--decimal-comma";
  return options.thousands_comma.empty() ? nullptr : "--thousands-comma";
}

Format format_for(std::string_view name, const FormatOptions& options) {
  if (options.format) return *options.format;
  if (!options.pattern.empty()) return Format::text;
  if (csv_flag_among(options)) return Format::csv;
  if (!options.avro_schema.empty()) return Format::avro;
  return format_of(name).value_or(Format::jsonl);
}

void check_marks(const FormatOptions& options) {
  const auto check = [&](const char* flag, std::optional<char> mark, std::optional<char> other) {
    if (!mark) return;
    const bool separates = options.separator
                               ? mark == options.separator
                               : io::detail::usual_separators.find(*mark) != std::string_view::npos;
    if (separates || mark == other || *mark <= ' ' || *mark > '~') {
      throw InvalidPipeline(
          fmt::format("{} cannot be {}; give it a visible ASCII character that has no other use here", flag,
                      io::detail::in_quotes({&*mark, 1})));
    }
  };
  if (options.quote != FormatOptions::no_quote) check("--quote", options.quote, std::nullopt);
  check("--comment", options.comment, options.quote.value_or('"'));
  if (options.separator) io::detail::check_separator(*options.separator);
}

void check_options(const FormatOptions& options) {
  const Format format = format_for("", options);
  if (!options.pattern.empty() && format != Format::text) {
    throw InvalidPipeline("--pattern is for text; remove it or give --format text");
  }
  if (const char* flag = csv_flag_among(options); flag && format != Format::csv) {
    throw InvalidPipeline(std::string(flag) + " is for CSV; remove it or give --format csv");
  }
  if (options.header_line.value_or(1) < 1) throw InvalidPipeline("--header-line counts from 1");
  if (!options.avro_schema.empty() && format != Format::avro) {
    throw InvalidPipeline("--avro-schema is for Avro; remove it or give --format avro");
  }
  if (!options.encoding.empty() && format == Format::avro) {
    throw InvalidPipeline("Avro's text is always UTF-8; remove --encoding");
  }
  check_marks(options);
  static_cast<void>(io::detail::transcoder_from(options.encoding));
}

}  // namespace

namespace io::detail {

struct InputFormat::Shared {
  Shared(const std::vector<Field>& fields, FormatOptions given)
      : options(std::move(given)), projection(fields) {}

  /// For the formats that are text.
  Opener opener_for(Format format, std::string_view name) {
    if (format == Format::jsonl) {
      return [this](auto head, bool ended) { return open_json(head, ended, projection, census); };
    }
    if (format == Format::csv) {
      FormatOptions own = options;
      if (!own.separator && extension_of(name) == ".tsv") own.separator = '\t';
      return [this, own](auto head, bool ended) { return open_csv(head, ended, projection, own); };
    }
    if (format == Format::w3c)
      return [this](auto head, bool ended) { return open_w3c(head, ended, projection); };
    return [this](auto head, bool ended) {
      return open_text(head, ended, text ? text : text_fields(options.pattern, projection));
    };
  }

  FormatOptions options;
  Projection projection;
  FieldCensus census{projection};
  BufferPool pool;
  std::shared_ptr<const TextFields> text;  // Made once, if all inputs are text.
  avro::SharedSchema avro_schema;
};

InputFormat::InputFormat(const std::vector<Field>& fields, FormatOptions options)
    : shared_(std::make_unique<Shared>(fields, std::move(options))) {
  check_options(shared_->options);
  if (format_for("", shared_->options) == Format::text) {
    shared_->text = text_fields(shared_->options.pattern, shared_->projection);
  }
  shared_->avro_schema = avro::given_schema(shared_->options.avro_schema, "the schema");
  if (shared_->avro_schema) avro::require_fields(shared_->avro_schema, shared_->projection);
}

InputFormat::~InputFormat() = default;

std::unique_ptr<Framer> InputFormat::open(const std::string& name, std::unique_ptr<Input> input,
                                          Position start, Notify notify) const {
  input = decompressed(std::move(input), name);
  const Format format = format_for(name, shared_->options);
  if (format == Format::avro) {
    return avro::open_container(
        {name, std::move(input), shared_->avro_schema, start, &shared_->projection, &shared_->census});
  }
  input = transformed(std::move(input), transcoder_from(shared_->options.encoding));
  return make_framer({name, std::move(input), shared_->opener_for(format, name), start, std::move(notify),
                      &shared_->projection, &shared_->pool});
}

void InputFormat::finish() const { shared_->census.check(); }
std::string InputFormat::save() const { return shared_->census.save(); }
void InputFormat::restore(std::string_view saved) { shared_->census.restore(saved); }

}  // namespace io::detail

struct MessageDecoder::State {
  struct Shared {
    Shared(const std::vector<Field>& fields, std::string name)
        : projection(fields), encoding(std::move(name)) {}

    io::detail::Projection projection;
    std::string encoding;
    io::detail::FieldCensus census{projection};
    std::shared_ptr<const io::detail::TextFields> text;  // Null for JSON.
  };

  explicit State(std::shared_ptr<Shared> given)
      : shared(std::move(given)),
        decoder(shared->text ? io::detail::text_decoder(shared->text)
                             : io::detail::json_decoder(shared->projection, shared->census)) {}

  /// Adds a message to `padded`, as UTF-8. Throws `BadInput` if it is not in the encoding.
  io::detail::Located append(std::string_view message) {
    const std::size_t begin = padded.size();
    const bool is_plain = message.empty() || shared->encoding.empty();
    if (const auto transcoder = is_plain ? nullptr : io::detail::transcoder_from(shared->encoding)) {
      transcoder->append(padded, message, true);
    } else {
      padded += message;
    }
    // It keeps the bytes of two messages from passing for one character, and ends any scan.
    padded += '\0';
    return {.begin = static_cast<std::uint32_t>(begin),
            .size = static_cast<std::uint32_t>(padded.size() - 1 - begin)};
  }

  const char* pad() { return padded.append(io::detail::record_padding, '\0').data(); }

  std::shared_ptr<Shared> shared;
  std::unique_ptr<io::detail::RecordDecoder> decoder;
  std::string padded;
  std::vector<io::detail::Located> records;
};

MessageDecoder::MessageDecoder(const std::vector<Field>& fields, const FormatOptions& options) {
  check_options(options);
  auto shared = std::make_shared<State::Shared>(fields, options.encoding);
  switch (format_for("", options)) {
    case Format::jsonl: break;
    case Format::csv:
    case Format::w3c: throw InvalidPipeline("a message has no CSV header; read it as text, with --pattern");
    case Format::avro:
      throw InvalidPipeline("Avro messages need a schema; give --schema-registry URL or --avro-schema FILE");
    case Format::text: shared->text = io::detail::text_fields(options.pattern, shared->projection);
  }
  state_ = std::make_unique<State>(std::move(shared));
}

MessageDecoder::MessageDecoder(const MessageDecoder& other)
    : state_(std::make_unique<State>(other.state_->shared)) {}

MessageDecoder::~MessageDecoder() = default;

Row MessageDecoder::decode(std::string_view message) {
  Row row(state_->shared->projection.size);
  decode(message, row);
  return row;
}

void MessageDecoder::decode(std::string_view message, Row& row) {
  state_->padded.clear();
  const io::detail::Located record = state_->append(message);
  state_->decoder->decode(record.in(state_->pad()), row);
  state_->shared->projection.fill_repeats(row);
}

std::map<std::size_t, std::string> MessageDecoder::decode_all(std::span<const std::string_view> messages,
                                                              std::span<io::detail::Vector> fields) {
  // So many stay in the cache from being copied until they are decoded.
  constexpr std::size_t enough_bytes = std::size_t{256} << 10U;
  const io::detail::Projection& projection = state_->shared->projection;
  const std::size_t first_row = fields.empty() ? 0 : fields.front().size();
  std::vector<io::detail::Located>& records = state_->records;
  std::map<std::size_t, std::string> reasons;
  for (std::size_t first = 0; first < messages.size(); first += records.size()) {
    state_->padded.clear();
    records.clear();
    for (std::size_t i = first; i < messages.size() && state_->padded.size() < enough_bytes; ++i) {
      try {
        records.push_back(state_->append(messages[i]));
      } catch (const BadInput& error) {
        reasons.emplace(i, error.what());
        records.push_back(state_->append({}));
      }
    }
    for (auto& [index, reason] : state_->decoder->decode_all(projection, state_->pad(), records, fields))
      reasons.emplace(first + index, std::move(reason));
  }
  for (const auto slot : {projection.file, projection.line_number}) {
    if (!slot) continue;
    for (std::size_t left = messages.size(); left > 0; --left) fields[*slot].push_null();
  }
  projection.fill_repeats(fields, first_row);
  return reasons;
}

void MessageDecoder::finish() const { state_->shared->census.check(); }
std::string MessageDecoder::save() const { return state_->shared->census.save(); }
void MessageDecoder::restore(std::string_view saved) { state_->shared->census.restore(saved); }

}  // namespace tidemark
