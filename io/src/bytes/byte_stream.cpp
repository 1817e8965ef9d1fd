#include "tidemark/io/detail/byte_stream.hpp"

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/io/detail/compression.hpp"

namespace tidemark::io::detail {
namespace {

constexpr std::size_t piece_size = std::size_t{64} << 10U;

class TransformedInput final : public ByteStream {
 public:
  TransformedInput(std::unique_ptr<ByteStream> input, std::unique_ptr<ByteTransform> transform)
      : input_(std::move(input)), transform_(std::move(transform)), piece_(piece_size) {}

  std::optional<std::size_t> read(std::span<char> buffer) override {
    std::span<char> room = buffer;
    while (!complete_) {
      complete_ = transform_->step(unused_, room, input_ended_);
      if (room.size() < buffer.size()) break;
      if (!unused_.empty() || input_ended_) continue;
      const auto count = input_->read(piece_);
      if (!count) return std::nullopt;
      unused_ = {piece_.data(), *count};
      input_ended_ = *count == 0;
    }
    return buffer.size() - room.size();
  }

  bool is_verbatim() const override { return false; }

 private:
  std::unique_ptr<ByteStream> input_;
  std::unique_ptr<ByteTransform> transform_;
  std::vector<char> piece_;
  std::string_view unused_{piece_.data(), piece_.data()};  // Not null, which ICU refuses.
  bool input_ended_ = false;
  bool complete_ = false;
};

/// Shows its first bytes before they are read.
class PeekedInput final : public ByteStream {
 public:
  explicit PeekedInput(std::unique_ptr<ByteStream> input) : input_(std::move(input)) {}

  /// Nothing if more may yet come. It stops at a line's end, so that a short first record is not held back.
  std::optional<std::string_view> peek() {
    while (!ended_ && head_.size() < magic_size && head_.find('\n') == std::string::npos) {
      std::array<char, magic_size> bytes{};
      const auto count = input_->read(bytes);
      if (!count) return std::nullopt;
      head_.append(bytes.data(), *count);
      ended_ = *count == 0;
    }
    return head_;
  }

  std::optional<std::size_t> read(std::span<char> buffer) override {
    if (head_.empty() && !ended_) return input_->read(buffer);
    const std::size_t count = head_.copy(buffer.data(), buffer.size());
    head_.erase(0, count);
    return count;
  }

  bool skip(std::int64_t count) override { return head_.empty() && input_->skip(count); }

 private:
  std::unique_ptr<ByteStream> input_;
  std::string head_;
  bool ended_ = false;
};

class DecompressedInput final : public ByteStream {
 public:
  DecompressedInput(std::unique_ptr<ByteStream> input, std::optional<Compression> named)
      : undecided_(std::make_unique<PeekedInput>(std::move(input))), named_(named) {}

  std::optional<std::size_t> read(std::span<char> buffer) override {
    if (!input_) {
      const auto head = undecided_->peek();
      if (!head) return std::nullopt;
      const std::optional<Compression> shown = compression_shown_by(*head);
      const std::optional<Compression> compression = shown ? shown : named_;
      input_ = transformed(std::move(undecided_), compression ? file_decompressor(*compression) : nullptr);
    }
    return input_->read(buffer);
  }

  bool skip(std::int64_t count) override { return input_ && input_->skip(count); }
  bool is_verbatim() const override { return input_ && input_->is_verbatim(); }

 private:
  std::unique_ptr<PeekedInput> undecided_;  // One of the two is null.
  std::unique_ptr<ByteStream> input_;
  std::optional<Compression> named_;
};

}  // namespace

void ByteTransform::append(std::string& out, std::string_view in, bool last) {
  for (bool complete = false; last ? !complete : !in.empty();) {
    const std::size_t used = out.size();
    out.resize(used + std::min(piece_size, in.size() + 1024));
    std::span<char> room = std::span(out).subspan(used);
    complete = step(in, room, last);
    out.resize(out.size() - room.size());
  }
}

std::unique_ptr<ByteStream> transformed(std::unique_ptr<ByteStream> input,
                                        std::unique_ptr<ByteTransform> transform) {
  if (!transform || input->is_transformed()) return input;
  return std::make_unique<TransformedInput>(std::move(input), std::move(transform));
}

std::unique_ptr<ByteStream> decompressed(std::unique_ptr<ByteStream> input, std::string_view name) {
  if (input->is_transformed()) return input;
  return std::make_unique<DecompressedInput>(std::move(input), compression_named(name));
}

}  // namespace tidemark::io::detail
