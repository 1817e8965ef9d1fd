#include "tidemark/sinks/detail/message_encoder.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "kafka/column_serializer.hpp"
#include "tidemark/io/detail/advice.hpp"

namespace tidemark::sinks {

using io::detail::in_users_terms;

namespace {

/// A consumer should not see a row vanish that is only being changed, and the next message of its key
/// replaces it anyway. So among the messages of one step, which begin at `start`, such tombstones are left
/// out.
void drop_replaced_tombstones(std::string& out, std::size_t start) {
  struct Stored {
    OutgoingMessage message;
    std::size_t start;
    std::size_t size;
  };
  std::vector<Stored> all;
  for (std::string_view rest = std::string_view(out).substr(start); !rest.empty();) {
    const std::size_t at = out.size() - rest.size();
    const OutgoingMessage message = take_message(rest);
    all.push_back({message, at, out.size() - rest.size() - at});
  }
  std::set<std::optional<std::string_view>> replaced;
  for (Stored& stored : std::views::reverse(all)) {
    if (stored.message.payload) replaced.insert(stored.message.key);
    if (!stored.message.payload && replaced.contains(stored.message.key)) stored.size = 0;
  }
  std::string kept;
  for (const Stored& stored : all) kept.append(out, stored.start, stored.size);
  out.resize(start);
  out += kept;
}

}  // namespace

MessageEncoder::MessageEncoder(const std::string& topic, const TopicShape& shape,
                               const KafkaWriteOptions& options)
    : columns_(shape, options), event_timestamps_(options.event_timestamps), tombstones_(options.tombstones) {
  const auto serializer = [&](Serializer::Part part, const OutputSchema& schema) {
    return std::make_unique<ColumnSerializer>(part, schema, topic, shape, columns_, options);
  };
  if (const auto& schema = options.key_schema) {
    if (!columns_.has_own_key && columns_.key.empty() && !tombstones_)
      throw InvalidPipeline(
          in_users_terms("the messages have no key for a schema to describe; give --output-key"));
    keys_ = serializer(Serializer::Part::key, *schema);
  }
  if (const auto& schema = options.value_schema) {
    values_ = serializer(Serializer::Part::value, *schema);
  } else if (formatter_.emplace(columns_.payload, options.format).needs_first_row()) {
    throw InvalidPipeline("a message has no CSV header; name the columns, or write JSON");
  }
}

MessageEncoder::~MessageEncoder() = default;

// Readers take a topic whose values have a subject, and whose keys have none, for one with plain keys.
void MessageEncoder::open() {
  if (keys_) keys_->open();
  if (values_) values_->open();
}

void MessageEncoder::append(std::string& out, const TopicElements& elements) const {
  std::optional<std::size_t> first_tombstone;  // Where it starts, if the step in hand has had one.
  std::uint64_t step = 0;
  const auto end_step = [&] {
    if (const auto start = std::exchange(first_tombstone, std::nullopt))
      drop_replaced_tombstones(out, *start);
  };
  elements([&](const TopicElement& element) {
    if (std::exchange(step, element.step) != element.step) end_step();
    if (tombstones_ && element.stamp.retraction && !first_tombstone) first_tombstone = out.size();
    append_message(out, element);
  });
  end_step();
}

void MessageEncoder::append_message(std::string& out, const TopicElement& element) const {
  const Stamp& stamp = element.stamp;
  const bool is_stamped = event_timestamps_ && stamp.time > Timestamp{} && stamp.time < end_of_global_window;
  MessageAppender message(out, is_stamped ? stamp.time.time_since_epoch().count() : 0);
  message.end_key(append_key(out, element));

  const bool is_tombstone = tombstones_ && stamp.retraction;
  if (!is_tombstone && values_) values_->append(out, payload_members(columns_.payload, element.row, stamp));
  if (!is_tombstone && formatter_) {
    formatter_->append(out, element.row, stamp);
    out.pop_back();
  }
  message.end_payload(is_tombstone);

  std::string headers;
  columns_.append_headers(headers, element.row, stamp);
  message.finish(MessageHeaders(headers));
}

/// Returns whether the message has a key. A compacted topic takes none without.
bool MessageEncoder::append_key(std::string& out, const TopicElement& element) const {
  if (keys_) {
    keys_->append(out, key_members(element));
    return true;
  }
  Row parts;
  if (columns_.has_own_key) parts.push_back(element.key);
  for (const OutputColumn& column : columns_.key)
    parts.push_back(part_value(column, element.row, element.stamp));
  const bool is_nothing = parts.empty() || (parts.size() == 1 && parts.front().is_null());
  if (is_nothing && !tombstones_) return false;
  append_text(out,
              parts.size() == 1 && !is_nothing ? parts.front() : Value::list({parts.begin(), parts.end()}));
  return true;
}

std::vector<Member> MessageEncoder::key_members(const TopicElement& element) const {
  std::vector<Member> members;
  if (columns_.has_own_key && element.key.kind() == Value::Kind::object) {
    members.assign(element.key.as_object().begin(), element.key.as_object().end());
  } else if (columns_.has_own_key) {
    members.push_back({"key", element.key});
  }
  for (const OutputColumn& column : columns_.key)
    members.push_back({column.name, part_value(column, element.row, element.stamp)});
  return members;
}

void detail::check_topic(const std::string& topic, const TopicShape& shape,
                         const KafkaWriteOptions& options) {
  const MessageEncoder unused(topic, shape, options);
}

}  // namespace tidemark::sinks
