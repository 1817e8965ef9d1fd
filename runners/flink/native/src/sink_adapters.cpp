#include "sink_adapters.hpp"

#include <boost/endian/arithmetic.hpp>

#include <array>

#include "tidemark/error.hpp"
#include "tidemark/jobs/output.hpp"
#include "tidemark/sinks/detail/message_encoder.hpp"

namespace tidemark::flink {
namespace {

class LineAdapter final : public SinkAdapter {
 public:
  LineAdapter(const std::string& path, const std::vector<OutputColumn>& columns, const WriteOptions& options)
      : SinkAdapter(path), options_(options), formatter_(columns, options) {
    if (formatter_.needs_first_row()) {
      throw InvalidPipeline(
          "the Flink runner cannot take the columns of CSV output from its first record; name them with "
          "--select, or write JSON Lines");
    }
  }

  std::string header() const override { return formatter_.header(); }

  std::string suffix() const override {
    if (options_.format == Format::csv) return options_.separator == '\t' ? ".tsv" : ".csv";
    return options_.format == Format::text ? ".txt" : ".jsonl";
  }

  void encode(const Elements<Row>& rows, std::string& encoded) const override {
    for (std::size_t i = 0; i < rows.size(); ++i) formatter_.append(encoded, rows.value(i), rows.stamp(i));
  }

 private:
  WriteOptions options_;
  RowFormatter formatter_;
};

class MessageAdapter final : public SinkAdapter {
 public:
  MessageAdapter(const std::string& address, const jobs::OutputLayout& layout)
      : SinkAdapter(address),
        encoder_({}, {layout.columns},
                 {.key = layout.key, .format = layout.format, .headers = layout.topic.headers}) {}

  void encode(const Elements<Row>& rows, std::string& encoded) const override {
    std::string stored;
    encoder_.append(stored, sinks::detail::topic_elements(rows));
    for (std::string_view rest = stored; !rest.empty();) {
      const sinks::OutgoingMessage message = sinks::take_message(rest);
      const std::string_view payload = message.payload.value_or("");
      const std::array<boost::endian::little_int32_t, 2> sizes{
          message.key ? static_cast<std::int32_t>(message.key->size()) : -1,
          static_cast<std::int32_t>(payload.size())};
      encoded.append(reinterpret_cast<const char*>(sizes.data()), sizeof sizes);
      encoded.append(message.key.value_or("")).append(payload);
    }
  }

 private:
  sinks::MessageEncoder encoder_;
};

}  // namespace

std::unique_ptr<SinkAdapter> make_sink_adapter(const std::string& address, const jobs::OutputLayout& layout) {
  if (is_kafka_uri(address)) return std::make_unique<MessageAdapter>(address, layout);
  return std::make_unique<LineAdapter>(address, layout.columns, options_for_path(address, layout.format));
}

}  // namespace tidemark::flink
