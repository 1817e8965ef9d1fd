#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <type_traits>
#include <utility>

#include "tidemark/detail/batch.hpp"

namespace tidemark::detail {

/// A walk over a batch that knows how far it has come, so that an exception can be traced to its element.
class Pass {
 public:
  explicit Pass(const Batch& input, std::span<Batch* const> outputs = {})
      : input_(input), outputs_(outputs) {}

  template <class T, class Visit>
  void for_each(const Visit& visit) {
    for (const T& value : values_of<T>(*input_.values)) {
      visit(value);
      ++at_;
    }
  }

  /// Appends a value in the current element's envelope, and returns that for the caller to amend.
  template <class U>
  Envelope& emit(std::size_t output, U&& value) {
    values_of<std::remove_cvref_t<U>>(*outputs_[output]->values).push_back(std::forward<U>(value));
    return wrap(output);
  }

  /// As `emit`, for the current element itself.
  Envelope& forward(std::size_t output) {
    outputs_[output]->values->copy_from(*input_.values, at_, 1);
    return wrap(output);
  }

  [[nodiscard]] bool done() const { return at_ == input_.size(); }
  void next() { ++at_; }
  [[nodiscard]] const Envelope& envelope() const { return input_.envelopes[at_]; }

  /// How many elements gave any output.
  [[nodiscard]] std::size_t fruitful() const { return fruitful_; }

 private:
  Envelope& wrap(std::size_t output) {
    fruitful_ += static_cast<std::size_t>(std::exchange(counted_up_to_, at_ + 1) != at_ + 1);
    return outputs_[output]->envelopes.emplace_back(envelope());
  }

  const Batch& input_;
  std::span<Batch* const> outputs_;
  std::size_t at_ = 0;
  std::size_t fruitful_ = 0;
  std::size_t counted_up_to_ = 0;
};

using Transform = std::function<void(Pass&)>;

}  // namespace tidemark::detail
