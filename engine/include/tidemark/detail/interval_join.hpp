#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include "tidemark/codec.hpp"
#include "tidemark/detail/cell.hpp"
#include "tidemark/join.hpp"

namespace tidemark::detail {

/// Throws `InvalidPipeline` if no time is within the interval.
void check_interval(const Within& within);

template <class Left, class Right>
struct JoinSides {
  /// The flag says whether the element has matched.
  std::multimap<Timestamp, std::pair<Left, bool>> lefts;
  std::multimap<Timestamp, Right> rights;

  BOOST_DESCRIBE_CLASS(JoinSides, (), (lefts, rights), (), ())
};

/// Keeps each side's elements for as long as one that is not late could match them.
template <class Key, class Left, class Right, bool KeepsUnmatched>
class IntervalJoin final : public HandlerWith<JoinSides<Left, Right>> {
 public:
  using Match = Joined<Left, std::conditional_t<KeepsUnmatched, std::optional<Right>, Right>>;
  using Output = Keyed<Decoded<Key>, Match>;

  explicit IntervalJoin(Within within)
      : within_(within),
        left_life_(std::max(within.to, Duration{})),
        right_life_(std::max(-within.from, Duration{})) {
    check_interval(within);
  }

  void on_element(Cell& cell, const Column& values, std::size_t row) const override {
    const Timestamp time = cell.stamp().time;
    if (cell.has_expired(time)) return cell.refuse(Refusal::late);
    const auto& element = values_of<std::variant<Left, Right>>(values).values[row];
    auto& sides = cell.state_as<Sides>();
    if (element.index() == 0) {
      add_left(cell, sides, std::get<0>(element), time);
    } else {
      add_right(cell, sides, std::get<1>(element), time);
    }
    schedule(cell, sides);
  }

  void on_timer(Cell& cell, std::string_view /*name*/) const override {
    auto& sides = cell.state_as<Sides>();
    // The timer is early if it was set by a run with less lateness.
    if (!cell.has_expired(cell.stamp().time)) return schedule(cell, sides);
    const Timestamp horizon = cell.stamp().time == last_chance(cell) ? max_time : cell.stamp().time;
    auto& [lefts, rights] = sides;
    while (!lefts.empty() && lefts.begin()->first + left_life_ <= horizon) {
      auto gone = lefts.extract(lefts.begin());
      if constexpr (KeepsUnmatched) {
        auto& [left, matched] = gone.mapped();
        const Timestamp time = std::min(gone.key() + left_life_, cell.stamp().window.last());
        if (!matched) emit(cell, {std::move(left), std::nullopt}, time);
      }
    }
    rights.erase(rights.begin(), rights.upper_bound(horizon - right_life_));
    schedule(cell, sides);
  }

 private:
  using Sides = JoinSides<Left, Right>;

  /// A window's elements can match no more once the watermark is past this time plus the allowed lateness.
  static Timestamp last_chance(const Cell& cell) {
    return std::min(cell.stamp().window.last(), cell.expiry() - cell.allowed_lateness());
  }

  void add_left(Cell& cell, Sides& sides, const Left& left, Timestamp time) const {
    const auto first = sides.rights.lower_bound(time + within_.from);
    const auto end = sides.rights.upper_bound(time + within_.to);
    for (auto right = first; right != end; ++right) {
      emit(cell, {left, right->second}, std::max(time, right->first));
    }
    sides.lefts.emplace(time, std::pair{left, first != end});
  }

  void add_right(Cell& cell, Sides& sides, const Right& right, Timestamp time) const {
    const auto end = sides.lefts.upper_bound(time - within_.from);
    for (auto left = sides.lefts.lower_bound(time - within_.to); left != end; ++left) {
      left->second.second = true;
      emit(cell, {left->second.first, right}, std::max(time, left->first));
    }
    sides.rights.emplace(time, right);
  }

  void schedule(Cell& cell, const Sides& sides) const {
    if (sides.lefts.empty() && sides.rights.empty()) return cell.state().reset();
    Timestamp next = last_chance(cell);
    if (!sides.lefts.empty()) next = std::min(next, sides.lefts.begin()->first + left_life_);
    if (!sides.rights.empty()) next = std::min(next, sides.rights.begin()->first + right_life_);
    cell.set_timer(Domain::event_time, {}, {next + cell.allowed_lateness(), next, KeepsUnmatched});
  }

  static void emit(Cell& cell, Match match, Timestamp time) {
    Decoder decoder{cell.key()};
    cell.emit(Output{decode<Key>(decoder), std::move(match)}, time);
  }

  Within within_;
  Duration left_life_;
  Duration right_life_;
};

}  // namespace tidemark::detail
