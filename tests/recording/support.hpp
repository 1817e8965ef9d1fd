#pragma once

#include <chrono>
#include <fstream>
#include <functional>
#include <string_view>
#include <thread>
#include <vector>

#include "io/support.hpp"
#include "tidemark/sources/detail/message_source.hpp"

namespace tidemark::recording_test {

using io_test::failure;
using io_test::Lines;
using io_test::named;
using io_test::says;
using io_test::WithFiles;

inline void append(const std::string& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary | std::ios::app) << bytes;
}

inline void await(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  while (!condition() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  EXPECT_TRUE(condition());
}

/// Messages whose bytes someone else owns.
class Batch final : public sources::detail::MessageBatch, public ChunkBase {
 public:
  explicit Batch(std::vector<Message> messages) : messages_(std::move(messages)) {}

  std::vector<Message> messages() const override { return messages_; }
  Message message(std::size_t item) const override { return messages_.at(item); }
  Place place(std::size_t item) const override { return place_of(message(item)); }
  Position position_after(std::size_t /*item*/) const override { return {}; }
  void processed(std::size_t /*count*/) override {}

 private:
  std::vector<Message> messages_;
};

}  // namespace tidemark::recording_test
