#include "tidemark/io/time_reader.hpp"

#include <cctz/time_zone.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

#include "text/text.hpp"
#include "text/words.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/saved.hpp"
#include "tidemark/io/detail/zone.hpp"
#include "time/iso.hpp"
#include "time/time_pattern.hpp"

namespace tidemark {
namespace {

namespace chrono = std::chrono;
using namespace std::chrono_literals;

// Stands for any time that is out of range. An optional would slow every record.
constexpr Timestamp out_of_range = max_time;

template <class Unit>
Timestamp from_count(std::int64_t count) {
  if constexpr (std::ratio_greater_equal_v<typename Unit::period, std::milli>) {
    constexpr std::int64_t limit = chrono::floor<Unit>(end_of_global_window.time_since_epoch()).count();
    if (count > limit || count < -limit) return out_of_range;
  }
  return Timestamp{chrono::floor<Duration>(Unit{count})};
}

template <class Unit>
bool all_from_counts(std::span<const std::int64_t> counts, std::span<Timestamp> times, Timestamp first,
                     Timestamp last) {
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const Timestamp time = from_count<Unit>(counts[i]);
    if (time < first || time > last) return false;
    times[i] = time;
  }
  return true;
}

Timestamp from_milliseconds(double count) {
  return std::abs(count) < 1e18 ? from_count<Duration>(static_cast<std::int64_t>(std::floor(count)))
                                : out_of_range;
}

/// What a number since 1970 can count.
struct Unit {
  std::string_view name;
  std::string_view words;
  double milliseconds;
  Timestamp (*from_integer)(std::int64_t);
  bool (*from_integers)(std::span<const std::int64_t>, std::span<Timestamp>, Timestamp first, Timestamp last);

  [[nodiscard]] Timestamp time_of(const Value& number) const {
    if (number.kind() == Value::Kind::integer) return from_integer(number.as_integer());
    // Half a microsecond makes up for binary fractions: 1603112520.123 is stored a little short.
    return from_milliseconds(number.as_real() * milliseconds + 0.0005);
  }
};

constexpr std::array units{
    Unit{"s", "seconds", 1e3, from_count<chrono::seconds>, all_from_counts<chrono::seconds>},
    Unit{"ms", "milliseconds", 1, from_count<chrono::milliseconds>, all_from_counts<chrono::milliseconds>},
    Unit{"us", "microseconds", 1e-3, from_count<chrono::microseconds>, all_from_counts<chrono::microseconds>},
    Unit{"ns", "nanoseconds", 1e-6, from_count<chrono::nanoseconds>, all_from_counts<chrono::nanoseconds>}};

constexpr Timestamp first_plausible = chrono::sys_days{1990y / 1 / 1};
constexpr Timestamp last_plausible = chrono::sys_days{2101y / 1 / 1} - tick;

bool is_plausible(Timestamp time) { return time >= first_plausible && time <= last_plausible; }

/// Whether some unit puts a number in the years from 1971 to 1989.
bool is_early_in_some_unit(const Value& number) {
  return std::ranges::any_of(units, [&](const Unit& unit) {
    const Timestamp time = unit.time_of(number);
    return time >= chrono::sys_days{1971y / 1 / 1} && time < first_plausible;
  });
}

/// The units are a thousand times apart, so at most one fits.
const Unit* plausible_unit(const Value& number) {
  const auto* unit =
      std::ranges::find_if(units, [&](const Unit& u) { return is_plausible(u.time_of(number)); });
  return unit == units.end() ? nullptr : unit;
}

/// Such as `2024050110`, which as seconds is in 2034. Other dates in digits fit no unit.
bool spells_an_hour(const Value& number) {
  if (number.kind() != Value::Kind::integer || number.as_integer() / 1'000'000'000 > 2) return false;
  const std::int64_t digits = number.as_integer();
  const chrono::year_month_day day{chrono::year{static_cast<int>(digits / 1'000'000)},
                                   chrono::month{static_cast<unsigned>(digits / 10'000 % 100)},
                                   chrono::day{static_cast<unsigned>(digits / 100 % 100)}};
  return day.ok() && digits % 100 < 24 && day.year() >= 1970y && day.year() <= 2100y;
}

/// Whether a text is plainly no number.
bool is_dated(std::string_view text) { return text.size() > 4 && text[4] == '-'; }

/// Returns false unless all of the text is a whole number.
bool read_count(std::string_view text, std::int64_t& count) {
  using io::detail::are_digits;
  using io::detail::load_word;
  const char* const begin = text.data();
  const char* const end = begin + text.size();
  if (text.size() > 8 && text.size() <= 16 && are_digits(load_word(begin)) &&
      are_digits(load_word(end - 8))) {
    count = io::detail::value_of_digits(begin, text.size());
    return true;
  }
  const auto [stop, error] = std::from_chars(begin, end, count);
  return stop == end && error == std::errc{};
}

/// For a date that ends with its year, the advice on how to say which of day and month is first.
std::optional<std::string> day_or_month_first(const std::string& text) {
  static const RE2 date(
      R"(\d\d?([-/.])\d\d?[-/.](\d{4}|\d\d)(?:(,? |T)\d\d?:\d\d(:\d\d)?(\.\d+)?( ?[AaPp][Mm])?( ?(?:Z|[+-][\d:]+))?)?)");
  std::array<std::string, 7> parts;
  auto& [mark, year, gap, seconds, fraction, half, offset] = parts;
  if (!RE2::FullMatch(text, date, &mark, &year, &gap, &seconds, &fraction, &half, &offset))
    return std::nullopt;

  std::string rest = mark + (year.size() == 4 ? "%Y" : "%y");
  if (!gap.empty()) rest += gap + (half.empty() ? "%H:%M" : "%I:%M");
  if (!seconds.empty()) rest += fraction.empty() ? ":%S" : ":%S.%f";
  if (!half.empty()) rest += half.starts_with(' ') ? " %p" : "%p";
  if (!offset.empty()) rest += offset.starts_with(' ') ? " %z" : "%z";
  return io::detail::advice(
      "give --time-format '%d{0}%m{1}' if the day is first, or '%m{0}%d{1}' if the month is", mark, rest);
}

}  // namespace

class TimeReader::State {
 public:
  [[nodiscard]] const cctz::time_zone& zone() const { return zone_; }

  State(std::string field, const TimeOptions& options, Notify notify)
      : field_(std::move(field)),
        format_(options.format),
        zone_(io::detail::Zone(options.zone).rules()),
        utc_(zone_ == cctz::utc_time_zone()),
        notify_(std::move(notify)) {
    if (const auto* unit = std::ranges::find(units, format_, &Unit::name); unit != units.end()) {
      unit_ = unit;
    } else if (!format_.empty() && format_ != "iso") {
      pattern_.emplace(field_, format_, zone_, notify_);
    }
  }

  Timestamp read(const Value& value) {
    const Unit* unit = unit_.load(std::memory_order_relaxed);
    if (unit && value.kind() == Value::Kind::integer) return read_number(value, *unit);
    return read_any(value, unit);
  }

  [[nodiscard]] bool read_all(std::span<const std::int64_t> numbers, std::span<Timestamp> times) const {
    const Unit* unit = unit_.load(std::memory_order_relaxed);
    if (unit == nullptr) return false;
    return format_.empty() ? unit->from_integers(numbers, times, first_plausible, last_plausible)
                           : unit->from_integers(numbers, times, min_time, end_of_global_window);
  }

  [[nodiscard]] bool read_all(const io::detail::Vector& values, std::span<Timestamp> times) {
    if (values.holds_only(Value::Kind::integer)) return read_all(values.words(), times);
    if (times.empty() || !(values.holds_only(Value::Kind::text) || values.holds_only(Value::Kind::cell)))
      return false;
    return is_dated(values.text(0)) ? read_all_iso(values, times) : read_all_counts(values, times);
  }

  [[nodiscard]] std::string save() const {
    if (pattern_) return pattern_->save();
    const Unit* unit = unit_;
    return io::detail::to_saved(tag, Inferred{field_, unit ? unit->name : "", began_with_text_.load()});
  }

  void restore(std::string_view saved) {
    if (pattern_) pattern_->restore(saved);
    const auto inferred = io::detail::from_saved<Inferred>(tag, saved);
    if (!inferred || !format_.empty()) return;
    const auto& [field, unit_name, began_with_text] = *inferred;
    if (field != field_) return;
    if (const auto* unit = std::ranges::find(units, unit_name, &Unit::name); unit != units.end())
      unit_ = unit;
    began_with_text_ = began_with_text;
  }

 private:
  static constexpr io::detail::Tag tag{"time reader"};
  using Inferred = std::tuple<std::string, std::string, bool>;

  [[nodiscard]] bool read_all_counts(const io::detail::Vector& texts, std::span<Timestamp> times) const {
    std::array<std::int64_t, 256> counts{};
    for (std::size_t first = 0; first < times.size(); first += counts.size()) {
      const std::size_t size = std::min(counts.size(), times.size() - first);
      for (std::size_t i = 0; i < size; ++i) {
        if (!read_count(texts.text(first + i), counts[i])) return false;
      }
      if (!read_all(std::span(counts).first(size), times.subspan(first, size))) return false;
    }
    return true;
  }

  [[nodiscard]] bool read_all_iso(const io::detail::Vector& texts, std::span<Timestamp> times) {
    if (!format_.empty() && format_ != "iso") return false;
    for (std::size_t row = 0; row < times.size(); ++row) {
      const std::string_view text = texts.text(row);
      const auto time = is_dated(text) ? io::detail::parse_iso(text) : std::nullopt;
      if (!time) return false;
      times[row] = instant_of(*time);
    }
    if (!began_with_text_.load(std::memory_order_relaxed)) began_with_text_ = true;
    return true;
  }

  [[gnu::noinline]] Timestamp read_any(const Value& value, const Unit* unit) {
    if (value.kind() == Value::Kind::time) return value.as_time();
    if (is_missing(value)) refuse(value, "a time", "every record needs one");
    if (pattern_) return pattern_->read(value);
    if (format_ == "iso") return read_iso(value);

    const bool dated = value.is_text() && is_dated(value.as_text());
    if (!dated && value.kind() != Value::Kind::boolean) {
      const Value number = to_number_or_null(value);
      if (!number.is_null()) return unit ? read_number(number, *unit) : read_without_unit(number);
    }
    if (unit && !format_.empty()) {
      refuse(value, fmt::format("a number of {}", unit->words), "correct the record or change --time-format");
    }
    return read_iso(value);
  }

  Timestamp read_number(const Value& number, const Unit& unit) {
    const Timestamp time = unit.time_of(number);
    return is_plausible(time) ? time : read_unlikely(number, unit, time);
  }

  /// A number's own size outweighs what the first record suggested, so no record decides for the others.
  [[gnu::noinline]] Timestamp read_unlikely(const Value& number, const Unit& unit, Timestamp time) {
    if (const Unit* own = format_.empty() ? plausible_unit(number) : nullptr)
      return read_in_other(number, *own);
    if (time == out_of_range) {
      refuse(number, fmt::format("within 292,000 years of 1970 in {}", unit.words),
             "correct the record or change --time-format");
    }
    if (format_.empty() && time > last_plausible && is_early_in_some_unit(number)) refuse_unitless(number);
    return time;
  }

  Timestamp read_in_other(const Value& number, const Unit& unit) {
    const Timestamp time = unit.time_of(number);
    std::atomic<bool>& reported = reported_.at(static_cast<std::size_t>(&unit - units.data()));
    if (notify_ && !reported.load(std::memory_order_relaxed) && !reported.exchange(true)) {
      notify_(io::detail::advice(
          "{} is not in one form throughout: reading numbers such as {} as {} since 1970, which "
          "gives {}; --time-format changes that",
          io::detail::in_quotes(field_), excerpt(number), unit.words, to_string(time)));
    }
    return time;
  }

  Timestamp read_without_unit(const Value& number) {
    const Unit* unit = plausible_unit(number);
    if (!unit) refuse_unitless(number);
    // Records now decode in parallel, so which number is the first would be a matter of chance.
    if (began_with_text_) return read_in_other(number, *unit);
    if (spells_an_hour(number)) {
      throw InvalidPipeline(io::detail::advice(
          "field {} has {}, which can be read in two ways; give --time-format %Y%m%d%H if it is "
          "a date and an hour, or s if it counts seconds",
          io::detail::in_quotes(field_), excerpt(number)));
    }
    if (const Unit* earlier = nullptr; !unit_.compare_exchange_strong(earlier, unit))
      return read_number(number, *earlier);
    if (notify_) {
      notify_(Notice::info(
          io::detail::advice("reading {} as {} since 1970, so the first is {}; --time-format changes that",
                             io::detail::in_quotes(field_), unit->words, to_string(unit->time_of(number)))));
    }
    return unit->time_of(number);
  }

  Timestamp read_iso(const Value& value) {
    const auto time =
        value.is_text() ? io::detail::parse_iso(io::detail::trim(value.as_text())) : std::nullopt;
    if (!time) refuse_text(value);
    if (!began_with_text_.load(std::memory_order_relaxed)) began_with_text_ = true;
    return instant_of(*time);
  }

  [[nodiscard]] Timestamp instant_of(const io::detail::WrittenTime& time) const {
    if (time.offset || utc_) return Timestamp{time.local - time.offset.value_or(0min)};
    const auto seconds = chrono::floor<chrono::seconds>(time.local);
    return zone_.lookup(cctz::civil_second{} + seconds.count()).pre + (time.local - seconds);
  }

  [[noreturn]] void refuse_unitless(const Value& number) const {
    refuse(number, "a time from 1990 to 2100 in any unit", "give --time-format s, ms, us, ns or a pattern");
  }

  [[noreturn]] void refuse_text(const Value& value) const {
    const auto advice = day_or_month_first(std::string(io::detail::trim(to_string(value))));
    if (advice && format_.empty() && !began_with_text_ && unit_ == nullptr) {
      throw InvalidPipeline(fmt::format("field {} has dates like {}, which can be read in two ways; {}",
                                        io::detail::in_quotes(field_), excerpt(value), *advice));
    }
    refuse(value, "an ISO 8601 time such as 2020-10-19T13:02:00Z",
           advice.value_or("correct the record or give --time-format"));
  }

  [[noreturn]] void refuse(const Value& value, std::string_view expected, std::string_view remedy) const {
    io::detail::refuse_value(value, field_, expected, remedy);
  }

  std::string field_;
  std::string format_;
  std::optional<io::detail::TimePattern> pattern_;
  cctz::time_zone zone_;
  bool utc_;
  Notify notify_;
  std::atomic<const Unit*> unit_ = nullptr;  // Given, or that of the first record.
  std::array<std::atomic<bool>, units.size()> reported_{};
  std::atomic<bool> began_with_text_ = false;
};

TimeReader::TimeReader(std::string field, const TimeOptions& options, Notify notify)
    : state_(std::make_shared<State>(std::move(field), options, std::move(notify))) {}

[[gnu::flatten]] Timestamp TimeReader::operator()(const Value& value) const { return state_->read(value); }

bool TimeReader::read_all(std::span<const std::int64_t> numbers, std::span<Timestamp> times) const {
  TIDEMARK_ASSERT(numbers.size() == times.size());
  return state_->read_all(numbers, times);
}

bool TimeReader::read_all(const io::detail::Vector& values, std::span<Timestamp> times) const {
  TIDEMARK_ASSERT(values.size() == times.size());
  return state_->read_all(values, times);
}

std::string TimeReader::save() const { return state_->save(); }
void TimeReader::restore(std::string_view saved) { state_->restore(saved); }

Duration TimeReader::offset_at(Timestamp time) const {
  return chrono::seconds{state_->zone().lookup(chrono::floor<cctz::seconds>(time)).offset};
}

}  // namespace tidemark
