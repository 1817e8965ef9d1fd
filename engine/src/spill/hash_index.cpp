#include "spill/hash_index.hpp"

#include <algorithm>

#include "spill/raw_bytes.hpp"

namespace tidemark::detail {

/// Goes through sorted entries, which are in memory or on a tape.
class HashIndex::Cursor {
 public:
  explicit Cursor(std::span<const Entry> entries) : size_(entries.size()), read_(size_), rest_(entries) {}
  Cursor(const Run& run, std::size_t step)
      : tape_(&run.tape), size_(run.size()), buffer_(std::min(step, size_)) {
    refill();
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  [[nodiscard]] std::uint64_t next_hash() const { return rest_.front().hash; }

  Entry take() {
    const Entry entry = rest_.front();
    rest_ = rest_.subspan(1);
    if (rest_.empty()) refill();
    return entry;
  }

 private:
  void refill() {
    const std::size_t count = std::min(buffer_.size(), size_ - read_);
    if (count == 0) return;
    tape_->read(read_ * sizeof(Entry), reinterpret_cast<char*>(buffer_.data()), count * sizeof(Entry));
    read_ += count;
    rest_ = {buffer_.data(), count};
  }

  const Tape* tape_ = nullptr;
  std::size_t size_;
  std::size_t read_ = 0;
  std::vector<Entry> buffer_;
  std::span<const Entry> rest_;
};

void HashIndex::add(std::uint64_t hash, RecordLog::Place place) {
  if (table_.empty()) table_.resize(file_.block_size() / sizeof(Entry));
  ++live_;
  std::size_t slot = first_slot(hash);
  for (; table_[slot].place != vacant; slot = next_slot(slot)) {
    // A dead slot is used again, since a key that comes and goes would otherwise make a long chain.
    if (table_[slot].hash == hash && !log_.is_live(table_[slot].place)) {
      table_[slot].place = place;
      return;
    }
  }
  table_[slot] = {hash, place};
  if (4 * ++in_table_ >= 3 * table_.size()) flush_table();
}

void HashIndex::note_erased() {
  if (recent_.size() + old_.size() > 4 * --live_ + table_.size()) merge_runs();
}

std::span<const HashIndex::Entry> HashIndex::read_around(const Run& run, std::uint64_t hash) {
  const auto [from, to] = std::ranges::equal_range(run.fences, hash);
  const auto start_of = [&](std::ptrdiff_t fence) {
    return std::min(static_cast<std::size_t>(std::max<std::ptrdiff_t>(fence, 0)) * stretch(), run.size());
  };
  const std::size_t first = start_of(from - run.fences.begin() - 1);
  around_.resize(start_of(to - run.fences.begin()) - first);
  run.tape.read(first * sizeof(Entry), reinterpret_cast<char*>(around_.data()),
                around_.size() * sizeof(Entry));
  return around_;
}

void HashIndex::flush_table() {
  const std::size_t slots = table_.size();
  std::erase_if(table_, [](const Entry& entry) { return entry.place == vacant; });
  std::ranges::sort(table_, {}, &Entry::hash);
  recent_ = merge(Cursor{table_}, Cursor{recent_, slots}, 1);
  table_.assign(slots, {});
  // At this size, the merges into the recent run have cost as much as a merge into the old one will.
  if (recent_.size() * recent_.size() > 2 * old_.size() * std::exchange(in_table_, 0)) merge_runs();
}

void HashIndex::merge_runs() {
  old_ = merge(Cursor{recent_, table_.size()}, Cursor{old_, table_.size()}, 2);
  recent_ = Run{file_};
}

HashIndex::Run HashIndex::merge(Cursor left, Cursor right, std::size_t filter_blocks) {
  // Dead entries are pruned only when they are many, since asking the log about each costs more than the
  // merge.
  const bool prunes = in_table_ + recent_.size() + old_.size() > live_ + live_ / 2;
  const std::size_t all = left.size() + right.size();
  const std::size_t most = std::max<std::size_t>(prunes ? std::min(all, live_) : all, 1);

  Run run{file_};
  run.fences.reserve(most / stretch() + 1);
  // A word for four entries lets one absent hash in two hundred through.
  run.filter.resize(std::min(most / 4 + 1, filter_blocks * file_.block_size() / sizeof(std::uint64_t)));
  run.probes = static_cast<unsigned>(std::clamp<std::size_t>(40 * run.filter.size() / most, 1, 5));

  const std::size_t step = file_.block_size() / sizeof(Entry);
  std::vector<Entry> merged;
  merged.reserve(std::min(most, step));
  const auto write = [&] {
    for (std::size_t i = 0; i < merged.size(); i += stretch()) run.fences.push_back(merged[i].hash);
    for (const Entry& entry : merged) run.filter[run.word_of(entry.hash)] |= run.bits_of(entry.hash);
    run.tape.append(raw_bytes_of_all<Entry>(merged));
    merged.clear();
  };
  while (!left.at_end() || !right.at_end()) {
    const bool is_left = right.at_end() || (!left.at_end() && left.next_hash() < right.next_hash());
    const Entry entry = is_left ? left.take() : right.take();
    if (prunes && !log_.is_live(entry.place)) continue;
    merged.push_back(entry);
    if (merged.size() == step) write();
  }
  write();
  return run;
}

}  // namespace tidemark::detail
