#include "kafka/producer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "kafka/topic_admin.hpp"

namespace tidemark::sinks {

using io::detail::Deadline;
using io::detail::KafkaError;
using io::detail::milliseconds_of;

namespace {

using namespace std::chrono_literals;

KafkaProperties required_with(const std::string& transactional_id) {
  KafkaProperties properties{{"delivery.report.only.error", "true"}};
  if (!transactional_id.empty()) properties["transactional.id"] = transactional_id;
  return properties;
}

std::string_view remedy_for_message(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
      return "write less in a row, or raise message.max.bytes here and max.message.bytes on the topic; if "
             "the rows are small, allow the job to describe the topic's configs, or lower batch.size";
    case RD_KAFKA_RESP_ERR__MSG_TIMED_OUT: return "check the brokers, or raise message.timeout.ms";
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP: return "stamp messages with the time of sending";
    case RD_KAFKA_RESP_ERR_INVALID_RECORD: return "if the topic is compacted, give every message a key";
    default: return "check the topic and your rights to it";
  }
}

std::string_view remedy_for_transaction(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
      return "check the brokers, and that they are no fewer than transaction.state.log.replication.factor";
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
      return "keep transaction.timeout.ms within the brokers' transaction.max.timeout.ms";
    case RD_KAFKA_RESP_ERR__FENCED: return "check that no other job runs on a copy of this state";
    default: return "check your rights to the topics, and to transactional ids that start with tidemark-";
  }
}

/// Whether an error is one that befalls a transaction's other messages once it has failed.
bool is_consequence(rd_kafka_resp_err_t code) {
  return code == RD_KAFKA_RESP_ERR__STATE || code == RD_KAFKA_RESP_ERR__PURGE_QUEUE ||
         code == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT;
}

/// The headers as librdkafka takes them, or null if there are none.
Owned<rd_kafka_headers_t> header_list(const MessageHeaders& headers) {
  Owned<rd_kafka_headers_t> list(headers.empty() ? nullptr : rd_kafka_headers_new(0));
  for (const auto& [name, value] : headers) {
    const std::string_view bytes = value.value_or(std::string_view{});
    rd_kafka_header_add(list.get(), name.data(), static_cast<ssize_t>(name.size()), bytes.data(),
                        static_cast<ssize_t>(bytes.size()));
  }
  return list;
}

}  // namespace

Producer::Producer(const KafkaConnection& connection, Notify notify, const std::string& transactional_id)
    : client_(connection, {.type = RD_KAFKA_PRODUCER,
                           .defaults = {{"enable.idempotence", "true"},
                                        {"partitioner", "murmur2_random"},
                                        {"queue.buffering.max.kbytes", "65536"}},
                           .required = required_with(transactional_id),
                           .notify = std::move(notify),
                           .on_delivery = [this](const auto& message) { note(message.err, message.rkt); }}) {}

// A busy broker can take many seconds to create a topic, and until then says that there is none.
void Producer::require(const std::string& topic) { client_.require_partitions(handle_of(topic), 15s); }

bool Producer::fit_batches(const std::string& topic, KafkaConnection& connection) const {
  const std::optional<std::int64_t> most = topic_setting(client_, topic, "max.message.bytes");
  const std::int64_t largest =
      std::min(std::stoll(client_.property("batch.size")), std::stoll(client_.property("message.max.bytes")));
  if (!most || *most >= largest) return false;
  // Compression can make a batch a little larger.
  connection.properties["batch.size"] = std::to_string(std::max<std::int64_t>(*most - *most / 8, 1));
  return true;
}

rd_kafka_topic_t* Producer::handle_of(const std::string& topic) {
  Owned<rd_kafka_topic_t>& handle = topics_[topic];
  if (handle) return handle.get();
  handle = client_.topic(topic);
  // Left to itself, the client would ask for the topic's leaders up to a second later.
  if (topics_.size() > 1) static_cast<void>(client_.look_up(handle.get(), 3s));
  return handle.get();
}

void Producer::send_all(const std::string& topic, std::string_view encoded) {
  rd_kafka_topic_t* const handle = handle_of(topic);
  while (!encoded.empty()) send(handle, RD_KAFKA_PARTITION_UA, take_message(encoded));
  serve(0ms);
}

void Producer::send_to(const std::string& topic, std::int32_t partition, const OutgoingMessage& message) {
  send(handle_of(topic), partition, message);
}

void Producer::send(rd_kafka_topic_t* topic, std::int32_t partition, const OutgoingMessage& message) {
  const std::string_view key = message.key.value_or(std::string_view{});
  const std::string_view payload = message.payload.value_or(std::string_view{});
  Owned<rd_kafka_headers_t> headers = header_list(message.headers);
  while (true) {
    const auto error = rd_kafka_producev(
        client_.get(), RD_KAFKA_VTYPE_RKT, topic, RD_KAFKA_VTYPE_PARTITION, partition,
        RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY, key.data(), key.size(),
        RD_KAFKA_VTYPE_VALUE, payload.data(), payload.size(), RD_KAFKA_VTYPE_TIMESTAMP, message.time,
        RD_KAFKA_VTYPE_HEADERS, headers.get(), RD_KAFKA_VTYPE_END);
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) {
      std::ignore = headers.release();  // The message has them now.
      return;
    }
    if (error != RD_KAFKA_RESP_ERR__QUEUE_FULL) {
      note(error, topic);
    } else if (payload.size() > std::stoull(client_.property("queue.buffering.max.kbytes")) * 1024) {
      note(RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE, topic);
    }
    serve(10ms);
  }
}

// Each message is delivered or has failed within message.timeout.ms.
void Producer::flush() {
  while (rd_kafka_flush(client_.get(), milliseconds_of(100ms)) != RD_KAFKA_RESP_ERR_NO_ERROR) serve(0ms);
  serve(0ms);
}

void Producer::fence() { await("start", rd_kafka_init_transactions); }

void Producer::begin() {
  check("begin", Owned<rd_kafka_error_t>(rd_kafka_begin_transaction(client_.get())).get());
}

void Producer::commit() { await("commit", rd_kafka_commit_transaction); }

void Producer::abandon() {
  rd_kafka_error_destroy(rd_kafka_abort_transaction(client_.get(), milliseconds_of(5s)));
}

// A second at a time, so that warnings get out. The same call takes up a request that has timed out.
void Producer::await(std::string_view action, rd_kafka_error_t* (*request)(rd_kafka_t*, int)) {
  const Deadline deadline(client_.clock(), Duration{std::stoll(client_.property("transaction.timeout.ms"))});
  Owned<rd_kafka_error_t> error;
  do {
    serve(0ms);
    error.reset(request(client_.get(), milliseconds_of(1s)));
  } while (error && rd_kafka_error_is_retriable(error.get()) != 0 && !deadline.has_passed());
  check(action, error.get());
}

void Producer::check(std::string_view action, const rd_kafka_error_t* error) {
  if (error == nullptr) return;
  serve(0ms);
  const auto cause = cause_of(rd_kafka_error_code(error));
  throw KafkaError(cause,
                   fmt::format("cannot {} a transaction in Kafka at {}: {}; {}", action, client_.brokers(),
                               rd_kafka_err2str(cause), remedy_for_transaction(cause)));
}

void Producer::serve(Duration timeout) {
  client_.poll(timeout);
  if (failure_.code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  const auto cause = cause_of(failure_.code);
  throw KafkaError(
      cause,
      fmt::format("a message was not delivered to the topic \"{}\" of Kafka at {}: {}; {}", failure_.topic,
                  client_.brokers(), rd_kafka_err2str(cause), remedy_for_message(cause)));
}

void Producer::note(rd_kafka_resp_err_t code, const rd_kafka_topic_t* topic) {
  if (failure_.code == RD_KAFKA_RESP_ERR_NO_ERROR || (is_consequence(failure_.code) && !is_consequence(code)))
    failure_ = {code, rd_kafka_topic_name(topic)};
}

rd_kafka_resp_err_t Producer::cause_of(rd_kafka_resp_err_t code) const {
  const auto fatal = rd_kafka_fatal_error(client_.get(), nullptr, 0);
  return fatal == RD_KAFKA_RESP_ERR_NO_ERROR ? code : fatal;
}

}  // namespace tidemark::sinks
