#include "outlets.hpp"

#include <boost/endian/arithmetic.hpp>

#include <array>

#include "kafka/message_encoder.hpp"
#include "plan/layout.hpp"
#include "refuse.hpp"

namespace tidemark::flink {
namespace {

class LineOutlet final : public Outlet {
 public:
  LineOutlet(const std::string& path, const std::vector<Column>& columns, const WriteOptions& options)
      : Outlet(path), options_(options), formatter_(columns, options) {
    if (formatter_.needs_first_row()) {
      jobs::refuse(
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

class MessageOutlet final : public Outlet {
 public:
  MessageOutlet(const std::string& address, const jobs::Layout& layout)
      : Outlet(address),
        encoder_({}, {layout.columns},
                 {.key = layout.key, .format = layout.format, .headers = layout.topic.headers}) {}

  void encode(const Elements<Row>& rows, std::string& encoded) const override {
    std::string stored;
    encoder_.append(stored, io::detail::topic_elements(rows));
    for (std::string_view rest = stored; !rest.empty();) {
      const io::detail::OutgoingMessage message = io::detail::take_message(rest);
      const std::string_view payload = message.payload.value_or("");
      const std::array<boost::endian::little_int32_t, 2> sizes{
          message.key ? static_cast<std::int32_t>(message.key->size()) : -1,
          static_cast<std::int32_t>(payload.size())};
      encoded.append(reinterpret_cast<const char*>(sizes.data()), sizeof sizes);
      encoded.append(message.key.value_or("")).append(payload);
    }
  }

 private:
  io::detail::MessageEncoder encoder_;
};

}  // namespace

std::unique_ptr<Outlet> make_outlet(const std::string& address, const jobs::Layout& layout) {
  if (is_kafka_uri(address)) return std::make_unique<MessageOutlet>(address, layout);
  return std::make_unique<LineOutlet>(address, layout.columns, options_for_path(address, layout.format));
}

}  // namespace tidemark::flink
