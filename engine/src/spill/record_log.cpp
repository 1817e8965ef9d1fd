#include "spill/record_log.hpp"

#include "spill/raw_bytes.hpp"
#include "tidemark/detail/assert.hpp"

namespace tidemark::detail {
namespace {

/// In the log, each record comes after its size.
constexpr std::size_t frame_size = sizeof(std::size_t);

}  // namespace

RecordLog::Place RecordLog::append(std::initializer_list<std::string_view> parts) {
  std::size_t size = 0;
  for (const std::string_view part : parts) size += part.size();
  const std::size_t framed = frame_size + size;
  if (pages_.empty() || last_page_.size() + framed > file_.block_size() ||
      pages_.back().is_live.size() == most_in_page)
    start_page();

  Page& page = pages_.back();
  const Place place =
      end() - (Place{1} << page_shift) + (Place{page.is_live.size()} << number_shift) + page.size;
  last_page_ += raw_bytes_of(size);
  for (const std::string_view part : parts) last_page_ += part;
  page.is_live.push_back(true);
  ++page.live;
  page.size += framed;
  size_ += framed;
  live_size_ += framed;
  return place;
}

void RecordLog::start_page() {
  TIDEMARK_ASSERT(file_.block_size() <= std::size_t{1} << number_shift);
  if (!pages_.empty() && pages_.back().live > 0) pages_.back().tape.append(last_page_);
  last_page_.clear();
  pages_.push_back({Tape{file_}, {}});
  drop_dead_pages();
}

std::string_view RecordLog::read(Place place) {
  if (place == oldest_) return read(place, oldest_reader_);
  if (std::exchange(page_read_, place >> page_shift) != place >> page_shift) reader_.forget();
  return read(place, reader_);
}

std::string_view RecordLog::read(Place place, TapeReader& reader) {
  const std::size_t page = page_of(place);
  const auto first_bytes = [&](std::size_t size) {
    return page + 1 == pages_.size() ? std::string_view{last_page_}.substr(offset_of(place), size)
                                     : reader.read(pages_[page].tape, offset_of(place), size);
  };
  return first_bytes(frame_size + from_raw_bytes<std::size_t>(first_bytes(frame_size))).substr(frame_size);
}

void RecordLog::erase(Place place, std::size_t size) {
  TIDEMARK_ASSERT(is_live(place));
  Page& page = pages_[page_of(place)];
  page.is_live[number_of(place)] = false;
  live_size_ -= frame_size + size;
  if (--page.live > 0) return;
  page.tape.clear();
  drop_dead_pages();
}

void RecordLog::drop_dead_pages() {
  while (pages_.size() > 1 && pages_.front().live == 0) {
    size_ -= pages_.front().size;
    pages_.pop_front();
    oldest_ = begin_ += Place{1} << page_shift;
    oldest_reader_.forget();
  }
}

RecordLog::Place RecordLog::oldest() {
  TIDEMARK_ASSERT(live_size_ > 0);
  while (!is_live(oldest_)) oldest_ += (Place{1} << number_shift) + frame_size + read(oldest_).size();
  return oldest_;
}

}  // namespace tidemark::detail
