#include "tidemark/io/message_decoder.hpp"

#include <utility>

#include "read/format_options.hpp"
#include "read/formats.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/byte_stream.hpp"
#include "tidemark/io/detail/seen_fields.hpp"

namespace tidemark {

struct MessageDecoder::State {
  struct Shared {
    Shared(const std::vector<Field>& fields, std::string name)
        : wanted_fields(fields), encoding(std::move(name)) {}

    io::detail::WantedFields wanted_fields;
    std::string encoding;
    io::detail::SeenFields seen_fields{wanted_fields};
    std::shared_ptr<const io::detail::TextFields> text;  // Null for JSON.
  };

  explicit State(std::shared_ptr<Shared> given)
      : shared(std::move(given)),
        decoder(shared->text ? io::detail::text_decoder(shared->text)
                             : io::detail::json_decoder(shared->wanted_fields, shared->seen_fields)) {}

  /// Adds a message to `padded`, as UTF-8, and to `records`. Throws `BadInput` if it is not in the encoding.
  void append(std::string_view message) {
    const std::size_t begin = padded.size();
    const bool is_plain = message.empty() || shared->encoding.empty();
    if (const auto transcoder = is_plain ? nullptr : io::detail::transcoder_from(shared->encoding)) {
      transcoder->append(padded, message, true);
    } else {
      padded += message;
    }
    // The zero keeps the bytes of two messages from passing for one character, and ends any scan.
    padded += '\0';
    records.emplace_back(static_cast<std::uint32_t>(begin),
                         static_cast<std::uint32_t>(padded.size() - 1 - begin));
  }

  void clear() {
    padded.clear();
    records.clear();
  }

  const char* pad() { return padded.append(io::detail::record_padding, '\0').data(); }

  std::shared_ptr<Shared> shared;
  std::unique_ptr<io::detail::RecordDecoder> decoder;
  std::string padded;
  std::vector<io::detail::Located> records;
};

MessageDecoder::MessageDecoder(const std::vector<Field>& fields, const FormatOptions& options) {
  io::detail::check_options(options);
  auto shared = std::make_shared<State::Shared>(fields, options.encoding);
  shared->wanted_fields.is_of_envelopes = !options.unnest.empty();
  switch (io::detail::format_for("", options)) {
    case Format::jsonl: break;
    case Format::csv:
    case Format::w3c:
      throw InvalidPipeline(
          io::detail::in_users_terms("a message has no CSV header; read it as text, with --pattern"));
    case Format::avro:
      throw InvalidPipeline(io::detail::in_users_terms(
          "Avro messages need a schema; give --schema-registry URL or --avro-schema FILE"));
    case Format::parquet:
      throw InvalidPipeline(
          io::detail::in_users_terms("Parquet is a format of files, and not of messages; change --format"));
    case Format::text: shared->text = io::detail::text_fields(options.pattern, shared->wanted_fields);
  }
  state_ = std::make_unique<State>(std::move(shared));
}

MessageDecoder::MessageDecoder(const MessageDecoder& other)
    : state_(std::make_unique<State>(other.state_->shared)) {}

MessageDecoder::~MessageDecoder() = default;

Row MessageDecoder::decode(std::string_view message) {
  Row row(state_->shared->wanted_fields.size);
  decode(message, row);
  return row;
}

void MessageDecoder::decode(std::string_view message, Row& row) {
  state_->clear();
  state_->append(message);
  state_->decoder->decode(state_->records.front().in(state_->pad()), row);
  state_->shared->wanted_fields.fill_repeats(row);
}

std::map<std::size_t, std::string> MessageDecoder::decode_all(std::span<const std::string_view> messages,
                                                              std::span<io::detail::Vector> fields) {
  // So many stay in the cache from being copied until they are decoded.
  constexpr std::size_t enough_bytes = std::size_t{256} << 10U;
  const io::detail::WantedFields& wanted_fields = state_->shared->wanted_fields;
  const std::size_t first_row = fields.empty() ? 0 : fields.front().size();
  const std::vector<io::detail::Located>& records = state_->records;
  std::map<std::size_t, std::string> reasons;
  for (std::size_t first = 0; first < messages.size(); first += records.size()) {
    state_->clear();
    for (std::size_t i = first; i < messages.size() && state_->padded.size() < enough_bytes; ++i) {
      try {
        state_->append(messages[i]);
      } catch (const BadInput& error) {
        reasons.emplace(i, error.what());
        state_->append({});
      }
    }
    for (auto& [index, reason] : state_->decoder->decode_all(wanted_fields, state_->pad(), records, fields))
      reasons.emplace(first + index, std::move(reason));
  }
  for (const auto slot : {wanted_fields.file, wanted_fields.line_number}) {
    if (!slot) continue;
    for (std::size_t left = messages.size(); left > 0; --left) fields[*slot].push_null();
  }
  wanted_fields.fill_repeats(fields, first_row);
  return reasons;
}

void MessageDecoder::finish() const { state_->shared->seen_fields.check(); }
std::string MessageDecoder::save() const { return state_->shared->seen_fields.save(); }
void MessageDecoder::restore(std::string_view saved) { state_->shared->seen_fields.restore(saved); }

}  // namespace tidemark
