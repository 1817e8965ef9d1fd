#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "tidemark/detail/capabilities.hpp"
#include "tidemark/io/detail/saved.hpp"
#include "tidemark/io/message.hpp"
#include "tidemark/source.hpp"
#include "tidemark/sources/detail/fill.hpp"
#include "tidemark/sources/detail/split_wrapper.hpp"

namespace tidemark::sources::detail {

/// Messages of one partition: a `Chunk` before the record type is known.
class MessageBatch : public MessageChunk {
 public:
  [[nodiscard]] virtual std::vector<Message> messages() const = 0;

  /// See `ChunkBase`.
  [[nodiscard]] virtual std::string bookmark(std::size_t /*item*/) const { return {}; }
  virtual void processed(std::size_t count) = 0;
};

struct PolledBatch {
  std::unique_ptr<MessageBatch> batch;
  bool ended = false;
  Backlog backlog = Backlog::unread;
};

/// A `Split` of messages before the record type is known.
class BatchSplit : public SplitBase {
 public:
  virtual PolledBatch poll(const PollRequest& request) = 0;
};

using BatchSplits = std::vector<std::unique_ptr<BatchSplit>>;

/// A `Source` of messages before the record type is known.
class BatchSource : public SourceBase, public tidemark::detail::SourceWithPatterns {
 public:
  void leave_out(const std::any& /*destination*/) override {}
  virtual BatchSplits open(const Notify& notify) = 0;
  virtual BatchSplits discover(const std::function<void()>& wake) = 0;
};

/// Gives batches their type.
template <class T, class Fill>
class MessageSource final : public Source<T>, public tidemark::detail::SourceWithPatterns {
 public:
  MessageSource(std::unique_ptr<BatchSource> source, std::unique_ptr<MessageReader> reader, Fill fill)
      : source_(std::move(source)), reader_(std::move(reader)), fill_(std::move(fill)) {}

  SourceTraits traits() const override { return source_->traits(); }
  std::optional<ReadProgress> progress() const override { return source_->progress(); }

  std::vector<std::unique_ptr<Split<T>>> open(const Notify& notify) override {
    return typed(source_->open(notify));
  }

  std::vector<std::unique_ptr<Split<T>>> discover(const std::function<void()>& wake) override {
    return typed(source_->discover(wake));
  }

  std::string save() const override {
    return io::detail::to_saved(tag, Saved{source_->save(), reader_->save(), fill_.save()});
  }

  void restore(std::string_view saved) override {
    const auto [of_source, of_reader, of_fill] = io::detail::from_saved<Saved>(tag, saved).value_or(Saved{});
    source_->restore(of_source);
    reader_->restore(of_reader);
    fill_.restore(of_fill);
  }

  void expect_more() override { source_->expect_more(); }
  void leave_out(const std::any& destination) override { source_->leave_out(destination); }

  void finish() override {
    source_->finish();
    reader_->finish();
  }

  void close() noexcept override { source_->close(); }
  void acknowledge() override { source_->acknowledge(); }

 private:
  static constexpr io::detail::Tag tag{"message source"};
  using Saved = std::tuple<std::string, std::string, std::string>;

  class TypedChunk final : public Chunk<T>, public MessageChunk, public io::detail::Itemized {
   public:
    TypedChunk(std::unique_ptr<MessageBatch> batch, const MessageSource& source)
        : batch_(std::move(batch)), source_(source) {}

    void decode(Records<T>& records) override {
      const std::vector<Message> messages = batch_->messages();
      source_.fill_([&](Records<Row>& rows) { source_.reader_->decoder().add_all(messages, rows, items_); },
                    records);
    }

    Message message(std::size_t item) const override { return batch_->message(items_.record_of(item)); }
    Place place(std::size_t item) const override { return place_of(message(item)); }
    std::string bytes(std::size_t item) const override {
      return items_.part(item) ? items_.text_of(item) : std::string(message(item).payload.value_or(""));
    }
    std::string headers(std::size_t item) const override {
      return std::string(message(item).headers.bytes());
    }

    Position position_after(std::size_t item) const override { return {message(item).offset + 1}; }
    std::string bookmark(std::size_t item) const override { return batch_->bookmark(items_.record_of(item)); }
    void processed(std::size_t count) override { batch_->processed(items_.record_of(count)); }

   private:
    std::unique_ptr<MessageBatch> batch_;
    const MessageSource& source_;
  };

  class TypedSplit final : public SplitWrapper<Split<T>, BatchSplit> {
   public:
    TypedSplit(std::unique_ptr<BatchSplit> split, const MessageSource& source)
        : SplitWrapper<Split<T>, BatchSplit>(std::move(split)), source_(source) {}

    Polled<T> poll(const PollRequest& request) override {
      PolledBatch polled = this->split_->poll(request);
      if (!polled.batch) return {.chunk = nullptr, .ended = polled.ended, .backlog = polled.backlog};
      return {.chunk = std::make_unique<TypedChunk>(std::move(polled.batch), source_)};
    }

   private:
    const MessageSource& source_;
  };

  std::vector<std::unique_ptr<Split<T>>> typed(BatchSplits untyped) const {
    std::vector<std::unique_ptr<Split<T>>> splits;
    for (auto& split : untyped) splits.push_back(std::make_unique<TypedSplit>(std::move(split), *this));
    return splits;
  }

  std::unique_ptr<BatchSource> source_;
  std::unique_ptr<MessageReader> reader_;
  Fill fill_;
};

template <class T, class Fill>
[[nodiscard]] std::unique_ptr<Source<T>> message_source(std::unique_ptr<BatchSource> source,
                                                        std::unique_ptr<MessageReader> reader, Fill fill) {
  return std::make_unique<MessageSource<T, Fill>>(std::move(source), std::move(reader), std::move(fill));
}

}  // namespace tidemark::sources::detail
