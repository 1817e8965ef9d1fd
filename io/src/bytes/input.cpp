#include "tidemark/io/detail/input.hpp"

#include <utility>
#include <vector>

namespace tidemark::io::detail {
namespace {

constexpr std::size_t piece_size = std::size_t{64} << 10U;

class TransformedInput final : public Input {
 public:
  TransformedInput(std::unique_ptr<Input> input, std::unique_ptr<Transform> transform)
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

 private:
  std::unique_ptr<Input> input_;
  std::unique_ptr<Transform> transform_;
  std::vector<char> piece_;
  std::string_view unused_{piece_.data(), piece_.data()};  // Not null, which ICU refuses.
  bool input_ended_ = false;
  bool complete_ = false;
};

}  // namespace

void Transform::append(std::string& out, std::string_view in, bool last) {
  for (bool complete = false; last ? !complete : !in.empty();) {
    const std::size_t used = out.size();
    out.resize(used + std::min(piece_size, in.size() + 1024));
    std::span<char> room = std::span(out).subspan(used);
    complete = step(in, room, last);
    out.resize(out.size() - room.size());
  }
}

std::unique_ptr<Input> transformed(std::unique_ptr<Input> input, std::unique_ptr<Transform> transform) {
  if (!transform || input->is_transformed()) return input;
  return std::make_unique<TransformedInput>(std::move(input), std::move(transform));
}

}  // namespace tidemark::io::detail
