#include "clicks/click_model.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace tidemark::clicks {
namespace {

constexpr double mean_further_clicks = 9;
constexpr double seconds_between_clicks = 15;

// Enough that each pauses `seconds_between_clicks`, unless that would keep most users busy all the time.
std::size_t concurrent_bursts(const Options& options) {
  const double wanted =
      std::min(options.rate * seconds_between_clicks, static_cast<double>(options.users) / 20);
  return static_cast<std::size_t>(std::clamp(wanted, 1.0, 100'000.0));
}

std::string_view country_of(std::uint32_t user) {
  constexpr std::array<std::string_view, 20> twentieths{"US", "US", "US", "US", "US", "US", "IN",
                                                        "IN", "IN", "DE", "DE", "GB", "GB", "BR",
                                                        "BR", "JP", "FR", "CA", "NG", "AU"};
  return twentieths[(user * 0x9E37'79B1U >> 16U) % twentieths.size()];
}

std::string product_page(std::uint32_t bits) {
  const std::uint32_t even = bits % 10'000;
  return "/products/" + std::to_string(1 + even * even / 10'000);
}

}  // namespace

// Von Neumann's method, which only compares: a draw that starts a falling run of odd length is the fraction,
// and the draws refused before it are the whole part.
std::int64_t Dice::around(double mean) {
  for (double whole = 0;; ++whole) {
    const double first = uniform();
    bool odd = true;
    for (double last = first, next = uniform(); next < last; last = next, next = uniform()) odd = !odd;
    if (odd) return static_cast<std::int64_t>((whole + first) * mean);
  }
}

Click spell_out(const Event& event) {
  Click click{.userId = "u" + std::to_string(std::uint64_t{1'000'000} + event.user),
              .timestamp = event.time.time_since_epoch().count(),
              .country = std::string(country_of(event.user)),
              .arrival = event.arrival.time_since_epoch().count()};
  const std::uint32_t percentile = event.action % 100;
  const auto act = [&](std::string_view type, std::string page) {
    click.type = type;
    click.page = std::move(page);
    return std::move(click);
  };
  if (percentile < 10) return act("view", "/");
  if (percentile < 20) return act("search", "/search");
  if (percentile < 22) return act("purchase", "/checkout");
  if (percentile < 28) return act("cart", product_page(event.action / 100));
  return act(percentile < 50 ? "click" : "view", product_page(event.action / 100));
}

ClickModel::ClickModel(const Options& options)
    : options_(options),
      visitors_(options.seed),
      network_(~options.seed),
      bursts_(concurrent_bursts(options)),
      now_(options.start) {}

Event ClickModel::next() {
  while (happened_ < options_.count && (delayed_.empty() || delayed_.top().arrival > now_)) {
    const Event event = happen();
    if (event.arrival == event.time) return event;
    delayed_.push(event);
  }
  const Event event = delayed_.top();
  delayed_.pop();
  return event;
}

Event ClickModel::happen() {
  Burst& burst = bursts_[visitors_.below(std::ssize(bursts_))];
  if (burst.clicks_left == 0) burst = {choose_user(), 1 + visitors_.around(mean_further_clicks)};
  --burst.clicks_left;
  const Event event{now_, now_ + choose_delay(), happened_++, burst.user, visitors_.bits()};
  advance_clock();
  return event;
}

void ClickModel::advance_clock() {
  fraction_ += std::chrono::nanoseconds{visitors_.around(1e9 / options_.rate)};
  now_ += std::chrono::floor<Duration>(fraction_);
  fraction_ %= tick;
}

// Half of the bursts go to all users in turn, and half follow a power law.
std::uint32_t ClickModel::choose_user() {
  const double draw = visitors_.uniform();
  const std::int64_t rank =
      visitors_.bits() % 2 == 0
          ? turns_++ % options_.users
          : static_cast<std::int64_t>(draw * draw * draw * static_cast<double>(options_.users));
  // A prime above `max_users` shuffles the ranks, so that a name says nothing of its user.
  return static_cast<std::uint32_t>((rank + 1) * 2'654'435'761 % options_.users);
}

Duration ClickModel::choose_delay() {
  if (options_.late_share == 0 || network_.uniform() >= options_.late_share) return {};
  if (const auto* range = std::get_if<UniformDelay>(&options_.late_by)) {
    return range->least + Duration{network_.below((range->most - range->least).count() + 1)};
  }
  return tick + Duration{network_.around(
                    static_cast<double>(std::get<ExponentialDelay>(options_.late_by).mean.count()))};
}

}  // namespace tidemark::clicks
