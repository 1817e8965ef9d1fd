#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/detail/items.hpp"
#include "tidemark/io/format.hpp"
#include "tidemark/io/message_headers.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/source.hpp"

namespace tidemark {

/// A record as a broker gave it. A view: whoever made it owns the bytes.
struct Message {
  std::string_view topic;
  std::int32_t partition = 0;
  std::int64_t offset = 0;
  std::optional<std::string_view> key;
  std::optional<std::string_view> payload;  ///< None in a tombstone.
  std::optional<Timestamp> time;            ///< Kafka's timestamp, which very old messages lack.
  std::optional<Timestamp> arrival;
  MessageHeaders headers;

  /// Names of `Field`s that come from the message itself, whatever its payload has.
  static constexpr std::string_view topic_field = "_topic";
  static constexpr std::string_view partition_field = "_partition";
  static constexpr std::string_view offset_field = "_offset";
  static constexpr std::string_view key_field = "_key";
  static constexpr std::string_view time_field = "_kafka_time";

  /// An object with the last value of each header, as text. `_headers.NAME` is one of those, whatever NAME
  /// has in it. `_header_list` has every header, in order, as a `name` and a `value`. All are null where a
  /// message has no headers.
  static constexpr std::string_view headers_field = "_headers";
  static constexpr std::string_view header_list_field = "_header_list";

  /// Whether the message has no payload. Where this field is read, a tombstone is a record, and not bad.
  static constexpr std::string_view tombstone_field = "_tombstone";

  friend bool operator==(const Message&, const Message&) = default;
};

/// A partition's name as a split: `clicks[3]`.
[[nodiscard]] std::string partition_name(std::string_view topic, std::int32_t partition);

/// `clicks[3], offset 7`.
[[nodiscard]] Place place_of(const Message& message);

/// A chunk whose items are messages, or parts of them. A `Journal` reaches it by `dynamic_cast` from
/// `ChunkBase`.
class MessageChunk {
 public:
  virtual ~MessageChunk() = default;

  /// Valid for as long as the chunk. Safe on several threads at once.
  [[nodiscard]] virtual Message message(std::size_t item) const = 0;
};

/// Decodes payloads of one format, on one thread at a time. `BadInput` makes the message bad, and any other
/// exception ends the run.
class PayloadDecoder {
 public:
  virtual ~PayloadDecoder() = default;

  /// Fills `row`, which comes with a null for each of the fields that the decoder was made for.
  virtual void decode(std::string_view payload, Row& row) = 0;

  /// The same, for a decoder that must know more of a message, which has a payload.
  virtual void decode_message(const Message& message, Row& row) { decode(message.payload.value_or(""), row); }

  /// Why messages are bad, by their index.
  using Reasons = std::map<std::size_t, std::string>;

  /// Adds a value for each message to the vector of each field: nulls for a tombstone, and anything for one
  /// that is bad. By default it makes a row of each.
  [[nodiscard]] virtual Reasons decode_all(std::span<const Message> messages,
                                           std::span<io::detail::Vector> fields);

  /// The value of `_key`. Called only if that field is wanted and the message has a key.
  [[nodiscard]] virtual Value decode_key(std::string_view key) { return Value::text(key); }

  /// The same, for a decoder that must know more of the message than its key.
  [[nodiscard]] virtual Value key_of(const Message& message) { return decode_key(message.key.value_or("")); }
};

/// Makes a decoder for a list of fields, from which those of the message itself have been taken out. It is
/// called about once for each thread, perhaps on several at once.
using PayloadFormat = std::function<std::unique_ptr<PayloadDecoder>(const std::vector<Field>&)>;

/// Turns messages into records. It is the one way that this is done, so a replay decodes as its live run did.
class MessageReader {
  struct State;

 public:
  /// Payloads are read as `format` says (JSON or text), unless there is a `payload_format`. Throws
  /// `InvalidPipeline` if the options or the fields are wrong.
  explicit MessageReader(const std::vector<Field>& fields, const FormatOptions& format = {},
                         PayloadFormat payload_format = {});
  ~MessageReader();

  /// A decoder on loan to one thread, such as for one chunk. It must not outlive its reader.
  class Decoder {
   public:
    Decoder(const Decoder&) = delete;
    Decoder& operator=(const Decoder&) = delete;
    ~Decoder();

    /// Fills an empty row with the fields in order. Throws `BadInput` for a bad payload or a tombstone.
    /// It takes a message for one record, so it is not for a reader that unnests.
    void decode(const Message& message, Row& row);

    /// Adds the message as one item, good or bad, with its Kafka time and its arrival.
    void add(const Message& message, Records<Row>& records) {
      records.build([&](Row& row) { decode(message, row); }, message.time.value_or(min_time),
                    message.arrival);
    }

    /// As `add` for each, but a message may hold several records: JSON objects, or a list to unnest.
    void add_all(std::span<const Message> messages, Records<Row>& records, io::detail::Items& items);

   private:
    friend class MessageReader;
    explicit Decoder(State& state);

    void add_objects(std::span<const Message> messages, Records<Row>& records, io::detail::Items& items);
    void add_each(std::span<const Message> messages, Records<Row>& records);

    State& state_;
    std::unique_ptr<PayloadDecoder> payloads_;
  };

  /// Safe to call from several threads at once.
  [[nodiscard]] Decoder decoder() const { return Decoder(*state_); }

  /// For `SourceBase::finish`: throws `InvalidPipeline` if there were JSON payloads, and a field was in none.
  void finish() const;

  /// Which fields have been seen, for `SourceBase::save` and `restore`.
  [[nodiscard]] std::string save() const;
  void restore(std::string_view saved);

 private:
  std::unique_ptr<State> state_;
};

}  // namespace tidemark
