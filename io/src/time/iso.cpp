#include "time/iso.hpp"

#include "text/text.hpp"
#include "text/words.hpp"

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
  if (!in.accept('.') && !in.accept(',')) return 0ms;
  in.require(in.at_digit());
  int milliseconds = 0;
#pragma GCC unroll 3
  for (int place = 0; place < 3; ++place) milliseconds = 10 * milliseconds + (in.at_digit() ? in.digit() : 0);
  while (in.at_digit()) in.digit();
  return Duration{milliseconds};
}

Duration read_time_of_day(Cursor& in) {
  const chrono::hours hour{in.number<1, 2>()};
  const bool colons = in.accept(':');
  const chrono::minutes minute{in.number<2>()};
  Duration second{};
  if (colons ? in.accept(':') : in.at_digit()) {
    second = chrono::seconds{in.number<2>()};
    second += read_fraction(in);
  }
  // Second 60 is a leap second, and 24:00 is the end of the day.
  in.require(minute < 60min && second < 61s && (hour < 24h || hour + minute + second == 24h));
  return hour + minute + second;
}

/// The two digits from a byte of a word on.
constexpr int pair_at(Word word, unsigned byte) {
  return static_cast<int>((word >> 8 * byte & 0xFU) * 10 + (word >> (8 * byte + 8) & 0xFU));
}

/// Whether eight bytes are spelled as a model is, in which `0` stands for any digit.
[[gnu::always_inline]] inline bool is_like(Word word, const char* model) {
  // A byte that differs from a digit by ten or more, or from anything else at all, overflows into its top
  // bit.
  Word margins = 0;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < sizeof word; ++i)
    margins |= Word{model[i] == '0' ? 0x80U - 10 : 0x7FU} << 8 * i;
  const Word difference = word ^ load_word(model);
  return ((difference | (difference + margins)) & all_marks) == 0;
}

/// `2020-10-19T13:02:00`, or with a space, which is how nearly all times begin. Its numbers are at fixed
/// places.
std::optional<Duration> read_usual_start(const char* text) {
  const Word month = load_word(text);
  const Word day = load_word(text + 8);
  const Word time = load_word(text + 11);
  if (!is_like(month, "0000-00-") || !is_like(time, "00:00:00") || !is_digit(text[8]) || !is_digit(text[9]) ||
      (text[10] != 'T' && text[10] != ' '))
    return std::nullopt;
  const auto date =
      chrono::year{100 * pair_at(month, 0) + pair_at(month, 2)} / pair_at(month, 5) / pair_at(day, 0);
  const chrono::hours hour{pair_at(time, 0)};
  const chrono::minutes minute{pair_at(time, 3)};
  const chrono::seconds second{pair_at(time, 6)};
  if (!date.ok() || hour >= 24h || minute >= 60min || second >= 60s) return std::nullopt;
  return chrono::sys_days{date}.time_since_epoch() + hour + minute + second;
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

[[gnu::flatten]] std::optional<WrittenTime> parse_iso(std::string_view text) {
  constexpr std::size_t usual_size = 19;
  const auto start = text.size() >= usual_size ? read_usual_start(&text.front()) : std::nullopt;
  Cursor in(text.substr(start ? usual_size : 0));
  WrittenTime time{.local = start ? *start + read_fraction(in) : read_date(in)};
  if (!start && (in.accept('T') || in.accept(' ') || in.accept('t'))) {
    time.local += read_time_of_day(in);
  } else if (!start) {
    in.require(in.rest().empty());
  }
  if (!in.rest().empty()) {
    in.accept(' ');
    time.offset = parse_offset(in.rest());
    in.require(time.offset.has_value());
  }
  return in.failed() ? std::nullopt : std::optional{time};
}

}  // namespace tidemark::io::detail
