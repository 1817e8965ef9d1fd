#include "objects/download.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <thread>
#include <utility>

namespace tidemark::io::detail {
namespace {

// Ranges start small and grow gently, because a run looks at the first records of every object before it
// reads any, and throws away what it has fetched beyond them.
constexpr std::int64_t first_range = std::int64_t{64} << 10U;
constexpr std::int64_t longest_range = std::int64_t{16} << 20U;
constexpr std::int64_t growth = 2;

// Objects that are merged by event time are open together, and each holds two ranges. They share this much,
// down to a range that is still worth a request.
constexpr std::int64_t shared_ranges = std::int64_t{64} << 20U;
constexpr std::int64_t least_share = std::int64_t{256} << 10U;

/// Some bytes from `offset` on, and `count` at most: what came before a connection broke is kept.
std::string fetch(ObjectStore& store, const StoredObject& object, std::int64_t offset, std::int64_t count,
                  const std::stop_token& cancel) {
  const HttpRequest request{.headers = {fmt::format("Range: bytes={}-{}", offset, offset + count - 1)},
                            .cancel = cancel};
  HttpReply reply = store.outage(cancel).outlast([&] {
    HttpReply attempt = store.get(object, request);
    if (attempt.status == 206 && !attempt.body.empty()) attempt.trouble.clear();
    return attempt;
  });
  if (reply.status == 404 || reply.status == 412)
    throw Error(fmt::format("{} was replaced or deleted while it was being read; run again", object.uri()));
  if (!reply.is_success()) store.fail(reply, "read " + object.uri());
  const std::string_view range = reply.header("content-range");
  const bool is_as_asked = reply.status == 206 ? range.starts_with(fmt::format("bytes {}-", offset)) &&
                                                     range.ends_with(fmt::format("/{}", object.size))
                                               : count == object.size && std::ssize(reply.body) == count;
  if (!is_as_asked || reply.body.empty() || std::ssize(reply.body) > count) {
    throw Error(
        fmt::format("cannot read {}: the answer is not the range that was asked for; check the "
                    "endpoint, and any proxy on the way",
                    object.uri()));
  }
  return std::move(reply.body);
}

class Download final : public ByteStream {
 public:
  Download(Downloads& all, const StoredObject& object, std::function<void()> wake)
      : all_(all), object_(object), wake_(std::move(wake)) {
    ++all_.open;
  }
  Download(const Download&) = delete;
  Download& operator=(const Download&) = delete;
  ~Download() override { --all_.open; }

  std::optional<std::size_t> read(std::span<char> buffer) override {
    if (reached_ == object_.size) return 0;
    if (unread_.empty() && !take_next()) return std::nullopt;
    const std::size_t count = unread_.copy(buffer.data(), buffer.size());
    unread_.remove_prefix(count);
    reached_ += static_cast<std::int64_t>(count);
    return count;
  }

  bool skip(std::int64_t count) override {
    if (count < std::ssize(unread_) || reached_ + count > object_.size) return false;
    fetcher_ = {};
    next_ = {};
    unread_ = {};
    reached_ += count;
    return true;
  }

 private:
  bool take_next() {
    if (!next_.valid()) start_fetching(reached_);
    if (next_.wait_for(std::chrono::seconds{0}) != std::future_status::ready) return false;
    piece_ = next_.get();
    unread_ = piece_;
    const std::int64_t end = reached_ + std::ssize(piece_);
    if (reached_ > 0 && end < object_.size) start_fetching(end);
    return true;
  }

  void start_fetching(std::int64_t offset) {
    const std::int64_t share = std::max(shared_ranges / all_.open, least_share);
    const std::int64_t count = std::min({range_, share, object_.size - offset});
    range_ = std::min(growth * range_, longest_range);
    std::packaged_task<std::string(const std::stop_token&)> task(
        [this, offset, count](const std::stop_token& cancel) {
          return fetch(*all_.store, object_, offset, count, cancel);
        });
    next_ = task.get_future();
    fetcher_ = std::jthread([this, task = std::move(task)](const std::stop_token& cancel) mutable {
      task(cancel);
      if (wake_) wake_();
    });
  }

  Downloads& all_;
  const StoredObject& object_;
  std::int64_t reached_ = 0;
  std::function<void()> wake_;
  std::int64_t range_ = first_range;
  std::string piece_;
  std::string_view unread_;        // The end of `piece_`.
  std::future<std::string> next_;  // What follows it, once that has been asked for.
  std::jthread fetcher_;
};

class ObjectBytes final : public RandomAccess {
 public:
  ObjectBytes(std::shared_ptr<Downloads> all, StoredObject object)
      : all_(std::move(all)), object_(std::move(object)) {}

  std::int64_t size() const override { return object_.size; }
  bool is_remote() const override { return true; }

  void read_at(std::int64_t offset, std::span<char> buffer, const std::stop_token& cancel) override {
    while (!buffer.empty()) {
      const std::string piece = fetch(*all_->store, object_, offset,
                                      std::min<std::int64_t>(std::ssize(buffer), longest_range), cancel);
      buffer = buffer.subspan(piece.copy(buffer.data(), piece.size()));
      offset += std::ssize(piece);
    }
  }

 private:
  std::shared_ptr<Downloads> all_;
  StoredObject object_;
};

}  // namespace

std::unique_ptr<ByteStream> download(Downloads& all, const StoredObject& object, std::function<void()> wake) {
  return std::make_unique<Download>(all, object, std::move(wake));
}

std::shared_ptr<RandomAccess> download_at_random(std::shared_ptr<Downloads> all, StoredObject object) {
  return std::make_shared<ObjectBytes>(std::move(all), std::move(object));
}

}  // namespace tidemark::io::detail
