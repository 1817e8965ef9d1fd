#include "tidemark/io/detail/arrow/batch_decoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "text/text.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/arrow/column_view.hpp"
#include "tidemark/io/detail/seen_fields.hpp"
#include "tidemark/io/detail/value_path.hpp"

namespace tidemark::io::detail::arrow {
namespace {

/// Some rows of the column that a route leads to. Each `push` returns false, having done nothing, unless it
/// suits.
class ColumnSlice {
 public:
  ColumnSlice(ColumnView batch, const ColumnRoute& route, std::int64_t first, std::size_t count)
      : column_(batch), first_(first), end_(first + static_cast<std::int64_t>(count)) {
    for (const std::size_t step : route.steps) {
      column_ = column_.child(step);
      if (column_.has_validity()) nullable_.push_back(column_);
    }
  }

  bool push_integers(Vector& out) const {
    if (!is(DataType::Storage::integer) || column_.type().logical) return false;
    if (nullable_.empty() && column_.type().width == sizeof(std::int64_t)) {
      out.push_integers({column_.numbers<std::int64_t>() + first_, size()});
      return true;
    }
    for (std::int64_t row = first_; row < end_; ++row)
      is_null(row) ? out.push_null() : out.push_integer(column_.integer(row));
    return true;
  }

  bool push_times(Vector& out) const {
    if (!column_.is_instant()) return false;
    switch (column_.type().logical.scale) {
      case 3: return push_times<1>(out);
      case 6: return push_times<1'000>(out);
      case 9: return push_times<1'000'000>(out);
      default: return false;
    }
  }

  bool push_texts(Vector& out) const {
    if (is(DataType::Storage::viewed_bytes)) return push_views(out);
    if (!is(DataType::Storage::bytes)) return false;
    return column_.type().width == sizeof(std::int32_t) ? push_texts<std::int32_t>(out)
                                                        : push_texts<std::int64_t>(out);
  }

  void push_envelopes(Vector& out) const {
    for (std::int64_t row = first_; row < end_; ++row) out.push_back(column_.value_in_envelope(row));
  }

  /// Suits every type. Calls `reject(index, reason)` for a value that cannot be read, which becomes null.
  template <class Reject>
  void push_values(std::string_view path, Vector& out, const Reject& reject) const {
    for (std::int64_t row = first_; row < end_; ++row) {
      try {
        Value value = is_null(row) ? Value{} : column_.value(row);
        out.push_back(path.empty() ? std::move(value) : value_at(value, path));
      } catch (const BadInput& error) {
        out.push_null();
        reject(row - first_, error.what());
      }
    }
  }

 private:
  static constexpr std::int64_t padding = 64;  // What `push_padded_texts` may read beyond a text.

  [[nodiscard]] std::size_t size() const { return end_ - first_; }
  [[nodiscard]] bool is(DataType::Storage storage) const { return column_.type().storage == storage; }

  [[nodiscard]] bool is_null(std::int64_t row) const {
    return std::ranges::any_of(nullable_, [row](const ColumnView& level) { return level.is_null(row); });
  }

  template <std::int64_t PerMillisecond>
  bool push_times(Vector& out) const {
    const std::span counts(column_.numbers<std::int64_t>() + first_, size());
    const auto milliseconds = [](std::int64_t count) {
      return count / PerMillisecond - (count % PerMillisecond < 0 ? 1 : 0);
    };
    const auto [least, most] = std::ranges::minmax(counts);
    if (milliseconds(least) <= -max_duration.count() || milliseconds(most) >= max_duration.count())
      return false;
    if (nullable_.empty() && out.size() == 0) {
      std::ranges::transform(counts, out.fill_words(Value::Kind::time, size()).begin(), milliseconds);
      return true;
    }
    for (std::int64_t row = first_; row < end_; ++row)
      out.push_back(is_null(row) ? Value{}
                                 : Value::time(Timestamp{Duration{milliseconds(counts[row - first_])}}));
    return true;
  }

  template <class Offset>
  bool push_texts(Vector& out) const {
    const auto* const offsets = column_.numbers<Offset>();
    const char* const characters = column_.characters();
    const auto text_at = [&](std::int64_t row) {
      return std::string_view(characters + offsets[row], characters + offsets[row + 1]);
    };

    // Nothing is known to follow the last few.
    const std::int64_t padded_end =
        std::upper_bound(offsets + first_ + 1, offsets + end_ + 1, column_.end_of_characters() - padding) -
        offsets - 1;
    std::array<std::string_view, 256> texts;
    for (std::int64_t row = first_; row < padded_end; row += std::ssize(texts)) {
      const std::int64_t count = std::min(std::ssize(texts), padded_end - row);
      for (std::int64_t i = 0; i < count; ++i) texts[i] = text_at(row + i);
      for (std::int64_t i = 0; !nullable_.empty() && i < count; ++i) {
        if (is_null(row + i)) texts[i] = {};
      }
      out.push_padded_texts_or_nulls(Value::Kind::text, std::span(texts).first(count));
    }
    for (std::int64_t row = padded_end; row < end_; ++row)
      is_null(row) ? out.push_null() : out.push_text(Value::Kind::text, text_at(row));
    return true;
  }

  bool push_views(Vector& out) const {
    std::array<std::string_view, 256> texts;
    for (std::int64_t row = first_; row < end_; row += std::ssize(texts)) {
      const std::span group = std::span(texts).first(std::min(std::ssize(texts), end_ - row));
      bool is_padded = true;
      for (std::int64_t i = 0; i < std::ssize(group); ++i) {
        group[i] = {};
        if (!nullable_.empty() && is_null(row + i)) continue;
        const auto [text, end_of_buffer] = column_.view(row + i);
        group[i] = text;
        is_padded &= end_of_buffer - text.data() - std::ssize(text) >= padding;
      }
      if (is_padded) {
        out.push_padded_texts_or_nulls(Value::Kind::text, group);
        continue;
      }
      for (const std::string_view text : group)
        text.data() == nullptr ? out.push_null() : out.push_text(Value::Kind::text, text);
    }
    return true;
  }

  ColumnView column_;
  std::vector<ColumnView> nullable_;  // Of the column and the records around it.
  std::int64_t first_;
  std::int64_t end_;
};

}  // namespace

std::vector<int> leaves_in_use(const DataType& record, const WantedFields& wanted_fields) {
  std::set<int> leaves;
  const auto add = [&](const ColumnRoute& route) {
    for (int left = route.type->leaves(); left > 0; --left) leaves.insert(route.first_leaf + left - 1);
  };
  if (wanted_fields.whole_record) add({.type = &record});
  for (const WantedFields::Wanted& wanted : wanted_fields.named) {
    if (const std::optional<ColumnRoute> route = route_to(record, wanted.name)) add(*route);
  }
  return {leaves.begin(), leaves.end()};
}

BatchDecoder::BatchDecoder(const DataType& whole, DataType read, const WantedFields& wanted_fields, Zone zone)
    : type_(std::move(read)), zone_(std::move(zone)) {
  for (const auto& [name, slot, required] : wanted_fields.named) {
    const bool is_there = route_to(whole, name).has_value();
    targets_.push_back({name, slot, is_there ? route_to(type_, name) : std::nullopt});
    if (required && !is_there) refusal_ = why_missing(name, whole.paths());
  }
  if (wanted_fields.whole_record)
    targets_.push_back(
        {"", *wanted_fields.whole_record, ColumnRoute{.type = &type_}, wanted_fields.is_of_envelopes});
}

BatchDecoder::Reasons BatchDecoder::decode(const ArrowArray& batch, std::int64_t first, std::size_t count,
                                           std::span<Vector> fields) const {
  Reasons reasons;
  if (count == 0) return reasons;
  for (std::size_t row = 0; !refusal_.empty() && row < count; ++row) reasons.emplace(row, refusal_);
  for (const Target& target : targets_) {
    Vector& out = fields[target.slot];
    if (!target.route) {
      for (std::size_t row = 0; row < count; ++row) out.push_null();
      continue;
    }
    const ColumnSlice slice({type_, batch, zone_}, *target.route, first, count);
    if (target.is_envelope) {
      slice.push_envelopes(out);
      continue;
    }
    if (slice.push_integers(out) || slice.push_times(out) || slice.push_texts(out)) continue;
    slice.push_values(target.route->rest, out, [&](std::size_t row, std::string_view reason) {
      reasons.emplace(row, target.name.empty() ? std::string(reason) : in_field(target.name, reason));
    });
  }
  return reasons;
}

std::string in_field(std::string_view path, std::string_view reason) {
  return fmt::format("in the field {}, {}", in_quotes(path), reason);
}

}  // namespace tidemark::io::detail::arrow
