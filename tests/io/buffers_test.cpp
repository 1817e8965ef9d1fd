#include "read/buffers.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace tidemark::io_test {
namespace {

using io::detail::Buffer;
using io::detail::BufferPool;

TEST(BufferPool, ReadsAreShorterWhileManyFilesHoldBuffers) {
  BufferPool pool;
  const std::size_t long_read = pool.most_read();
  std::vector<Buffer> held;
  std::size_t total = 0;
  while (held.size() < 1000) total += held.emplace_back(pool.take(pool.most_read())).capacity;
  EXPECT_LT(total, held.size() * long_read / 3);
  held.clear();
  EXPECT_EQ(pool.most_read(), long_read);
}

TEST(BufferPool, ABufferIsLentAgainOnlyForItsOwnSize) {
  BufferPool pool;
  const Buffer first = pool.take(1);
  const char* const small = pool.take(1).bytes.get();
  const Buffer large = pool.take(pool.most_read());
  EXPECT_GE(large.capacity, pool.most_read());
  EXPECT_NE(large.bytes.get(), small);
  EXPECT_EQ(pool.take(first.capacity).bytes.get(), small);
}

}  // namespace
}  // namespace tidemark::io_test
