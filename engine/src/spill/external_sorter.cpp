#include "spill/external_sorter.hpp"

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>

#include "keys/key.hpp"
#include "spill/raw_bytes.hpp"
#include "tidemark/detail/assert.hpp"

namespace tidemark::detail {
namespace {

/// The header of an item. In memory and on a tape, the item's key and payload follow it.
struct ItemSizes {
  std::size_t key = 0;
  std::size_t payload = 0;
};

template <typename Buffer>
void append_item(const ExternalSorter::Item& item, Buffer& out) {
  const ItemSizes sizes{item.key.size(), item.payload.size()};
  for (const std::string_view part : {raw_bytes_of(sizes), item.key, item.payload})
    out.insert(out.end(), part.begin(), part.end());
}

/// Writes items to a tape until `next` has no more.
template <typename Next>
Tape tape_of_items(ScratchFile& file, Next next) {
  Tape tape{file};
  std::vector<char> buffer;
  while (const std::optional<ExternalSorter::Item> item = next()) {
    append_item(*item, buffer);
    const std::size_t whole = buffer.size() - buffer.size() % file.block_size();
    tape.append({buffer.data(), whole});
    buffer.erase(buffer.begin(), buffer.begin() + static_cast<std::ptrdiff_t>(whole));
  }
  tape.append({buffer.data(), buffer.size()});
  return tape;
}

/// This many runs share a block of memory while they are merged.
constexpr std::size_t runs_in_block = 8;

}  // namespace

/// Takes over some runs, and gives their items in order. Of equal keys, the earlier run's come first.
class ExternalSorter::Merge {
 public:
  Merge(std::span<Tape> runs, std::size_t block_size) {
    readers_.reserve(runs.size());
    for (Tape& run : runs) {
      heap_.push_back(
          &readers_.emplace_back(RunReader{std::move(run), TapeReader{block_size / runs_in_block}, {}}));
      heap_.back()->advance();
    }
    std::ranges::make_heap(heap_, is_later);
  }

  std::optional<Item> take() {
    if (std::exchange(has_begun_, true)) {
      if (heap_.back()->advance())
        std::ranges::push_heap(heap_, is_later);
      else
        heap_.pop_back();
    }
    if (heap_.empty()) return std::nullopt;
    std::ranges::pop_heap(heap_, is_later);
    return heap_.back()->item;
  }

 private:
  struct RunReader {
    bool advance() {
      if (offset == tape.size()) return false;
      const auto sizes = from_raw_bytes<ItemSizes>(reader.read(tape, offset, sizeof(ItemSizes)));
      const std::string_view bytes = reader.read(tape, offset + sizeof sizes, sizes.key + sizes.payload);
      item = {bytes.substr(0, sizes.key), bytes.substr(sizes.key)};
      offset += sizeof sizes + bytes.size();
      return true;
    }

    Tape tape;
    TapeReader reader;
    Item item;
    std::size_t offset = 0;
  };

  static constexpr auto is_later = [](const RunReader* left, const RunReader* right) {
    const int order = left->item.key.compare(right->item.key);
    return order != 0 ? order > 0 : left > right;
  };

  std::vector<RunReader> readers_;
  /// Once begun, this is a heap but for the last reader, whose item has been taken.
  std::vector<RunReader*> heap_;
  bool has_begun_ = false;
};

ExternalSorter::ExternalSorter(ScratchSpace space, std::size_t memory)
    : file_(std::move(space)), memory_(std::max(memory, 8 * file_.block_size())) {}

ExternalSorter::~ExternalSorter() = default;

void ExternalSorter::add(std::string_view key, std::string_view payload) {
  if (is_taking_) reset();
  const std::size_t size = sizeof(ItemSizes) + key.size() + payload.size();
  if (used_ + size > memory_ && !entries_.empty()) write_run();
  if (chunks_.empty() || chunks_.back().size() + size > chunks_.back().capacity()) {
    if (!chunks_.empty()) used_ += chunks_.back().capacity() - chunks_.back().size();
    chunks_.emplace_back().reserve(std::max(size, file_.block_size()));
  }
  entries_.push_back(
      {0, static_cast<std::uint32_t>(chunks_.size() - 1), static_cast<std::uint32_t>(chunks_.back().size())});
  append_item({key, payload}, chunks_.back());
  // An entry counts twice, because a vector that grows has two copies for a moment.
  used_ += size + 2 * sizeof(Entry);
  ++size_;
}

std::optional<ExternalSorter::Item> ExternalSorter::take() {
  if (empty()) {
    reset();
    return std::nullopt;
  }
  if (!std::exchange(is_taking_, true)) start_taking();
  --size_;
  return merge_ ? merge_->take() : item_of(entries_[entries_.size() - size_ - 1]);
}

ExternalSorter::Item ExternalSorter::item_of(const Entry& entry) const {
  const char* start = chunks_[entry.chunk].data() + entry.offset;
  const auto sizes = from_raw_bytes<ItemSizes>({start, sizeof(ItemSizes)});
  return {{start + sizeof sizes, sizes.key}, {start + sizeof sizes + sizes.key, sizes.payload}};
}

/// Sorts entries whose keys agree up to `depth`. Keys begin alike, with a window, so the sort goes a word at
/// a time: to compare whole keys would miss the cache each time.
void ExternalSorter::sort(std::span<Entry> entries, std::size_t depth) const {
  constexpr std::size_t few = 4;
  constexpr std::size_t deepest = 64;
  if (entries.size() <= few || depth == deepest) {
    std::ranges::sort(entries, {}, [this](const Entry& entry) {
      return std::tuple{item_of(entry).key, entry.chunk, entry.offset};
    });
    return;
  }
  for (Entry& entry : entries) {
    const std::string_view key = item_of(entry).key;
    entry.word = prefix_of(key.substr(std::min(depth, key.size())))[0];
  }
  if (!std::ranges::is_sorted(entries, {}, &Entry::word)) std::ranges::sort(entries, {}, &Entry::word);
  while (!entries.empty()) {
    std::size_t alike = 1;
    while (alike < entries.size() && entries[alike].word == entries[0].word) ++alike;
    if (alike > 1) sort(entries.first(alike), depth + sizeof(Entry::word));
    entries = entries.subspan(alike);
  }
}

void ExternalSorter::write_run() {
  sort(entries_, 0);
  runs_.push_back(tape_of_items(file_, [this, next = entries_.begin()]() mutable {
    return next == entries_.end() ? std::nullopt : std::optional{item_of(*next++)};
  }));
  clear_memory();
}

void ExternalSorter::start_taking() {
  if (runs_.empty()) return sort(entries_, 0);
  write_run();
  const std::size_t fan_in = memory_ / file_.block_size() * runs_in_block;
  while (runs_.size() > fan_in) {
    std::vector<Tape> longer;
    for (std::size_t i = 0; i < runs_.size(); i += fan_in) {
      Merge merge{std::span{runs_}.subspan(i, std::min(fan_in, runs_.size() - i)), file_.block_size()};
      longer.push_back(tape_of_items(file_, [&merge] { return merge.take(); }));
    }
    runs_ = std::move(longer);
  }
  merge_ = std::make_unique<Merge>(runs_, file_.block_size());
  runs_.clear();
}

void ExternalSorter::clear_memory() {
  chunks_.clear();
  entries_ = std::vector<Entry>{};
  used_ = 0;
}

void ExternalSorter::reset() {
  TIDEMARK_ASSERT(empty());
  is_taking_ = false;
  clear_memory();
  merge_.reset();
  file_.shrink();
}

}  // namespace tidemark::detail
