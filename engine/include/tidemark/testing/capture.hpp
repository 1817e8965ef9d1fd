#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <ostream>
#include <vector>

#include "tidemark/detail/print.hpp"
#include "tidemark/stream.hpp"

namespace tidemark::testing {

/// An element as it left a stream.
template <class T>
struct Captured {
  T value;
  Stamp stamp;
  std::uint64_t step = 0;  ///< The step of the input that caused it. The end is the step after the last.

  friend bool operator==(const Captured&, const Captured&) = default;

  friend std::ostream& operator<<(std::ostream& out, const Captured& captured) {
    detail::print(out, captured.value);
    detail::print_stamp(out << ' ', captured.stamp);
    return out << ", step " << captured.step;
  }
};

/// Returns a list that the run fills with the stream's elements, in order. Read it once `run()` has returned.
template <class T>
[[nodiscard]] std::shared_ptr<const std::vector<Captured<T>>> capture(const Stream<T>& stream) {
  auto captured = std::make_shared<std::vector<Captured<T>>>();
  stream.write(detail::visiting_sink<T>([captured](const Elements<T>& elements, std::size_t i) {
    captured->push_back({elements.value(i), elements.stamp(i), elements.step(i)});
  }));
  return captured;
}

}  // namespace tidemark::testing
