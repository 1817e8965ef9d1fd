#include "kafka/watcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tidemark::io::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Well within the default watermark delay, so that a new partition's first messages are not late.
constexpr Duration interval = 1s;

// A broker that has just started may deny a topic for a moment.
constexpr Duration missing_until_deleted = 10s;

/// Leaders and coordinators may be in the course of being chosen, as they are for a new topic or group.
template <class Ask>
auto keep_trying(Duration patience, const Ask& ask) {
  const auto deadline = Clock::now() + patience;
  auto answer = ask();
  for (; !answer && Clock::now() < deadline; answer = ask()) std::this_thread::sleep_for(100ms);
  return answer;
}

template <class Ask>
Offsets insist(Cluster& cluster, std::string_view what, const Ask& ask) {
  if (auto offsets = keep_trying(10s, ask)) return *std::move(offsets);
  throw Error(
      fmt::format("Kafka at {} does not tell {}; check your rights, and that each broker can be reached at "
                  "the address that it advertises",
                  cluster.client().brokers(), what));
}

bool is_silence(rd_kafka_resp_err_t error) {
  return error == RD_KAFKA_RESP_ERR__TIMED_OUT || error == RD_KAFKA_RESP_ERR__TRANSPORT;
}

/// Unlike a coordinator that is being chosen, these do not pass.
bool is_refusal(rd_kafka_resp_err_t error) {
  return error == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID ||
         error == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED;
}

Offsets or_else(Offsets offsets, const Offsets& others) {
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    if (offsets[i] == no_offset) offsets[i] = others[i];
  }
  return offsets;
}

std::string commit_failure(const std::string& group, rd_kafka_resp_err_t error) {
  const bool in_use = error == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID;
  return fmt::format("cannot commit the offsets of the group \"{}\": {}", group,
                     in_use ? "other consumers are in it; give another --group" : rd_kafka_err2str(error));
}

/// `ends` must be found first, or a message written in between could be passed over.
Offsets find_starts(Cluster& cluster, const KafkaReadOptions& options, const Offsets& ends) {
  const std::vector<PartitionId>& ids = cluster.first_partitions();
  if (const auto* time = std::get_if<Timestamp>(&options.start)) {
    return or_else(
        insist(cluster, "the offsets at the start time", [&] { return cluster.offsets_at(*time, ids); }),
        ends);
  }
  if (options.start == KafkaPosition{KafkaOffset::latest}) return ends;
  Offsets beginnings = insist(cluster, "where its partitions begin", [&] { return cluster.beginnings(ids); });
  if (options.start == KafkaPosition{KafkaOffset::earliest}) return beginnings;
  return or_else(
      insist(cluster, "the group's offsets", [&] { return cluster.committed(options.group, ids); }),
      beginnings);
}

}  // namespace

Watcher::Watcher(const Reading& reading, const KafkaReadOptions& options)
    : reading_(reading), group_(options.group) {
  Cluster& cluster = reading.cluster;
  const std::vector<PartitionId>& ids = cluster.first_partitions();
  const Offsets ends = insist(cluster, "where its partitions end", [&] { return cluster.ends(ids); });
  add(ids, find_starts(cluster, options, ends), ends, options.start == KafkaPosition{KafkaOffset::committed});
  thread_ = std::thread([this] { watch(); });
}

Watcher::~Watcher() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
    wake_ = nullptr;
  }
  closing_changed_.notify_one();
  thread_.join();
}

std::vector<Partition*> Watcher::take_new(const std::function<void()>& wake) {
  const std::scoped_lock lock(mutex_);
  if (!wake_) wake_ = wake;
  return std::exchange(new_, {});
}

void Watcher::add(const std::vector<PartitionId>& ids, const Offsets& starts, const Offsets& ends,
                  bool exact_starts) {
  const KafkaClient& fetching = reading_.fetcher.client();
  std::vector<Partition*> added;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    // Left to itself, the fetcher's client would hear of these partitions much later.
    if (i == 0 || ids[i].topic != ids[i - 1].topic)
      static_cast<void>(fetching.look_up(fetching.topic(ids[i].topic).get(), 3s));
    const bool exact = exact_starts || starts[i] >= ends[i];
    added.push_back(&partitions_.emplace_back(reading_, ids[i], starts[i], exact));
    added.back()->confirm_end(ends[i], !reading_.live);
    ids_.push_back(ids[i]);
    ++topics_[ids[i].topic].partitions;
  }
  const std::scoped_lock lock(mutex_);
  new_.insert(new_.end(), added.begin(), added.end());
  if (wake_) wake_();
}

void Watcher::watch() try {
  while (pause()) {
    confirm_ends();
    discover();
    if (in_contact_) commit_or_warn();
    reading_.cluster.client().poll();
    reading_.fetcher.client().poll();
  }
  commit_last();
} catch (...) {
  for (Partition& partition : partitions_) partition.fail(std::current_exception());
}

bool Watcher::pause() {
  std::unique_lock lock(mutex_);
  return !closing_changed_.wait_for(lock, interval, [this] { return closing_; });
}

void Watcher::confirm_ends() {
  const bool last = system_time() >= reading_.stop_time;
  const std::optional<Offsets> ends = reading_.cluster.ends(ids_);
  for (std::size_t i = 0; i < partitions_.size(); ++i)
    ends ? partitions_[i].confirm_end((*ends)[i], last) : partitions_[i].lose_contact();

  KafkaClient& client = reading_.cluster.client();
  if (!ends) client.warn(fmt::format("a broker of {} does not answer; waiting for it", client.brokers()));
  if (ends && !in_contact_ && reading_.notify) reading_.notify("Kafka: the brokers answer again");
  in_contact_ = ends.has_value();
}

void Watcher::discover() {
  for (auto& [topic, state] : topics_) {
    const TopicLookup found = reading_.cluster.look_up(topic);
    if (found.error != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
      state.missing_since.reset();
    } else if (!state.missing_since) {
      state.missing_since = Clock::now();
    } else if (Clock::now() - *state.missing_since > missing_until_deleted) {
      throw Error(
          fmt::format("the Kafka topic \"{}\" was deleted while it was being read; create it again", topic));
    }
    // Asking about the other topics would only wait as long again.
    if (is_silence(found.error)) return;
    if (reading_.live && found.partitions > state.partitions)
      extend(topic, state.partitions, found.partitions);
  }
}

void Watcher::extend(const std::string& topic, std::int32_t from, std::int32_t to) {
  std::vector<PartitionId> ids;
  for (std::int32_t number = from; number < to; ++number) ids.push_back({topic, number});
  const auto beginnings = reading_.cluster.beginnings(ids);
  const auto ends = reading_.cluster.ends(ids);
  if (beginnings && ends) add(ids, *beginnings, *ends, false);
}

rd_kafka_resp_err_t Watcher::commit() {
  Offsets offsets(partitions_.size());
  std::ranges::transform(partitions_, offsets.begin(), &Partition::committable);
  if (group_.empty() || offsets == committed_) return RD_KAFKA_RESP_ERR_NO_ERROR;
  const auto error = reading_.cluster.commit(group_, ids_, offsets);
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) committed_ = std::move(offsets);
  return error;
}

void Watcher::commit_or_warn() {
  if (const auto error = commit(); error != RD_KAFKA_RESP_ERR_NO_ERROR)
    reading_.cluster.client().warn(commit_failure(group_, error));
}

void Watcher::commit_last() {
  auto error = RD_KAFKA_RESP_ERR_NO_ERROR;
  keep_trying(in_contact_ ? 10s : 0s, [&] {
    error = commit();
    return error == RD_KAFKA_RESP_ERR_NO_ERROR || is_refusal(error);
  });
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR && reading_.notify)
    reading_.notify("Kafka: " + commit_failure(group_, error));
}

}  // namespace tidemark::io::detail
