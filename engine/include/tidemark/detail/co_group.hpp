#pragma once

#include <boost/mp11/algorithm.hpp>

#include <tuple>
#include <variant>
#include <vector>

#include "tidemark/detail/folds.hpp"

namespace tidemark::detail {

/// Collects variants, and sorts them by alternative when a pane fires.
template <class... T>
struct CoGroup : Collect<std::variant<T...>> {
  static std::tuple<std::vector<T>...> extract(const std::vector<std::variant<T...>>& elements) {
    std::tuple<std::vector<T>...> groups;
    for (const auto& element : elements) {
      boost::mp11::mp_with_index<sizeof...(T)>(
          element.index(), [&](auto i) { std::get<i>(groups).push_back(std::get<i>(element)); });
    }
    return groups;
  }
};

}  // namespace tidemark::detail
