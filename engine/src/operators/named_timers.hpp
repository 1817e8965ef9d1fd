#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "tidemark/detail/cell.hpp"

namespace tidemark::detail {

/// One cell's timers in one domain, by name and in firing order.
class NamedTimers {
 public:
  /// Cancels a timer, and returns the setting that it had.
  std::optional<TimerSetting> cancel(std::string_view name) {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) return std::nullopt;
    const TimerSetting old = found->second;
    in_order_.erase({old.due, old.output_time, name});
    by_name_.erase(found);
    return old;
  }

  /// Adds a timer, whose name must not be set already.
  void add(std::string_view name, const TimerSetting& setting) {
    in_order_.emplace(setting.due, setting.output_time, by_name_.emplace(name, setting).first->first);
  }

  [[nodiscard]] const TimerSetting* find(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : &found->second;
  }

  [[nodiscard]] const auto& all() const { return by_name_; }
  [[nodiscard]] bool empty() const { return by_name_.empty(); }
  [[nodiscard]] Timestamp first_due() const {
    return empty() ? Timestamp::max() : std::get<0>(*in_order_.begin());
  }
  [[nodiscard]] std::string_view first_name() const { return std::get<2>(*in_order_.begin()); }

 private:
  std::map<std::string, TimerSetting, std::less<>> by_name_;
  std::set<std::tuple<Timestamp, Timestamp, std::string_view>> in_order_;
};

}  // namespace tidemark::detail
