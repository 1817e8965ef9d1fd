#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tidemark/detail/clock.hpp"
#include "tidemark/source.hpp"

namespace tidemark::driver {

/// Lets a few messages of each kind through in the minute after the first, and counts the rest. Messages are
/// of one kind if they differ only in their numbers.
class RepeatLimiter {
 public:
  static constexpr std::chrono::minutes period{1};
  static constexpr std::uint64_t most_of_a_kind = 10;

  /// The most kinds of message that are told apart in one period. All further ones count as one more kind.
  static constexpr std::size_t most_kinds = 1000;

  struct LeftOut {
    std::uint64_t count = 0;
    std::string last;
    Notice::Level level = Notice::Level::warning;
  };

  /// Whether to show it. Call `expire` first.
  [[nodiscard]] bool admit(Notice message, detail::SteadyTime now) {
    std::string kind = kind_of(message);
    if (tallies_.size() >= most_kinds && !tallies_.contains(kind)) kind.clear();
    const auto [entry, is_new] = tallies_.try_emplace(std::move(kind));
    if (is_new) ends_.emplace_back(now + period, entry);
    Tally& tally = entry->second;
    if (tally.shown == most_of_a_kind) {
      tally.left_out = {tally.left_out.count + 1, std::string(message), message.level()};
      return false;
    }
    ++tally.shown;
    return true;
  }

  /// Forgets the kinds whose period is over, and returns what was left out of them.
  [[nodiscard]] std::vector<LeftOut> expire(detail::SteadyTime now) {
    std::vector<LeftOut> all;
    for (; !ends_.empty() && ends_.front().first <= now; ends_.pop_front()) {
      const Tallies::iterator entry = ends_.front().second;
      if (entry->second.left_out.count > 0) all.push_back(std::move(entry->second.left_out));
      tallies_.erase(entry);
    }
    return all;
  }

 private:
  struct Tally {
    std::uint64_t shown = 0;
    LeftOut left_out;
  };
  using Tallies = std::map<std::string, Tally>;

  /// A message's kind is its text without the digits of the words that begin with one. Digits within a name,
  /// as in `app2.log`, tell it apart.
  static std::string kind_of(std::string_view message) {
    std::string kind;
    bool begins_word = true;
    bool in_number = false;
    for (const char letter : message) {
      const bool is_digit = letter >= '0' && letter <= '9';
      if (begins_word) in_number = is_digit;
      begins_word = letter == ' ' || letter == '(';
      if (!in_number || (!is_digit && letter != ',')) kind += letter;
    }
    return kind;
  }

  Tallies tallies_;
  /// When the periods end, the earliest first.
  std::deque<std::pair<detail::SteadyTime, Tallies::iterator>> ends_;
};

}  // namespace tidemark::driver
