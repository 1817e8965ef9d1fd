#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "storage/scratch_space.hpp"
#include "tidemark/codec.hpp"
#include "tidemark/element.hpp"

namespace tidemark::detail {

/// Sorts the windows that the end of input closes, when they do not fit in memory. Add all, then take them.
class SpilledClosings {
 public:
  explicit SpilledClosings(ScratchSpace space) : space_(std::move(space)), from_(space_.prefix()) {}

  void add(const Window& window, std::string_view key, std::string_view bytes) {
    order_.clear();
    encode(window.end, order_);
    encode(window.start, order_);
    added_.put(space_.key(order_.bytes()).append(key), std::string{bytes});
    added_size_ += entry_overhead + bytes.size();
    if (added_size_ >= batch_size) write();
  }

  std::optional<std::string> take() {
    if (next_.empty()) read();
    if (next_.empty()) return std::nullopt;
    std::string bytes = std::move(next_.front());
    next_.pop_front();
    return bytes;
  }

 private:
  static constexpr std::size_t batch_size = std::size_t{1} << 20U;
  static constexpr std::size_t entry_overhead = 128;

  void write() {
    if (std::exchange(added_size_, 0) > 0) space_.store().write(std::exchange(added_, {}));
  }

  void read() {
    write();
    std::size_t size = 0;
    space_.store().scan(std::string{from_}, end_of(space_.prefix()),
                        [&](std::string_view key, std::string_view bytes) {
                          from_.assign(key) += '\0';
                          return (size += entry_overhead + next_.emplace_back(bytes).size()) < batch_size;
                        });
  }

  ScratchSpace space_;
  Encoder order_;
  Changes added_;
  std::size_t added_size_ = 0;
  std::string from_;
  std::deque<std::string> next_;
};

}  // namespace tidemark::detail
