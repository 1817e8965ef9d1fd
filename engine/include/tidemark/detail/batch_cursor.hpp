#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "tidemark/detail/batch.hpp"

namespace tidemark::detail {

/// A walk over a batch that knows which element it is at, so that an exception can be traced to that element.
/// It notes only where each result came from, and the results' stamps are gathered afterwards.
class BatchCursor {
 public:
  struct Output {
    Batch* batch;
    std::vector<std::uint32_t> origins;  ///< For each result, the input element that it came from.
    bool has_own_windows = false;
  };

  explicit BatchCursor(const Batch& input, std::span<Output> outputs = {})
      : input_(input), outputs_(outputs) {}

  template <class T, class Visit>
  void for_each(const Visit& visit) {
    values_of<T>(input_.values()).for_each(input_.selection(), [&](const T& value) {
      visit(value);
      ++at_;
    });
  }

  /// Appends a value with the current element's stamp.
  template <class U>
  void emit(std::size_t output, U&& value) {
    values_of<std::remove_cvref_t<U>>(*outputs_[output].batch->own).push_back(std::forward<U>(value));
    outputs_[output].origins.push_back(at_);
  }

  /// Passes the current element itself on. An output takes only `forward`, or only `emit`.
  void forward(std::size_t output) { outputs_[output].origins.push_back(at_); }

  /// The column of an output, for a step that works on the whole batch. The step appends all its results
  /// here, and calls `forward` at each result's element.
  [[nodiscard]] Column& results(std::size_t output) const { return *outputs_[output].batch->own; }

  void forward_in(std::size_t output, const Window& window) {
    Output& to = outputs_[output];
    to.has_own_windows = true;
    to.batch->windows.set(to.origins.size(), window);
    forward(output);
  }

  [[nodiscard]] bool done() const { return at_ == input_.size(); }
  void next() { ++at_; }
  [[nodiscard]] const Batch& input() const { return input_; }
  [[nodiscard]] std::uint32_t element() const { return at_; }
  [[nodiscard]] Stamp stamp() const { return input_.stamp(at_); }

 private:
  const Batch& input_;
  std::span<Output> outputs_;
  std::uint32_t at_ = 0;
};

using Transform = std::function<void(BatchCursor&)>;

}  // namespace tidemark::detail
