#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "storage/store.hpp"

namespace tidemark::detail {

/// The keys with one prefix in a run's scratch store, which is made when it is first used.
class ScratchSpace {
 public:
  ScratchSpace(std::function<Store&()> store, std::string prefix)
      : store_(std::move(store)), prefix_(std::move(prefix)) {}

  [[nodiscard]] Store& store() const { return store_(); }
  [[nodiscard]] const std::string& prefix() const { return prefix_; }
  [[nodiscard]] std::string key(std::string_view rest) const { return std::string{prefix_}.append(rest); }
  [[nodiscard]] ScratchSpace within(char part) const { return {store_, prefix_ + part}; }

 private:
  std::function<Store&()> store_;
  std::string prefix_;
};

}  // namespace tidemark::detail
