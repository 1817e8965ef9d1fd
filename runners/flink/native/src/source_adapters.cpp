#include "source_adapters.hpp"

#include <boost/endian/arithmetic.hpp>

#include <algorithm>
#include <cstring>

#include "tidemark/jobs/resolved_source.hpp"
#include "tidemark/sources/files.hpp"

namespace tidemark::flink {
namespace {

constexpr std::size_t records_per_chunk = 4096;

class FileChunker final : public Chunker {
 public:
  FileChunker(const io::detail::InputFormat& format, const std::string& name, Position start,
              const Notify& notify)
      : framer_(format.open(name, std::make_unique<HandedBytes>(*this), start, notify)) {}

  void read(std::string_view bytes, const Take& take) override {
    unread_ = bytes;
    while (auto block = framer_->poll(records_per_chunk).block)
      take(std::make_unique<sources::detail::BlockChunk<Row, sources::detail::FillRow>>(std::move(block),
                                                                                        fill_));
  }

  void end(const Take& take) override {
    has_ended_ = true;
    read({}, take);
  }

 private:
  class HandedBytes final : public io::detail::ByteStream {
   public:
    explicit HandedBytes(FileChunker& chunker) : chunker_(chunker) {}

    std::optional<std::size_t> read(std::span<char> buffer) override {
      if (chunker_.unread_.empty() && !chunker_.has_ended_) return std::nullopt;
      const std::size_t count = chunker_.unread_.copy(buffer.data(), buffer.size());
      chunker_.unread_.remove_prefix(count);
      return count;
    }

   private:
    FileChunker& chunker_;
  };

  std::string_view unread_;
  bool has_ended_ = false;
  sources::detail::FillRow fill_;
  std::unique_ptr<io::detail::Framer> framer_;
};

class FileAdapter final : public SourceAdapter {
 public:
  FileAdapter(const SourceTraits& traits, const std::vector<Field>& fields, const FormatOptions& options)
      : SourceAdapter(traits), format_(fields, options) {}

  std::unique_ptr<Chunker> chunker(const std::string& name, std::int32_t /*partition*/, Position start,
                                   const Notify& notify) const override {
    return std::make_unique<FileChunker>(format_, name, start, notify);
  }

  std::string save() const override { return format_.save(); }
  void restore(std::string_view saved) override { format_.restore(saved); }
  void finish() override { format_.finish(); }

 private:
  io::detail::InputFormat format_;
};

class Messages final : public Chunk<Row> {
 public:
  Messages(std::span<const Message> messages, const MessageReader& reader)
      : messages_(messages), reader_(reader) {}

  void decode(Records<Row>& records) override { reader_.decoder().add_all(messages_, records, items_); }

  Place place(std::size_t item) const override { return place_of(message(item)); }
  std::string bytes(std::size_t item) const override {
    return items_.part(item) != nullptr ? items_.text_of(item)
                                        : std::string(message(item).payload.value_or(""));
  }
  Position position_after(std::size_t item) const override { return {message(item).offset + 1}; }

 private:
  [[nodiscard]] const Message& message(std::size_t item) const { return messages_[items_.record_of(item)]; }

  io::detail::Items items_;
  std::span<const Message> messages_;
  const MessageReader& reader_;
};

class PartitionChunker final : public Chunker {
 public:
  PartitionChunker(const MessageReader& reader, std::string topic, std::int32_t partition,
                   const detail::Clock* clock)
      : reader_(reader), topic_(std::move(topic)), partition_(partition), clock_(clock) {}

  void read(std::string_view bytes, const Take& take) override {
    std::optional<Timestamp> now;
    if (clock_ != nullptr) now = clock_->system_time();
    messages_.clear();
    while (!bytes.empty()) take_message(bytes, now, messages_.emplace_back());
    take(std::make_unique<Messages>(messages_, reader_));
  }

 private:
  /// What `KafkaReader.java` puts before a key, a payload and headers. A time or a size of -1 stands for
  /// none.
  struct Header {
    boost::endian::little_int64_t offset;
    boost::endian::little_int64_t time;
    boost::endian::little_int32_t key_size;
    boost::endian::little_int32_t payload_size;
    boost::endian::little_uint32_t headers_size;
  };

  void take_message(std::string_view& bytes, std::optional<Timestamp> now, Message& message) const {
    Header header{};
    std::memcpy(&header, take_bytes(bytes, sizeof header).data(), sizeof header);
    message.topic = topic_;
    message.partition = partition_;
    message.offset = header.offset;
    if (header.key_size >= 0) message.key = take_bytes(bytes, header.key_size);
    if (header.payload_size >= 0) message.payload = take_bytes(bytes, header.payload_size);
    message.headers = MessageHeaders(take_bytes(bytes, header.headers_size));
    message.arrival = now;
    if (header.time < 0) return;
    const Timestamp time = std::min(Timestamp{Duration{header.time.value()}}, max_time);
    message.time = time;
    message.arrival = std::min(time, now.value_or(max_time));
  }

  std::string_view take_bytes(std::string_view& bytes, std::size_t size) const {
    if (size > bytes.size())
      throw Error("a message of " + partition_name(topic_, partition_) + " is cut short");
    return std::exchange(bytes, bytes.substr(size)).substr(0, size);
  }

  const MessageReader& reader_;
  std::string topic_;
  std::int32_t partition_;
  const detail::Clock* clock_;  ///< Null unless the topic is read live.
  std::vector<Message> messages_;
};

class TopicAdapter final : public SourceAdapter {
 public:
  TopicAdapter(const SourceTraits& traits, const std::vector<Field>& fields, const KafkaReadOptions& options,
               const detail::Clock& clock)
      : SourceAdapter(traits), reader_(fields, options.format, options.payload_format), clock_(clock) {}

  // Flink keeps the offsets.
  std::unique_ptr<Chunker> chunker(const std::string& name, std::int32_t partition, Position /*start*/,
                                   const Notify& /*notify*/) const override {
    return std::make_unique<PartitionChunker>(reader_, name, partition, traits().endless ? &clock_ : nullptr);
  }

  std::string save() const override { return reader_.save(); }
  void restore(std::string_view saved) override { reader_.restore(saved); }
  void finish() override { reader_.finish(); }

 private:
  MessageReader reader_;
  const detail::Clock& clock_;
};

}  // namespace

std::unique_ptr<SourceAdapter> make_source_adapter(const jobs::ResolvedSource& resolved,
                                                   const std::vector<Field>& fields) {
  const SourceTraits traits = resolved.source(fields)->traits();
  if (resolved.topics())
    return std::make_unique<TopicAdapter>(traits, fields, resolved.kafka_options(), resolved.clock());
  return std::make_unique<FileAdapter>(traits, fields, resolved.spec().format);
}

std::vector<std::string> files_among(const std::vector<std::string>& inputs) {
  std::vector<std::string> paths;
  const auto files = sources::detail::file_blocks(inputs, {}, {});
  for (const auto& split : files->open(nullptr)) paths.push_back(split->name());
  return paths;
}

}  // namespace tidemark::flink
