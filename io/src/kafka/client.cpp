#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <thread>
#include <vector>

#include "kafka/handle.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/kafka_client.hpp"
#include "tidemark/io/detail/names.hpp"

namespace tidemark::io::detail {
namespace {

using namespace std::chrono_literals;
using ErrorText = std::array<char, 512>;

constexpr int first_version_with_sound_scram = 0x02060100;

bool is_secret(std::string_view name) {
  constexpr std::array marks{"password", "passphrase",        "secret", "token", "jaas",
                             "key.pem",  "oauthbearer.config"};
  return std::ranges::any_of(marks,
                             [&](const char* mark) { return name.find(mark) != std::string_view::npos; });
}

/// Hides the secrets in text that comes from librdkafka, which may quote a property or a broker.
std::string fit_to_show(std::string text, const KafkaProperties& properties) {
  constexpr std::string_view mask = "***";
  for (const auto& [name, value] : properties) {
    if (value.empty() || !is_secret(name)) continue;
    for (auto at = text.find(value); at != std::string::npos; at = text.find(value, at + mask.size()))
      text.replace(at, value.size(), mask);
  }
  std::string printable;
  append_printable(printable, trim(text), false);
  return printable;
}

void set_all(rd_kafka_conf_t* conf, const KafkaProperties& properties) {
  for (const auto& [name, value] : properties) {
    ErrorText why{};
    if (rd_kafka_conf_set(conf, name.c_str(), value.c_str(), why.data(), why.size()) == RD_KAFKA_CONF_OK)
      continue;
    throw InvalidPipeline(
        fmt::format("librdkafka {} refuses the Kafka property {}: {}; see its CONFIGURATION.md, since Java's "
                    "names differ",
                    rd_kafka_version_str(), in_quotes(name), fit_to_show(why.data(), properties)));
  }
}

bool is_refusal(rd_kafka_resp_err_t code) {
  return code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL;
}

TopicLookup lookup_in(const rd_kafka_metadata_t& metadata, const rd_kafka_metadata_topic_t& topic) {
  const std::span brokers(metadata.brokers, metadata.broker_cnt);
  TopicLookup found{topic.err, topic.partition_cnt};
  for (const auto& partition : std::span(topic.partitions, topic.partition_cnt)) {
    const auto leader = std::ranges::find(brokers, partition.leader, &rd_kafka_metadata_broker_t::id);
    if (leader != brokers.end()) found.leaders[partition.id] = {leader->host, leader->port};
  }
  return found;
}

}  // namespace

void check_connection(const KafkaConnection& connection) {
  if (trim(connection.brokers).empty()) throw InvalidPipeline("no Kafka broker is named; give HOST:PORT");
  set_all(Owned<rd_kafka_conf_t>(rd_kafka_conf_new()).get(), connection.properties);
}

KafkaClient::KafkaClient(KafkaConnection connection, Setup setup)
    : connection_(std::move(connection)), setup_(std::move(setup)) {
  // A file that is shared with other programs may describe their part in a group, and their transactions.
  for (const char* name : {"group.id", "group.instance.id", "group.protocol", "group.remote.assignor",
                           "max.poll.interval.ms", "transactional.id"})
    connection_.properties.erase(name);

  Owned<rd_kafka_conf_t> conf(rd_kafka_conf_new());
  set_all(
      conf.get(),
      {{"client.id", "tidemark"}, {"socket.nagle.disable", "true"}, {"reconnect.backoff.max.ms", "1000"}});
  set_all(conf.get(), setup_.defaults);
  set_all(conf.get(), connection_.properties);
  set_all(conf.get(), setup_.required);
  set_all(conf.get(), {{"bootstrap.servers", connection_.brokers}});

  ErrorText why{};
  handle_ = std::make_unique<KafkaHandle>(setup_.type, std::move(conf),
                                          KafkaHandle::Callbacks{std::bind_front(&KafkaClient::note, this),
                                                                 setup_.on_delivery, setup_.on_request},
                                          why);
  if (get()) return;
  throw InvalidPipeline(fmt::format("cannot make a Kafka client: {}; correct the Kafka properties",
                                    fit_to_show(why.data(), connection_.properties)));
}

KafkaClient::~KafkaClient() = default;

rd_kafka_t* KafkaClient::get() const { return handle_->get(); }

std::string KafkaClient::property(const char* name) const {
  std::size_t size = 0;
  if (rd_kafka_conf_get(rd_kafka_conf(get()), name, nullptr, &size) != RD_KAFKA_CONF_OK || size == 0)
    return {};
  std::string value(size, '\0');
  rd_kafka_conf_get(rd_kafka_conf(get()), name, value.data(), &size);
  value.pop_back();
  return value;
}

void KafkaClient::connect(rd_kafka_topic_t* topic) {
  // A refusal is final. A failed connection gets a second chance, since a name may have several addresses.
  // Silence may be only a slow network.
  for (const Duration timeout : {1s, 2s, 7s}) {
    const rd_kafka_metadata_t* metadata = nullptr;
    const auto error = rd_kafka_metadata(get(), 0, topic, &metadata, milliseconds_of(timeout));
    const Owned<const rd_kafka_metadata_t> owner(metadata);
    poll();
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) {
      const std::scoped_lock lock(mutex_);
      connected_ = true;
      return;
    }
    if (const auto known = trouble(); known && (is_refusal(known->code) || timeout > 1s)) break;
  }
  const Trouble cause = trouble().value_or(Trouble{RD_KAFKA_RESP_ERR__TIMED_OUT, "no broker answered"});
  throw KafkaError(cause.code, fmt::format("cannot connect to Kafka at {}: {}; {}", abridged(brokers()),
                                           cause.reason, remedy_for(cause.code)));
}

std::string KafkaClient::cluster_id() const {
  const auto release = [this](char* text) { rd_kafka_mem_free(get(), text); };
  const std::unique_ptr<char, decltype(release)> id(rd_kafka_clusterid(get(), 0), release);
  return id ? id.get() : "";
}

std::string KafkaClient::remedy_for(rd_kafka_resp_err_t code) const {
  if (code == RD_KAFKA_RESP_ERR__SSL) return "check security.protocol and ssl.ca.location";
  if (code != RD_KAFKA_RESP_ERR__AUTHENTICATION) {
    return "check the address, that the broker is running, and that security.protocol suits its port";
  }
  if (property("sasl.mechanisms").starts_with("SCRAM") &&
      rd_kafka_version() < first_version_with_sound_scram) {
    return fmt::format(
        "librdkafka {} is too old for SCRAM with Kafka 4, whatever the password: build with librdkafka 2.6.1 "
        "or later, or use another sasl.mechanism",
        rd_kafka_version_str());
  }
  return "check sasl.mechanism, sasl.username and sasl.password";
}

Owned<rd_kafka_topic_t> KafkaClient::topic(const std::string& name) const {
  Owned<rd_kafka_topic_t> topic(rd_kafka_topic_new(get(), name.c_str(), nullptr));
  if (topic) return topic;
  throw InvalidPipeline(
      fmt::format("cannot use the Kafka topic {}: {}; check its name and the Kafka properties",
                  in_quotes(name), rd_kafka_err2str(rd_kafka_last_error())));
}

TopicLookup KafkaClient::look_up(rd_kafka_topic_t* topic, Duration timeout) const {
  const rd_kafka_metadata_t* metadata = nullptr;
  const auto error = rd_kafka_metadata(get(), 0, topic, &metadata, milliseconds_of(timeout));
  const Owned<const rd_kafka_metadata_t> owner(metadata);
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return {error};
  if (metadata->topic_cnt == 0) return {RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART};
  return lookup_in(*metadata, metadata->topics[0]);
}

std::optional<TopicList> KafkaClient::list_topics(Duration timeout) const {
  const rd_kafka_metadata_t* metadata = nullptr;
  const auto error = rd_kafka_metadata(get(), 1, nullptr, &metadata, milliseconds_of(timeout));
  const Owned<const rd_kafka_metadata_t> owner(metadata);
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return std::nullopt;
  TopicList topics;
  for (const auto& topic : std::span(metadata->topics, metadata->topic_cnt))
    topics[topic.topic] = lookup_in(*metadata, topic);
  return topics;
}

std::int32_t KafkaClient::require_partitions(rd_kafka_topic_t* topic, Duration max_wait) const {
  const Deadline deadline(clock(), max_wait);
  TopicLookup found = look_up(topic, 10s);
  for (; found.error != RD_KAFKA_RESP_ERR_NO_ERROR && !deadline.has_passed(); found = look_up(topic, 10s))
    std::this_thread::sleep_for(50ms);
  if (found.error == RD_KAFKA_RESP_ERR_NO_ERROR) return found.partitions;

  const std::string name = rd_kafka_topic_name(topic);
  if (found.error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) refuse_missing(name);
  throw Error(fmt::format("cannot use the topic {} of Kafka at {}: {}; check its name and your rights to it",
                          in_quotes(name), abridged(brokers()), rd_kafka_err2str(found.error)));
}

void KafkaClient::refuse_missing(const std::string& topic) const {
  std::vector<std::string> names;
  for (const auto& [name, found] : list_topics(5s).value_or(TopicList{})) {
    if (!name.starts_with("__")) names.push_back(name);
  }
  throw InvalidPipeline(fmt::format("Kafka at {} has no topic {}; {}", abridged(brokers()), in_quotes(topic),
                                    names.empty() ? "create it" : suggest_name(topic, names)));
}

void KafkaClient::poll(Duration timeout) const { rd_kafka_poll(get(), milliseconds_of(timeout)); }

void KafkaClient::warn(std::string_view trouble) {
  {
    const std::scoped_lock lock(mutex_);
    if (warned_at_ && clock().steady_time() < *warned_at_ + 10s) return;
    warned_at_ = clock().steady_time();
  }
  if (setup_.notify) setup_.notify("Kafka: " + fit_to_show(std::string(trouble), connection_.properties));
}

void KafkaClient::note(rd_kafka_resp_err_t code, const char* reason) {
  std::unique_lock lock(mutex_);
  if (connected_) {
    lock.unlock();
    warn(fmt::format("{}; trying again", reason));
  } else if (!trouble_ || (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN && !is_refusal(trouble_->code))) {
    trouble_ = {code, fit_to_show(reason, connection_.properties)};
  }
}

std::optional<KafkaClient::Trouble> KafkaClient::trouble() {
  const std::scoped_lock lock(mutex_);
  return trouble_;
}

}  // namespace tidemark::io::detail
