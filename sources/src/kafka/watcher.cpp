#include "kafka/watcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tidemark::io::detail {
namespace {

using namespace std::chrono_literals;

// Well within the default watermark delay, so that a new partition's first messages are not late.
constexpr Duration interval = 1s;

// A broker that has just started may deny a topic for a moment.
constexpr int times_missing_when_deleted = 10;

/// Leaders and coordinators may be in the course of being chosen, as they are for a new topic or group.
template <class Ask>
auto keep_trying(Duration patience, const Ask& ask) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  auto answer = ask();
  for (; !answer && std::chrono::steady_clock::now() < deadline; answer = ask())
    std::this_thread::sleep_for(100ms);
  return answer;
}

template <class Ask>
Offsets insist(Cluster& cluster, std::string_view what, const Ask& ask) {
  if (auto offsets = keep_trying(10s, ask)) return *std::move(offsets);
  throw Error(
      fmt::format("Kafka at {} does not tell {}; check your rights, and that each broker can be reached at "
                  "the address that "
                  "it advertises",
                  cluster.client().brokers(), what));
}

Offsets or_else(Offsets offsets, const Offsets& others) {
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    if (offsets[i] == no_offset) offsets[i] = others[i];
  }
  return offsets;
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
  KafkaClient& fetching = reading_.fetcher.client();
  std::vector<Partition*> added;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    // Left to itself, the fetcher's client would hear of these partitions much later.
    if (i == 0 || ids[i].topic != ids[i - 1].topic)
      static_cast<void>(fetching.look_up(fetching.topic(ids[i].topic).get(), 3s));
    added.push_back(&partitions_.emplace_back(reading_, ids[i], starts[i], exact_starts));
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
    for (const auto& [topic, state] : topics_) discover(topic);
    if (in_contact_) static_cast<void>(commit());
    reading_.cluster.client().poll();
    reading_.fetcher.client().poll();
  }
  if (!keep_trying(in_contact_ ? 3s : 0s, [this] { return commit(); }) && reading_.notify)
    reading_.notify(fmt::format("the last offsets of the group \"{}\" were not committed", group_));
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

void Watcher::discover(const std::string& topic) {
  TopicState& state = topics_[topic];
  const TopicLookup found = reading_.cluster.look_up(topic);
  state.times_missing = found.error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ? state.times_missing + 1 : 0;
  if (state.times_missing == times_missing_when_deleted) {
    throw Error(
        fmt::format("the Kafka topic \"{}\" was deleted while it was being read; create it again", topic));
  }
  if (!reading_.live || found.partitions <= state.partitions) return;

  std::vector<PartitionId> ids;
  for (std::int32_t number = state.partitions; number < found.partitions; ++number)
    ids.push_back({topic, number});
  const auto beginnings = reading_.cluster.beginnings(ids);
  const auto ends = reading_.cluster.ends(ids);
  if (beginnings && ends) add(ids, *beginnings, *ends, false);
}

bool Watcher::commit() {
  if (group_.empty()) return true;
  Offsets offsets(partitions_.size());
  std::ranges::transform(partitions_, offsets.begin(), &Partition::committable);
  if (offsets == committed_) return true;

  const auto error = reading_.cluster.commit(group_, ids_, offsets);
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) {
    committed_ = std::move(offsets);
    return true;
  }
  const bool in_use = error == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID;
  reading_.cluster.client().warn(fmt::format("cannot commit the offsets of the group \"{}\": {}", group_,
                                             in_use ? "other consumers are in it" : rd_kafka_err2str(error)));
  return false;
}

}  // namespace tidemark::io::detail
