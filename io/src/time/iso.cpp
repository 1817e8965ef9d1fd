#include "time/iso.hpp"

#include "text.hpp"

namespace tidemark::io::detail {
namespace {

namespace chrono = std::chrono;
using namespace std::chrono_literals;

/// Reads left to right. A mismatch is remembered, so that callers check once.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool failed() const { return failed_; }
  [[nodiscard]] bool at_digit() const { return !rest_.empty() && is_digit(rest_.front()); }
  void require(bool condition) { failed_ = failed_ || !condition; }

  bool accept(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  int digit() {
    const int value = rest_.front() - '0';
    rest_.remove_prefix(1);
    return value;
  }

  template <int Least, int Most = Least>
  int number() {
    int value = 0;
    int count = 0;
#pragma GCC unroll 4
    for (; count < Most; ++count) {
      if (!at_digit()) break;
      value = 10 * value + digit();
    }
    require(count >= Least);
    return value;
  }

 private:
  std::string_view rest_;
  bool failed_ = false;
};

Duration read_date(Cursor& in) {
  const chrono::year year{in.number<4>()};
  unsigned month = 0;
  unsigned day = 0;
  if (const char mark = in.rest().starts_with('/') ? '/' : '-'; in.accept(mark)) {
    month = in.number<1, 2>();
    in.require(in.accept(mark));
    day = in.number<1, 2>();
  } else {
    month = in.number<2>();
    day = in.number<2>();
  }
  const chrono::year_month_day date{year, chrono::month{month}, chrono::day{day}};
  in.require(date.ok());
  return in.failed() ? 0ms : chrono::sys_days{date}.time_since_epoch();
}

Duration read_fraction(Cursor& in) {
  in.require(in.at_digit());
  int milliseconds = 0;
  for (int weight = 100; in.at_digit(); weight /= 10) milliseconds += weight * in.digit();
  return Duration{milliseconds};
}

Duration read_time_of_day(Cursor& in) {
  const chrono::hours hour{in.number<1, 2>()};
  const bool colons = in.accept(':');
  const chrono::minutes minute{in.number<2>()};
  Duration second{};
  if (colons ? in.accept(':') : in.at_digit()) {
    second = chrono::seconds{in.number<2>()};
    if (in.accept('.') || in.accept(',')) second += read_fraction(in);
  }
  // Second 60 is a leap second, and 24:00 is the end of the day.
  in.require(minute < 60min && second < 61s && (hour < 24h || hour + minute + second == 24h));
  return hour + minute + second;
}

}  // namespace

std::optional<chrono::minutes> parse_offset(std::string_view text) {
  if (text == "Z" || text == "z" || text == "UTC" || text == "GMT") return 0min;
  Cursor in(text);
  const bool west = in.accept('-');
  in.require(west || in.accept('+'));
  const chrono::hours hour{in.number<2>()};
  const chrono::minutes minute{in.accept(':') || in.at_digit() ? in.number<2>() : 0};
  if (in.failed() || !in.rest().empty() || hour >= 24h || minute >= 60min) return std::nullopt;
  return west ? -(hour + minute) : hour + minute;
}

std::optional<WrittenTime> parse_iso(std::string_view text) {
  Cursor in(text);
  WrittenTime time{.local = read_date(in)};
  if (in.accept('T') || in.accept(' ') || in.accept('t')) {
    time.local += read_time_of_day(in);
    if (!in.rest().empty()) {
      in.accept(' ');
      time.offset = parse_offset(in.rest());
      in.require(time.offset.has_value());
    }
  } else {
    in.require(in.rest().empty());
  }
  return in.failed() ? std::nullopt : std::optional{time};
}

}  // namespace tidemark::io::detail
