#include "tidemark/detail/byte_log.hpp"

#include <utility>

#include "state/log_store.hpp"
#include "tidemark/error.hpp"

// A log is stored as a zero byte and a blob. In a spilled key, a one begins what `LogStore::put` has written.

namespace tidemark::detail {

ByteLog::Trail::~Trail() {
  if (spilled > 0) store->release(last_extent);
}

ByteLog::Trail& ByteLog::trail() const {
  if (!trail_) trail_ = std::make_unique<Trail>();
  return *trail_;
}

std::string_view ByteLog::whole() const {
  if (spilled() == 0) return tail_;
  std::string all(trail_->spilled, '\0');
  trail_->store->read(trail_->last_extent, all);
  tail_ = std::move(all += tail_);
  trail_->store->release(trail_->last_extent);
  trail_->spilled = 0;
  return tail_;
}

void ByteLog::put_from(std::size_t offset, Encoder& out) const {
  if (offset >= spilled()) return out.put_bytes(tail().substr(offset - spilled()));
  std::string head(spilled(), '\0');
  trail_->store->read(trail_->last_extent, head);
  out.put_bytes(std::string_view{head}.substr(offset));
  out.put_bytes(tail_);
}

void ByteLog::save(Encoder& out) const {
  if (out.log_writer != nullptr && size() >= long_size) return out.log_writer->put(*this, out);
  out.put_byte(0);
  out.put_count(size());
  put_from(0, out);
}

ByteLog ByteLog::load(Decoder& in) {
  if (in.get_byte() != 0) {
    if (in.log_store == nullptr) throw Error("a stored list of values refers to a scratch file");
    return in.log_store->get(in);
  }
  ByteLog log;
  log.append(in.get_blob());
  return log;
}

}  // namespace tidemark::detail
