#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "tidemark/detail/steps.hpp"

namespace tidemark {

/// An element, and the side input that it saw.
template <class T, class V>
struct Viewed {
  T value;
  std::shared_ptr<const V> view;  ///< The view is never null.
};

/// A side input: a `V` for each window, which a later pane replaces. Made by `Stream::as_view` and its kin.
template <class V>
class View {
 public:
  View(detail::Port views, std::shared_ptr<const V> fallback)
      : views_(views), fallback_(std::move(fallback)) {}

  /// Adds the step behind `Stream<T>::with_view`.
  template <class T>
  [[nodiscard]] detail::Port attach_to(detail::Port input) const {
    const auto attach = [](const detail::Column& values, std::size_t row,
                           const std::shared_ptr<const void>& view, detail::Column& out) {
      detail::values_of<Viewed<T, V>>(out).push_back(
          {detail::copy_of<T>(values, row), std::static_pointer_cast<const V>(view)});
    };
    return detail::add_side_input(input, views_, fallback_, attach, codec<T>(),
                                  detail::make_column<Viewed<T, V>>);
  }

 private:
  template <class T>
  static std::optional<detail::ViewCodec> codec() {
    if constexpr (detail::RoundTrips<T> && detail::RoundTrips<V>) {
      return detail::ViewCodec{
          detail::signature<std::pair<T, V>>(),
          [](const void* view, Encoder& out) { encode(*static_cast<const V*>(view), out); },
          [](Decoder& in) -> std::shared_ptr<const void> { return std::make_shared<V>(decode<V>(in)); },
          [](const detail::Column& values, std::size_t row, Encoder& out) {
            detail::values_of<T>(values).with(row, [&](const T& value) { encode<T>(value, out); });
          },
          [](Decoder& in, detail::Column& out) { detail::values_of<T>(out).push_back(decode<T>(in)); }};
    }
    return std::nullopt;
  }

  detail::Port views_;
  std::shared_ptr<const V> fallback_;
};

namespace detail {

template <class Entry>
auto latest_by_key(const std::vector<Entry>& entries) {
  std::map<decltype(Entry::key), decltype(Entry::value)> latest;
  for (const Entry& entry : entries) latest.insert_or_assign(entry.key, entry.value);
  return latest;
}

}  // namespace detail
}  // namespace tidemark
