#include "kafka/watcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>
#include "tidemark/io/detail/advice.hpp"

namespace tidemark::io::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Well within the default watermark delay, so that a new partition's first messages are not late.
constexpr Duration interval = 1s;

// A broker that has just started may deny a topic, or its newest partitions, for a moment.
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

std::string commit_failure(const Group& group, rd_kafka_resp_err_t error) {
  const bool in_use = error == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID;
  return fmt::format(
      "cannot commit the offsets of the group \"{}\": {}", group.name(),
      in_use ? in_users_terms("other consumers are in it; give another --group") : rd_kafka_err2str(error));
}

Offsets find_ends(Cluster& cluster, const std::vector<PartitionId>& ids) {
  return insist(cluster, "where its partitions end", [&] { return cluster.ends(ids); });
}

[[noreturn]] void refuse_shrunk(std::string_view what) {
  throw Error(
      fmt::format("{}: it was truncated or made anew; reset the source's step to read it afresh", what));
}

[[noreturn]] void refuse_fewer_partitions(const std::string& topic, std::int64_t before, std::int64_t now) {
  refuse_shrunk(fmt::format("the Kafka topic \"{}\" had {} partitions, and now has {}", topic, before, now));
}

/// A fixed range would otherwise end where it began, and pass for one with nothing new.
void require_within_logs(Cluster& cluster, const std::vector<PartitionId>& ids, const std::string& group,
                         const Offsets& committed) {
  // Asked anew, since the group may have been reading on.
  Offsets ends = find_ends(cluster, ids);
  // A group may be past an open transaction, where a reader of committed messages sees the log end.
  if (!std::ranges::equal(committed, ends, std::less_equal{}))
    ends = insist(cluster, "where its partitions end", [&] { return cluster.high_watermarks(ids); });
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (committed[i] <= ends[i]) continue;
    throw Error(advice(
        "{} ends at offset {}, before that of the group \"{}\", {}: it was truncated or made anew; give "
        "another --start for one run",
        partition_name(ids[i].topic, ids[i].number), ends[i], group, committed[i]));
  }
}

/// `ends` must be found first, or a message written in between could be passed over.
Offsets find_starts(Cluster& cluster, const std::vector<PartitionId>& ids, const KafkaReadOptions& options,
                    const Offsets& ends) {
  if (const auto* time = std::get_if<Timestamp>(&options.start)) {
    return or_else(
        insist(cluster, "the offsets at the start time", [&] { return cluster.offsets_at(*time, ids); }),
        ends);
  }
  if (options.start == KafkaPosition{KafkaOffset::latest}) return ends;
  Offsets beginnings = insist(cluster, "where its partitions begin", [&] { return cluster.beginnings(ids); });
  if (options.start == KafkaPosition{KafkaOffset::earliest}) return beginnings;
  Group group(cluster.connection(), options.group);
  const Offsets committed = insist(cluster, "the group's offsets", [&] { return group.committed(ids); });
  require_within_logs(cluster, ids, options.group, committed);
  return or_else(committed, beginnings);
}

}  // namespace

Watcher::Watcher(const Reading& reading, const KafkaReadOptions& options, const SavedRange& saved,
                 const SavedWitnesses& witnesses)
    : reading_(reading) {
  if (!options.group.empty() && !options.defers_commits())
    group_ = std::make_unique<Group>(reading.cluster.connection(), options.group);
  const std::vector<PartitionId>& all = reading.cluster.first_partitions();
  for (auto first = all.begin(); first != all.end();) {
    const auto last =
        std::find_if(first, all.end(), [&](const auto& id) { return id.topic != first->topic; });
    const auto known = saved.topics.find(first->topic);
    known == saved.topics.end()
        ? start({first, last}, options)
        : restore({first, last}, known->second, saved.stop_time.has_value(), witnesses);
    first = last;
  }
  reading_.auditor.audit();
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

void Watcher::start(const std::vector<PartitionId>& ids, const KafkaReadOptions& options) {
  if (const auto* time = std::get_if<Timestamp>(&options.start))
    topics_[ids.front().topic].start_time = *time;
  const Offsets ends = find_ends(reading_.cluster, ids);
  add(ids, find_starts(reading_.cluster, ids, options, ends), ends,
      options.start == KafkaPosition{KafkaOffset::committed});
}

void Watcher::restore(const std::vector<PartitionId>& ids, const std::vector<SavedPartition>& saved,
                      bool was_fixed, const SavedWitnesses& witnesses) {
  const std::string& topic = ids.front().topic;
  if (ids.size() < saved.size()) refuse_fewer_partitions(topic, std::ssize(saved), std::ssize(ids));
  const Timestamp start_time = topics_[topic].start_time = saved.front().range.start_time;
  const Offsets ends = find_ends(reading_.cluster, ids);
  const bool keeps_stops = was_fixed && !reading_.live;
  introduce(topic);
  for (std::size_t i = 0; i < (keeps_stops ? saved.size() : ids.size()); ++i) {
    // All that was ever written to a partition that has been added since is owed.
    SavedPartition partition =
        i < saved.size() ? saved[i] : SavedPartition{.range = {.start_time = start_time}};
    if (!keeps_stops) {
      partition.range.stop = stop_at(ends[i]);
    } else if (ends[i] < partition.range.stop) {
      refuse_shrunk(fmt::format("{} reached offset {}, and now ends at {}",
                                partition_name(topic, ids[i].number), partition.range.stop, ends[i]));
    }
    const auto witness = witnesses.before_starts.find(partition_name(topic, ids[i].number));
    admit(partitions_.emplace_back(
        reading_, ids[i], ends[i], partition,
        witness == witnesses.before_starts.end() ? std::nullopt : std::optional{witness->second}));
  }
  if (const auto kept = witnesses.of_topics.find(topic); kept != witnesses.of_topics.end())
    reading_.auditor.note({topic, kept->second.partition}, kept->second.witness);
}

void Watcher::add(const std::vector<PartitionId>& ids, const Offsets& starts, const Offsets& ends,
                  bool exact_starts) {
  const std::string& topic = ids.front().topic;
  introduce(topic);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const PartitionRange range{starts[i], topics_[topic].start_time, stop_at(ends[i])};
    admit(partitions_.emplace_back(reading_, ids[i], ends[i], range, exact_starts || starts[i] >= ends[i]));
  }
}

// Left to itself, the fetcher's client would hear of the topic's partitions much later.
void Watcher::introduce(const std::string& topic) {
  const KafkaClient& fetching = reading_.fetcher.client();
  const TopicLookup found = fetching.look_up(fetching.topic(topic).get(), 3s);
  reading_.direct.note_leaders(topic, found);
  topics_[topic].leaders = found.leaders;
}

void Watcher::admit(Partition& partition) {
  ids_.push_back(partition.id());
  ++topics_[partition.id().topic].partitions;
  const std::scoped_lock lock(mutex_);
  new_.push_back(&partition);
  if (wake_) wake_();
}

void Watcher::watch() try {
  while (pause()) {
    confirm_ends();
    discover();
    if (in_contact_) audit();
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
    reading_.direct.note_leaders(topic, found);
    // The fetcher does not hear of this in a partition whose queue is full.
    if (std::exchange(state.leaders, found.leaders) != found.leaders) reading_.fetcher.breaks().add();
    const bool has_shrunk = found.error == RD_KAFKA_RESP_ERR_NO_ERROR && found.partitions < state.partitions;
    if (found.error != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART && !has_shrunk) {
      state.missing_since.reset();
    } else if (!state.missing_since) {
      state.missing_since = Clock::now();
    } else if (Clock::now() - *state.missing_since > missing_until_deleted) {
      if (has_shrunk) refuse_fewer_partitions(topic, state.partitions, found.partitions);
      throw Error(
          fmt::format("the Kafka topic \"{}\" was deleted while it was being read; create it again", topic));
    }
    // Asking about the other topics would only wait as long again.
    if (is_silence(found.error)) return;
    if (reading_.live && found.partitions > state.partitions)
      extend(topic, state.partitions, found.partitions);
  }
}

// A new log that is just as long as the old one gives nothing to read, so a break is a reason too.
void Watcher::audit() {
  const std::uint64_t breaks = reading_.fetcher.breaks().count();
  reading_.auditor.audit(std::exchange(audited_breaks_, breaks) != breaks);
}

void Watcher::extend(const std::string& topic, std::int32_t from, std::int32_t to) {
  std::vector<PartitionId> ids;
  for (std::int32_t number = from; number < to; ++number) ids.push_back({topic, number});
  const auto beginnings = reading_.cluster.beginnings(ids);
  const auto ends = reading_.cluster.ends(ids);
  if (beginnings && ends) add(ids, *beginnings, *ends, false);
}

rd_kafka_resp_err_t Watcher::commit() {
  // A source that is only opened, as to check a job, must not move the group of one that runs.
  if (std::ranges::none_of(partitions_, &Partition::was_polled)) return RD_KAFKA_RESP_ERR_NO_ERROR;
  Offsets offsets(partitions_.size());
  std::ranges::transform(partitions_, offsets.begin(), &Partition::committable);
  if (!group_ || offsets == committed_) return RD_KAFKA_RESP_ERR_NO_ERROR;
  const auto error = group_->commit(ids_, offsets);
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) committed_ = std::move(offsets);
  return error;
}

void Watcher::commit_or_warn() {
  if (const auto error = commit(); error != RD_KAFKA_RESP_ERR_NO_ERROR)
    reading_.cluster.client().warn(commit_failure(*group_, error));
}

void Watcher::commit_last() {
  auto error = RD_KAFKA_RESP_ERR_NO_ERROR;
  keep_trying(in_contact_ ? 10s : 0s, [&] {
    error = commit();
    return error == RD_KAFKA_RESP_ERR_NO_ERROR || is_refusal(error);
  });
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR && reading_.notify)
    reading_.notify("Kafka: " + commit_failure(*group_, error));
}

void commit_offsets(Group& group, const std::vector<PartitionId>& ids, const Offsets& offsets) {
  auto error = RD_KAFKA_RESP_ERR_NO_ERROR;
  keep_trying(10s, [&] {
    error = group.commit(ids, offsets);
    return error == RD_KAFKA_RESP_ERR_NO_ERROR || is_refusal(error);
  });
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) throw Error(commit_failure(group, error));
}

}  // namespace tidemark::io::detail
