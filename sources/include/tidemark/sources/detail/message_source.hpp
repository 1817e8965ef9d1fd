#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "tidemark/io/detail/saved.hpp"
#include "tidemark/io/mapping.hpp"
#include "tidemark/io/message.hpp"
#include "tidemark/source.hpp"

namespace tidemark::io::detail {

/// Messages of one partition: a `Chunk` before the record type is known.
class MessageBatch : public MessageChunk {
 public:
  [[nodiscard]] virtual std::size_t size() const = 0;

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
class BatchSource : public SourceBase {
 public:
  virtual BatchSplits open(const Notify& notify) = 0;
  virtual BatchSplits discover(const std::function<void()>& wake) = 0;
};

struct AddRows {
  void operator()(MessageReader::Decoder& decoder, std::span<const Message> messages,
                  Records<Row>& records) const {
    decoder.add_all(messages, records);
  }
};

template <class T>
struct AddStruct {
  void operator()(MessageReader::Decoder& decoder, const Message& message, Records<T>& records) const {
    decoder.add(message, records, reader);
  }

  std::string save() const { return reader.save(); }
  void restore(std::string_view saved) { reader.restore(saved); }

  StructReader<T> reader;
};

/// Gives batches their type: `add(MessageReader::Decoder&, const Message&, Records<T>&)` adds one item,
/// or else takes a span of messages and adds one for each. If `add` infers anything, it has `save` and
/// `restore` too.
template <class T, class Add>
class MessageSource final : public Source<T> {
 public:
  MessageSource(std::unique_ptr<BatchSource> source, std::unique_ptr<MessageReader> reader, Add add)
      : source_(std::move(source)), reader_(std::move(reader)), add_(std::move(add)) {}

  SourceTraits traits() const override { return source_->traits(); }
  std::optional<ReadProgress> progress() const override { return source_->progress(); }

  std::vector<std::unique_ptr<Split<T>>> open(const Notify& notify) override {
    return typed(source_->open(notify));
  }

  std::vector<std::unique_ptr<Split<T>>> discover(const std::function<void()>& wake) override {
    return typed(source_->discover(wake));
  }

  std::string save() const override {
    return to_saved(tag, Saved{source_->save(), reader_->save(), inferred()});
  }

  void restore(std::string_view saved) override {
    const auto [of_source, of_reader, of_add] = from_saved<Saved>(tag, saved).value_or(Saved{});
    source_->restore(of_source);
    reader_->restore(of_reader);
    if constexpr (add_infers) add_.restore(of_add);
  }

  void finish() override {
    source_->finish();
    reader_->finish();
  }

  void close() noexcept override { source_->close(); }
  void acknowledge() override { source_->acknowledge(); }

 private:
  static constexpr bool add_infers = requires(const Add& add) { add.save(); };
  static constexpr Tag tag{"message source"};
  using Saved = std::tuple<std::string, std::string, std::string>;

  class TypedChunk final : public Chunk<T>, public MessageChunk {
   public:
    TypedChunk(std::unique_ptr<MessageBatch> batch, const MessageSource& source)
        : batch_(std::move(batch)), source_(source) {}

    void decode(Records<T>& records) override {
      auto decoder = source_.reader_->decoder();
      const std::size_t size = batch_->size();
      if constexpr (std::invocable<const Add&, MessageReader::Decoder&, std::span<const Message>,
                                   Records<T>&>) {
        std::vector<Message> messages;
        messages.reserve(size);
        for (std::size_t i = 0; i < size; ++i) messages.push_back(message(i));
        source_.add_(decoder, messages, records);
      } else {
        for (std::size_t i = 0; i < size; ++i) source_.add_(decoder, message(i), records);
      }
    }

    Message message(std::size_t item) const override { return batch_->message(item); }
    Place place(std::size_t item) const override { return place_of(message(item)); }
    std::string bytes(std::size_t item) const override {
      return std::string(message(item).payload.value_or(""));
    }

    Position position_after(std::size_t item) const override { return {message(item).offset + 1}; }
    std::string bookmark(std::size_t item) const override { return batch_->bookmark(item); }
    void processed(std::size_t count) override { batch_->processed(count); }

   private:
    std::unique_ptr<MessageBatch> batch_;
    const MessageSource& source_;
  };

  class TypedSplit final : public Split<T> {
   public:
    TypedSplit(std::unique_ptr<BatchSplit> split, const MessageSource& source)
        : split_(std::move(split)), source_(source) {}

    Polled<T> poll(const PollRequest& request) override {
      PolledBatch polled = split_->poll(request);
      if (!polled.batch) return {.chunk = nullptr, .ended = polled.ended, .backlog = polled.backlog};
      return {.chunk = std::make_unique<TypedChunk>(std::move(polled.batch), source_)};
    }

    std::string name() const override { return split_->name(); }
    bool seek(Position position) override { return split_->seek(position); }
    void resume(Position position, std::string_view bookmark) override { split_->resume(position, bookmark); }

   private:
    std::unique_ptr<BatchSplit> split_;
    const MessageSource& source_;
  };

  std::string inferred() const {
    if constexpr (add_infers) {
      return add_.save();
    } else {
      return {};
    }
  }

  std::vector<std::unique_ptr<Split<T>>> typed(BatchSplits untyped) const {
    std::vector<std::unique_ptr<Split<T>>> splits;
    for (auto& split : untyped) splits.push_back(std::make_unique<TypedSplit>(std::move(split), *this));
    return splits;
  }

  std::unique_ptr<BatchSource> source_;
  std::unique_ptr<MessageReader> reader_;
  Add add_;
};

template <class T, class Add>
[[nodiscard]] std::unique_ptr<Source<T>> message_source(std::unique_ptr<BatchSource> source,
                                                        std::unique_ptr<MessageReader> reader, Add add) {
  return std::make_unique<MessageSource<T, Add>>(std::move(source), std::move(reader), std::move(add));
}

}  // namespace tidemark::io::detail
