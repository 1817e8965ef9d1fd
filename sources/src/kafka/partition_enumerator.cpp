// Finds the partitions of a Kafka source, and where each starts and stops. Then, once a second, it asks the
// brokers for what no fetch tells, and passes that on to the partitions' readers. A reader knows from those
// answers whether it has a backlog, so that a partition which is merely slow is never taken for idle.

#include "kafka/partition_enumerator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "kafka/client/cluster.hpp"
#include "tidemark/io/detail/advice.hpp"

namespace tidemark::sources {

using io::detail::advice;
using io::detail::in_users_terms;
using io::detail::keep_trying;

namespace {

using namespace std::chrono_literals;

// Well within the default watermark delay, so that a new partition's first messages are not late.
constexpr Duration interval = 1s;

// To list thousands of topics takes a broker some time, of which a source asks only this part.
constexpr int pauses_per_listing = 20;

template <class Ask>
Offsets insist(Cluster& cluster, std::string_view what, const Ask& ask) {
  if (auto offsets = keep_trying({cluster.clock(), 10s}, ask)) return *std::move(offsets);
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

std::string commit_failure(const ConsumerGroup& group, rd_kafka_resp_err_t error) {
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
  ConsumerGroup group(cluster.connection(), options.group);
  const Offsets committed = insist(cluster, "the group's offsets", [&] { return group.committed(ids); });
  require_within_logs(cluster, ids, options.group, committed);
  return or_else(committed, beginnings);
}

std::vector<PartitionId> ids_of(const std::vector<PartitionReader*>& partitions) {
  std::vector<PartitionId> ids(partitions.size());
  std::ranges::transform(partitions, ids.begin(), &PartitionReader::id);
  return ids;
}

}  // namespace

PartitionEnumerator::PartitionEnumerator(const ReaderContext& context, const Subscription& subscription,
                                         const std::vector<PartitionId>& first,
                                         const KafkaReadOptions& options, const SavedTopics& saved)
    : context_(context), subscription_(subscription) {
  if (!options.group.empty() && !options.defers_commits())
    group_ = std::make_unique<ConsumerGroup>(context.cluster.connection(), options.group);
  const Subscription earlier(saved.matching.patterns);
  const bool was_fixed = saved.range.stop_time.has_value();
  for (auto begin = first.begin(); begin != first.end();) {
    const std::string& topic = begin->topic;
    const auto end = std::find_if(begin, first.end(), [&](const auto& id) { return id.topic != topic; });
    const std::vector<PartitionId> ids(std::exchange(begin, end), end);
    if (const auto known = saved.range.topics.find(topic); known != saved.range.topics.end()) {
      restore(ids, known->second, was_fixed, saved.anchors);
    } else if (!earlier.matches(topic) || !subscription.matches(topic)) {
      start(ids, options);
    } else if (!was_fixed || context_.live) {
      start(ids, {.start = KafkaOffset::earliest});
    }
  }
  context_.verifier.verify_topics();
  thread_ = std::thread([this] { run(); });
}

PartitionEnumerator::~PartitionEnumerator() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
    wake_ = nullptr;
  }
  closing_changed_.notify_one();
  thread_.join();
}

std::vector<PartitionReader*> PartitionEnumerator::take_new(const std::function<void()>& wake) {
  const std::scoped_lock lock(mutex_);
  if (!wake_) wake_ = wake;
  return std::exchange(new_, {});
}

void PartitionEnumerator::start(const std::vector<PartitionId>& ids, const KafkaReadOptions& options) {
  if (const auto* time = std::get_if<Timestamp>(&options.start))
    topics_[ids.front().topic].start_time = *time;
  const Offsets ends = find_ends(context_.cluster, ids);
  add(ids, find_starts(context_.cluster, ids, options, ends), ends,
      options.start == KafkaPosition{KafkaOffset::committed});
}

void PartitionEnumerator::restore(const std::vector<PartitionId>& ids,
                                  const std::vector<SavedPartition>& saved, bool was_fixed,
                                  const SavedAnchors& anchors) {
  const std::string& topic = ids.front().topic;
  if (ids.size() < saved.size()) refuse_fewer_partitions(topic, std::ssize(saved), std::ssize(ids));
  const Timestamp start_time = topics_[topic].start_time = saved.front().range.start_time;
  const Offsets ends = find_ends(context_.cluster, ids);
  const bool keeps_stops = was_fixed && !context_.live;
  introduce(topic);
  for (std::size_t i = 0; i < (keeps_stops ? saved.size() : ids.size()); ++i) {
    // A partition that has been added since the checkpoint must be read from its very beginning.
    SavedPartition partition =
        i < saved.size() ? saved[i] : SavedPartition{.range = {.start_time = start_time}};
    if (!keeps_stops) {
      partition.range.stop = stop_at(ends[i]);
    } else if (ends[i] < partition.range.stop) {
      refuse_shrunk(fmt::format("{} reached offset {}, and now ends at {}",
                                partition_name(topic, ids[i].number), partition.range.stop, ends[i]));
    }
    const auto anchor = anchors.before_starts.find(partition_name(topic, ids[i].number));
    admit(partitions_.emplace_back(
        context_, ids[i], ends[i], partition,
        anchor == anchors.before_starts.end() ? std::nullopt : std::optional{anchor->second}));
  }
  if (const auto kept = anchors.of_topics.find(topic); kept != anchors.of_topics.end())
    context_.verifier.note({topic, kept->second.partition}, kept->second.anchor);
}

void PartitionEnumerator::add(const std::vector<PartitionId>& ids, const Offsets& starts, const Offsets& ends,
                              bool exact_starts) {
  const std::string& topic = ids.front().topic;
  introduce(topic);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const PartitionRange range{starts[i], topics_[topic].start_time, stop_at(ends[i])};
    admit(partitions_.emplace_back(context_, ids[i], ends[i], range, exact_starts || starts[i] >= ends[i]));
  }
}

// Left to itself, the fetcher's client would hear of the topic's partitions much later.
void PartitionEnumerator::introduce(const std::string& topic) {
  const KafkaClient& fetching = context_.fetcher.client();
  const TopicLookup found = fetching.look_up(fetching.topic(topic).get(), 3s);
  context_.direct.note_leaders(topic, found);
  topics_[topic].leaders = found.leaders;
}

void PartitionEnumerator::admit(PartitionReader& partition) {
  current_.push_back(&partition);
  ++topics_[partition.id().topic].partitions;
  const std::scoped_lock lock(mutex_);
  new_.push_back(&partition);
  if (wake_) wake_();
}

void PartitionEnumerator::run() try {
  while (pause()) {
    if (subscription_.has_patterns()) discover_matches();
    confirm_ends();
    if (!subscription_.has_patterns()) discover();
    if (in_contact_) verify_topics();
    if (in_contact_) commit_or_warn();
    context_.cluster.client().poll();
    context_.fetcher.client().poll();
  }
  commit_last();
} catch (...) {
  for (PartitionReader& partition : partitions_) partition.fail(std::current_exception());
}

bool PartitionEnumerator::pause() {
  std::unique_lock lock(mutex_);
  return !closing_changed_.wait_for(lock, interval, [this] { return closing_; });
}

/// A question about several partitions has no answer if one of them is missing.
std::vector<PartitionReader*> PartitionEnumerator::present_partitions() const {
  std::vector<PartitionReader*> present = current_;
  std::erase_if(present, [this](const PartitionReader* partition) {
    const std::string& topic = partition->id().topic;
    return topics_.at(topic).missing_since && subscription_.matches(topic);
  });
  return present;
}

std::vector<std::string> PartitionEnumerator::topic_names() const {
  std::vector<std::string> names;
  names.reserve(topics_.size());
  for (const auto& [topic, state] : topics_) names.push_back(topic);
  return names;
}

void PartitionEnumerator::confirm_ends() {
  const bool last = context_.clock.system_time() >= context_.stop_time;
  const std::vector<PartitionReader*> partitions = present_partitions();
  const std::optional<Offsets> ends = context_.cluster.ends(ids_of(partitions));
  for (std::size_t i = 0; i < partitions.size(); ++i)
    ends ? partitions[i]->confirm_end((*ends)[i], last) : partitions[i]->lose_contact();

  KafkaClient& client = context_.cluster.client();
  if (!ends) client.warn(fmt::format("a broker of {} does not answer; waiting for it", client.brokers()));
  if (ends && !in_contact_ && context_.notify)
    context_.notify(Notice::info("Kafka: the brokers answer again"));
  in_contact_ = ends.has_value();
}

void PartitionEnumerator::discover() {
  for (const std::string& topic : topic_names()) {
    const TopicLookup found = context_.cluster.look_up(topic);
    review(topic, found);
    // Asking about the other topics would only wait as long again.
    if (is_silence(found.error)) return;
  }
}

void PartitionEnumerator::discover_matches() {
  const auto began = context_.clock.steady_time();
  if (began < next_listing_) return;
  const std::optional<TopicList> listed = context_.cluster.list_topics();
  if (!listed) return discover();
  next_listing_ = began + std::min<SteadyTime::duration>(
                              (context_.clock.steady_time() - began) * pauses_per_listing, 3 * interval);

  for (const std::string& topic : topic_names()) {
    const auto found = listed->find(topic);
    // Only a question about the topic itself tells whether it is gone or forbidden.
    review(topic, found == listed->end() ? context_.cluster.look_up(topic) : found->second);
  }
  for (const auto& [topic, found] : *listed) {
    if (context_.live && !topics_.contains(topic) && subscription_.matches(topic)) adopt(topic);
  }
  end_retired();
}

void PartitionEnumerator::review(const std::string& topic, const TopicLookup& found) {
  TopicState& state = topics_.at(topic);
  context_.direct.note_leaders(topic, found);
  // The fetcher does not hear of this in a partition whose queue is full.
  if (std::exchange(state.leaders, found.leaders) != found.leaders) context_.fetcher.breaks().add();
  const bool has_shrunk = found.error == RD_KAFKA_RESP_ERR_NO_ERROR && found.partitions < state.partitions;
  if (found.error != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART && !has_shrunk) {
    state.missing_since.reset();
  } else if (!state.missing_since) {
    state.missing_since = context_.clock.steady_time();
  } else if (context_.clock.steady_time() - *state.missing_since > missing_until_deleted) {
    if (has_shrunk) refuse_fewer_partitions(topic, state.partitions, found.partitions);
    if (subscription_.matches(topic)) return retire(topic);
    throw Error(
        fmt::format("the Kafka topic \"{}\" was deleted while it was being read; create it again", topic));
  }
  if (context_.live && found.partitions > state.partitions) extend(topic, state.partitions, found.partitions);
}

/// What is not ready yet is left for the next listing.
void PartitionEnumerator::adopt(const std::string& topic) {
  // librdkafka fetches a partition for one reader at a time.
  const auto is_in_the_way = [&](const PartitionReader* old) {
    return old->id().topic == topic && !old->has_let_go();
  };
  if (context_.clock.system_time() >= context_.stop_time || std::ranges::any_of(retired_, is_in_the_way))
    return;
  const TopicLookup found = context_.cluster.look_up(topic);
  if (found.error != RD_KAFKA_RESP_ERR_NO_ERROR || found.partitions == 0) return;
  context_.verifier.expect(topic);
  if (extend(topic, 0, found.partitions) && context_.notify)
    context_.notify(fmt::format("Kafka: reading the new topic \"{}\"", topic));
}

void PartitionEnumerator::retire(const std::string& topic) {
  context_.verifier.forget(topic);
  for (PartitionReader* partition : current_) {
    if (partition->id().topic != topic) continue;
    partition->note_deleted(false);
    retired_.push_back(partition);
  }
  std::erase_if(current_, [](const PartitionReader* partition) { return partition->is_deleted(); });
  topics_.erase(topic);
  if (context_.notify) context_.notify(fmt::format("Kafka: the topic \"{}\" has been deleted", topic));
}

/// A source ends with its last split. So while more topics may come, those that are gone wait until the run
/// has another.
void PartitionEnumerator::end_retired() {
  std::unique_lock lock(mutex_);
  const bool has_other = !current_.empty() && new_.empty();
  lock.unlock();
  if (!has_other && context_.live && context_.clock.system_time() < context_.stop_time) return;
  for (PartitionReader* partition : retired_) partition->note_deleted(true);
  std::erase_if(retired_, [](const PartitionReader* partition) { return partition->has_let_go(); });
}

// A new log that is just as long as the old one gives nothing to read, so a break is a reason too.
void PartitionEnumerator::verify_topics() {
  const std::uint64_t breaks = context_.fetcher.breaks().count();
  context_.verifier.verify_topics(std::exchange(verified_breaks_, breaks) != breaks);
}

bool PartitionEnumerator::extend(const std::string& topic, std::int32_t from, std::int32_t to) {
  std::vector<PartitionId> ids;
  for (std::int32_t number = from; number < to; ++number) ids.push_back({topic, number});
  const auto beginnings = context_.cluster.beginnings(ids);
  const auto ends = context_.cluster.ends(ids);
  if (beginnings && ends) add(ids, *beginnings, *ends, false);
  return beginnings && ends;
}

rd_kafka_resp_err_t PartitionEnumerator::commit() {
  // A source that is only opened, as to check a job, must not move the group of one that runs.
  if (std::ranges::none_of(partitions_, &PartitionReader::was_polled)) return RD_KAFKA_RESP_ERR_NO_ERROR;
  const std::vector<PartitionReader*> partitions = present_partitions();
  Offsets offsets(partitions.size());
  std::ranges::transform(partitions, offsets.begin(), &PartitionReader::committable);
  if (!group_ || offsets.empty() || offsets == committed_) return RD_KAFKA_RESP_ERR_NO_ERROR;
  const auto error = group_->commit(ids_of(partitions), offsets);
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) committed_ = std::move(offsets);
  return error;
}

void PartitionEnumerator::commit_or_warn() {
  if (const auto error = commit(); error != RD_KAFKA_RESP_ERR_NO_ERROR)
    context_.cluster.client().warn(commit_failure(*group_, error));
}

void PartitionEnumerator::commit_last() {
  auto error = RD_KAFKA_RESP_ERR_NO_ERROR;
  keep_trying({context_.clock, in_contact_ ? 10s : 0s}, [&] {
    error = commit();
    return error == RD_KAFKA_RESP_ERR_NO_ERROR || is_refusal(error);
  });
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR && context_.notify)
    context_.notify("Kafka: " + commit_failure(*group_, error));
}

void commit_offsets(ConsumerGroup& group, const std::vector<PartitionId>& ids, const Offsets& offsets,
                    const Clock& clock) {
  auto error = RD_KAFKA_RESP_ERR_NO_ERROR;
  keep_trying({clock, 10s}, [&] {
    error = group.commit(ids, offsets);
    return error == RD_KAFKA_RESP_ERR_NO_ERROR || is_refusal(error);
  });
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) throw Error(commit_failure(group, error));
}

}  // namespace tidemark::sources
