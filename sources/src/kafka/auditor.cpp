#include "kafka/auditor.hpp"

#include "kafka/witness.hpp"

namespace tidemark::io::detail {

void Auditor::note(const PartitionId& partition, const Witness& witness) {
  const TopicWitness noted{partition.number, witness};
  const std::scoped_lock lock(mutex_);
  if (forgotten_.contains(partition.topic)) return;
  const auto trail = trails_.find(partition.topic);
  if (trail == trails_.end()) {
    trails_.emplace(partition.topic, Trail{noted, noted});
  } else {
    trail->second.newest = noted;
  }
}

void Auditor::audit(bool all) {
  const std::scoped_lock one_at_a_time(auditing_);
  for (const auto& [topic, before] : trails()) {
    if (!before.newest && !all) continue;
    if (!verify(cluster_, {topic, before.oldest.partition}, before.oldest.witness)) continue;
    const std::scoped_lock lock(mutex_);
    Trail& trail = trails_.at(topic);
    trail.oldest = before.newest.value_or(before.oldest);
    if (trail.newest == before.newest) trail.newest.reset();
  }
}

void Auditor::forget(const std::string& topic) {
  const std::scoped_lock lock(auditing_, mutex_);
  trails_.erase(topic);
  forgotten_.insert(topic);
}

void Auditor::expect(const std::string& topic) {
  const std::scoped_lock lock(mutex_);
  forgotten_.erase(topic);
}

std::map<std::string, TopicWitness> Auditor::save() const {
  std::map<std::string, TopicWitness> oldest;
  for (const auto& [topic, trail] : trails()) oldest[topic] = trail.oldest;
  return oldest;
}

std::map<std::string, Auditor::Trail> Auditor::trails() const {
  const std::scoped_lock lock(mutex_);
  return trails_;
}

}  // namespace tidemark::io::detail
