#include "state/wake_queue.hpp"

#include "tidemark/codec.hpp"

namespace tidemark::detail {
namespace {

constexpr std::size_t usual_front = 1024;

}  // namespace

void WakeQueue::add(Timestamp time, std::string_view identity, Changes& changes) {
  if (time == Timestamp::max()) return;
  std::string added = entry(time, identity);
  if (added < boundary_) {
    front_.insert(std::move(added));
    if (front_.size() <= 4 * usual_front) return;
    added = boundary_ = front_.extract(std::prev(front_.end())).value();
  }
  changes.put(std::move(added), {});
  ++stored_;
}

void WakeQueue::remove(Timestamp time, std::string_view identity, Changes& changes) {
  if (time == Timestamp::max()) return;
  std::string removed = entry(time, identity);
  if (front_.erase(removed) > 0) return;
  changes.erase(std::move(removed));
  --stored_;
}

void WakeQueue::settle() {
  if (front_.empty() && stored_ > 0) {
    Changes changes;
    space_.store().scan(boundary_, end_of(space_.prefix()), [&](std::string_view key, std::string_view) {
      changes.erase(*front_.emplace_hint(front_.end(), key));
      return front_.size() < usual_front;
    });
    space_.store().write(changes);
    stored_ -= front_.size();
    boundary_ = *front_.rbegin() + '\0';
  }
  first_ = Timestamp::max();
  if (front_.empty()) return;
  Decoder in{std::string_view{*front_.begin()}.substr(space_.prefix().size())};
  first_ = decode<Timestamp>(in);
}

std::string_view WakeQueue::first_identity() const {
  return std::string_view{*front_.begin()}.substr(space_.prefix().size() + sizeof(Timestamp));
}

std::string WakeQueue::entry(Timestamp time, std::string_view identity) const {
  Encoder out;
  encode(time, out);
  return space_.key(out.bytes()).append(identity);
}

}  // namespace tidemark::detail
