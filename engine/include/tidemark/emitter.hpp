#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

#include "tidemark/detail/batch_cursor.hpp"

namespace tidemark {

/// What a `process` function knows of its element, and where it sends results. Valid for that call.
template <class... Output>
class Emitter {
 public:
  explicit Emitter(detail::BatchCursor& cursor) : cursor_(cursor) {}

  /// The element's time, window and pane, which its results inherit.
  [[nodiscard]] Stamp stamp() const { return cursor_.stamp(); }

  /// Sends a result to the output numbered `Index`.
  template <std::size_t Index = 0>
  void emit(std::tuple_element_t<Index, std::tuple<Output...>> value) {
    cursor_.emit(Index, std::move(value));
  }

 private:
  detail::BatchCursor& cursor_;
};

}  // namespace tidemark
