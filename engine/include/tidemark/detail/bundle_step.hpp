#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/bundle.hpp"
#include "tidemark/view.hpp"

namespace tidemark::detail {

/// How a checkpoint keeps the values of an open bundle.
struct BundleCodec {
  std::string signature;
  void (*save)(const Column& values, Encoder& encoder);
  void (*load)(std::size_t count, Decoder& decoder, Column& out);
};

/// Stores one value of an open bundle. `before` is the previous value, or null for the first.
template <class T>
struct NextValue {
  static constexpr bool is_storable = RoundTrips<T>;

  static std::string shape() { return signature<T>(); }
  static void save(const T& value, const T* /*before*/, Encoder& out) { encode<T>(value, out); }
  static T load(const T* /*before*/, Decoder& in) { return decode<T>(in); }
};

/// Neighbours mostly share their view, which may be large, so it is stored only where it changes.
template <class T, class V>
struct NextValue<Viewed<T, V>> {
  static constexpr bool is_storable = NextValue<T>::is_storable && RoundTrips<V>;

  static std::string shape() { return NextValue<T>::shape() + " with " + signature<V>(); }

  static void save(const Viewed<T, V>& both, const Viewed<T, V>* before, Encoder& out) {
    NextValue<T>::save(both.value, before == nullptr ? nullptr : &before->value, out);
    const bool is_shared = before != nullptr && before->view == both.view;
    out.put_byte(is_shared ? 1 : 0);
    if (!is_shared) encode<V>(*both.view, out);
  }

  static Viewed<T, V> load(const Viewed<T, V>* before, Decoder& in) {
    T value = NextValue<T>::load(before == nullptr ? nullptr : &before->value, in);
    if (in.get_byte() != 0 && before != nullptr) return {std::move(value), before->view};
    return {std::move(value), std::make_shared<const V>(decode<V>(in))};
  }
};

template <class T>
std::optional<BundleCodec> bundle_codec() {
  if constexpr (NextValue<T>::is_storable) {
    const auto save = [](const Column& column, Encoder& out) {
      const typename ColumnOf<T>::Reader values{values_of<T>(column), {column.size()}};
      for (std::size_t i = 0; i < column.size(); ++i)
        NextValue<T>::save(values[i], i == 0 ? nullptr : &values[i - 1], out);
    };
    const auto load = [](std::size_t count, Decoder& in, Column& out) {
      std::vector<T> values;
      while (values.size() < count)
        values.push_back(NextValue<T>::load(values.empty() ? nullptr : &values.back(), in));
      for (T& value : values) values_of<T>(out).push_back(std::move(value));
    };
    return BundleCodec{NextValue<T>::shape(), save, load};
  }
  return std::nullopt;
}

/// Who added a bundle step. One that the library adds goes with a keyed stage, and sets no event times.
enum class BundleUse : std::uint8_t { user, before_stage, after_stage };

/// A step that takes bundles, without its types.
struct BundleStep {
  BundleUse use = BundleUse::user;
  Bundling bundling;
  Skew skew;
  std::vector<ColumnMaker> outputs;
  std::optional<BundleCodec> codec;
  std::function<void(BundleResults&)> process;
};

template <class T, class... Output, class F>
BundleStep bundle_step(BundleUse use, F function, const Bundling& bundling, const Skew& skew = {}) {
  // The function is shared, because a `std::function` cannot hold what only moves.
  auto process = [shared = std::make_shared<F>(std::move(function))](BundleResults& results) {
    Bundle<T, Output...> bundle{results};
    if constexpr (requires { shared->start(); }) shared->start();
    (*shared)(bundle);
    if constexpr (requires { shared->finish(bundle); }) shared->finish(bundle);
  };
  return {use, bundling, skew, {make_column<Output>...}, bundle_codec<T>(), std::move(process)};
}

/// Adds a step that takes bundles, and returns its first output. The others are the streams numbered after
/// it.
Port add_bundles(Port input, const char* kind, BundleStep step);

/// Gives each element's new time, in order.
using NewTimes = std::function<void(BatchCursor&, Array<Timestamp>& times)>;
Port add_times(Port input, NewTimes times_of, const Skew& skew);

}  // namespace tidemark::detail
