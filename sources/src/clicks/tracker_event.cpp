#include "clicks/tracker_event.hpp"

#include <fmt/core.h>

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Compilers evaluate arguments and operands in different orders, so no expression here draws twice.

namespace tidemark::clicks {
namespace {

using namespace std::chrono_literals;
using Choices = std::span<const std::string_view>;

constexpr auto browsers = std::to_array<std::string_view>({
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{}.0.0.0 "
    "Safari/537.36",
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{}.0.0.0 Mobile "
    "Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_6 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) "
    "CriOS/{}.0 Mobile/15E148 Safari/604.1",
    "Mozilla/5.0 (X11; Linux x86_64; rv:{0}.0) Gecko/20100101 Firefox/{0}.0",
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/{0}.0.0.0 Safari/537.36 Edg/{0}.0.0.0",
});

constexpr auto bots = std::to_array<std::string_view>({
    "Mozilla/5.0 (compatible; Findbot/2.1; +https://find.example/bot.html)",
    "Mozilla/5.0 (Linux; Android 7.0) AppleWebKit/537.36 (KHTML, like Gecko) Mobile Safari/537.36 "
    "(compatible; PriceBot; +https://prices.example/about)",
    "UptimeROBOT/2.0",
});

constexpr auto words = std::to_array<std::string_view>({
    "red",    "wool",  "kettle", "lamp",       "for",     "and",   "walking", "boots", "oak",   "desk",
    "steel",  "small", "with",   "waterproof", "gift",    "set",   "blue",    "tent",  "linen", "shirt",
    "travel", "mug",   "kids",   "wireless",   "charger", "large", "garden",  "chair", "soft",  "blanket",
    "café",   "größe", "27\"",   "S/M",        "men's",   "抹茶",  "🎁",      "a\\b",  "50%",   "R&D",
});

constexpr auto locales = std::to_array<std::string_view>({"en-US", "en-US", "en", "de-DE", "pt-BR", "ja"});
constexpr auto campaigns = std::to_array<std::string_view>({"winter sale", "brand", "new_in", "basket-2"});
constexpr auto channels = std::to_array<std::string_view>({"newsletter", "search", "social", "partner"});
constexpr auto referrers = std::to_array<std::string_view>(
    {"", "https://find.example/", "https://shop.example/", "https://news.example/2025/01/best-gifts?ref=rss",
     "android-app://example.mail/"});

/// Random numbers that cost nothing to seed, by SplitMix64.
class Draws {
 public:
  explicit Draws(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9E37'79B9'7F4A'7C15;
    mixed = (mixed ^ mixed >> 30U) * 0xBF58'476D'1CE4'E5B9;
    mixed = (mixed ^ mixed >> 27U) * 0x94D0'49BB'1331'11EB;
    return mixed ^ mixed >> 31U;
  }

  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(bits() >> 1U) % limit; }
  bool percent(std::int64_t share) { return below(100) < share; }
  std::string_view one_of(Choices choices) { return choices[below(std::ssize(choices))]; }

  std::string uuid() {
    const std::uint64_t high = bits();
    const std::uint64_t low = bits();
    return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32U, high >> 16U & 0xFFFFU,
                       high & 0xFFFU, low >> 50U | 0x8000U, low & 0xFFFF'FFFF'FFFFU);
  }

  std::string phrase(std::int64_t most_words) {
    std::string text(one_of(words));
    for (std::int64_t left = below(most_words); left > 0; --left) text.append(" ").append(one_of(words));
    return text;
  }

 private:
  std::uint64_t state_;
};

class ObjectBuilder {
 public:
  ObjectBuilder& add(std::string_view name, Value value) {
    members_.push_back({std::string(name), std::move(value)});
    return *this;
  }
  ObjectBuilder& add(std::string_view name, std::string_view text) { return add(name, Value::text(text)); }
  ObjectBuilder& add(std::string_view name, std::int64_t number) { return add(name, Value::integer(number)); }

  Value done() { return Value::object(std::move(members_)); }

 private:
  std::vector<Member> members_;
};

/// What stays the same in all of a user's events.
struct Visitor {
  explicit Visitor(std::uint32_t user) {
    Draws draws(user);
    anonymous_id = draws.uuid();
    const std::uint64_t address = draws.bits();
    ip = draws.percent(25)
             ? fmt::format("2001:db8:{:x}::{:x}", address >> 48U, address & 0xFFFU)
             : fmt::format("10.{}.{}.{}", address >> 56U, address >> 8U & 0xFFU, address & 0xFFU);
    const bool is_bot = draws.percent(6);
    const std::int64_t version = 96 + draws.below(36);
    agent = fmt::format(fmt::runtime(draws.one_of(is_bot ? Choices{bots} : Choices{browsers})), version);
    locale = is_bot ? "" : draws.one_of(locales);
    has_account = !is_bot && draws.percent(45);
    has_old_script = draws.percent(15);
  }

  std::string anonymous_id;
  std::string ip;
  std::string agent;
  std::string_view locale;
  bool has_account;
  bool has_old_script;  ///< It orders members in another way, writes nulls, and gives local times.
};

std::string url_encoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' || c == '_') {
      encoded += c;
    } else {
      encoded += c == ' ' ? "+" : fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

/// As JavaScript writes it: 20, 19.9 or 19.99.
Value money(std::int64_t cents) {
  return cents % 100 == 0 ? Value::integer(cents / 100) : Value::real(static_cast<double>(cents) / 100);
}

struct Product {
  explicit Product(std::int64_t number) : sku(fmt::format("P-{}", number)) {
    Draws draws(~static_cast<std::uint64_t>(number));
    name = draws.phrase(5);
    cents = 100 * (1 + draws.below(draws.percent(20) ? 900 : 60));
    cents += std::array{99, 99, 95, 50, 0}.at(draws.below(5));
  }

  std::string sku;
  std::string name;
  std::int64_t cents;
};

class EventWriter {
 public:
  explicit EventWriter(const Event& event)
      : event_(event),
        click_(spell_out(event)),
        visitor_(event.user),
        draws_(static_cast<std::uint64_t>(event.serial) << 32U ^ event.action),
        product_(number_in(click_.page)),
        query_(click_.type == "search" ? draws_.phrase(4) : "") {}

  Value write(bool with_arrival) {
    const bool is_signed_in = visitor_.has_account && draws_.percent(90);
    const Value user = is_signed_in ? Value::text(click_.userId) : Value{};
    const std::string id = draws_.uuid();
    ObjectBuilder all;
    if (visitor_.has_old_script) {
      all.add("anonymousId", visitor_.anonymous_id).add("context", context()).add("event", click_.type);
      all.add("messageId", id).add("properties", properties()).add("timestamp", local_time());
      all.add("userId", user);
    } else {
      all.add("event", click_.type).add("messageId", id).add("timestamp", Value::time(event_.time));
      if (is_signed_in) all.add("userId", user);
      all.add("anonymousId", visitor_.anonymous_id).add("properties", properties());
      all.add("context", context());
    }
    if (with_arrival) all.add("receivedAt", Value::time(event_.arrival));
    return all.done();
  }

 private:
  static std::int64_t number_in(const std::string& page) {
    return page.starts_with("/products/") ? std::stoll(page.substr(page.rfind('/') + 1)) : 0;
  }

  [[nodiscard]] std::string local_time() const {
    std::pair zone{60min, "+01:00"};
    if (click_.country == "IN") zone = {330min, "+05:30"};
    if (click_.country == "US") zone = {-300min, "-05:00"};
    const auto [offset, spelling] = zone;
    std::string text = to_string(event_.time + offset);
    text.pop_back();
    return text + spelling;
  }

  Value context() {
    const std::string_view campaign = draws_.percent(15) ? draws_.one_of(campaigns) : "";
    const std::string_view channel = draws_.one_of(channels);
    std::string url = "https://shop.example" + click_.page;
    const auto add_parameter = [&url](std::string_view name, std::string_view value) {
      url += fmt::format("{}{}={}", url.find('?') == std::string::npos ? '?' : '&', name, url_encoded(value));
    };
    if (!query_.empty()) add_parameter("q", query_);
    if (!campaign.empty()) {
      add_parameter("utm_source", channel);
      add_parameter("utm_campaign", campaign);
      if (channel == "search") add_parameter("click_id", draws_.uuid());
    }

    ObjectBuilder page;
    page.add("path", click_.page).add("url", url);
    page.add("title", (click_.page.starts_with("/products/") ? product_.name : "Welcome") + " | The Shop");
    if (draws_.percent(60)) page.add("referrer", draws_.one_of(referrers));

    ObjectBuilder context;
    context.add("ip", visitor_.ip).add("country", click_.country);
    if (!visitor_.locale.empty()) context.add("locale", visitor_.locale);
    context.add("page", page.done()).add("userAgent", visitor_.agent);
    if (!campaign.empty())
      context.add("campaign", ObjectBuilder{}.add("name", campaign).add("source", channel).done());
    if (draws_.percent(30)) context.add("screen", screen());
    return context.done();
  }

  Value screen() {
    const std::int64_t width = 320 + draws_.below(2200);
    const Value density = money(100 + 25 * draws_.below(9));
    return ObjectBuilder{}.add("width", width).add("height", width * 5 / 8).add("density", density).done();
  }

  Value properties() {
    ObjectBuilder all;
    if (click_.type == "purchase") {
      add_order(all);
    } else if (click_.type == "search") {
      all.add("query", query_).add("results", draws_.below(400));
    } else if (click_.page != "/") {
      all.add("sku", product_.sku).add("price", money(product_.cents));
      if (click_.type == "cart") all.add("quantity", 1 + draws_.below(3));
      if (click_.type == "click") all.add("target", fmt::format(R"(a[data-tab="{}"])", draws_.below(12)));
    }
    if (click_.type == "view") all.add("loadMs", 40 + draws_.below(draws_.percent(10) ? 9000 : 900));
    if (draws_.percent(10)) all.add("experiments", experiments());
    if (draws_.percent(2)) all.add("feedback", feedback());
    return all.done();
  }

  void add_order(ObjectBuilder& all) {
    std::vector<Value> items;
    std::int64_t total = 0;
    for (std::int64_t left = 1 + draws_.below(4); left > 0; --left) {
      const Product product(1 + draws_.below(10'000));
      const std::int64_t quantity = 1 + draws_.below(3);
      total += quantity * product.cents;
      ObjectBuilder item;
      item.add("sku", product.sku).add("name", product.name).add("price", money(product.cents));
      items.push_back(item.add("quantity", quantity).done());
    }
    all.add("total", money(total)).add("gift", Value::boolean(draws_.percent(10)));
    all.add("coupon", draws_.percent(20) ? Value::text("WINTER10") : Value{});
    all.add("products", Value::list(std::move(items)));
  }

  Value experiments() {
    std::vector<Value> arms(draws_.below(4));
    for (Value& arm : arms) arm = Value::text(fmt::format("exp-{}", draws_.below(200)));
    return Value::list(std::move(arms));
  }

  /// Each line is as likely to be the last, so a few run to kilobytes.
  std::string feedback() {
    std::string text = draws_.phrase(30);
    while (draws_.percent(75)) text.append(draws_.percent(5) ? "\v" : "\n").append(draws_.phrase(30));
    return text;
  }

  const Event& event_;
  Click click_;
  Visitor visitor_;
  Draws draws_;
  Product product_;
  std::string query_;
};

}  // namespace

Value tracker_event(const Event& event, bool with_arrival) { return EventWriter(event).write(with_arrival); }

}  // namespace tidemark::clicks
