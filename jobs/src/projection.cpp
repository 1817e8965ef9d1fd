#include "projection.hpp"

#include "expression/syntax.hpp"
#include "field_watch.hpp"
#include "origin.hpp"
#include "refuse.hpp"
#include "tidemark/io/message.hpp"
#include "tidemark/io/names.hpp"
#include "tidemark/jobs/parse.hpp"
#include "tidemark/pipeline.hpp"

namespace tidemark::jobs {
namespace {

using Kind = Value::Kind;

Window parse_time_range(std::string_view text, const TimeOptions& spelling) {
  const std::size_t dots = text.find("..");
  if (dots == std::string_view::npos)
    refuse("expected FROM..TO, as in 2025-01-01..2025-02-01, but found `{}`", text);
  Window range;
  if (dots > 0) range.start = parse_time(text.substr(0, dots), spelling);
  if (dots + 2 < text.size()) range.end = parse_time(text.substr(dots + 2), spelling);
  if (range.start >= range.end) refuse("`{}` is empty; put the earlier time first", text);
  return range;
}

/// Such as `Body Mass (g)`: no expression, and with nothing to suggest that one was meant.
bool can_only_be_a_name(std::string_view text) {
  if (text.find_first_of("'\"+*=<>|,") != std::string_view::npos) return false;
  if (const auto bracket = text.find('(', 1); bracket != std::string_view::npos && text[bracket - 1] != ' ')
    return false;
  try {
    static_cast<void>(compile(text, {[](const std::string&) { return Expression::constant({}); }}));
    return false;
  } catch (const InvalidPipeline&) {
    return true;
  }
}

bool is_message_field(std::string_view name) {
  return name == Message::topic_field || name == Message::partition_field || name == Message::offset_field ||
         name == Message::key_field || name == Message::time_field;
}

}  // namespace

void Projection::Preparation::operator()(Row& row) const {
  Value& value = row[position];
  if (computed) value = (*computed)(row);
  if (use == Use::as_read || value.kind() == Kind::integer || value.kind() == Kind::real) return;
  if (use != Use::ordered) {
    value = to_number(value, name);
    if (use != Use::summand || value.kind() != Kind::big_integer) return;
    throw BadInput(fmt::format("field \"{}\": {} overflows a 64-bit sum; multiply by 1.0 to accept rounding",
                               name, excerpt(value)));
  }
  if (value.kind() == Kind::list || value.kind() == Kind::object) {
    throw BadInput(
        fmt::format("field \"{}\": {} has no order; name a field inside it", name, excerpt(value)));
  }
  // Text that an expression made is meant as text.
  if (value.kind() == Kind::cell || (value.kind() == Kind::text && !computed)) {
    if (Value number = to_number_or_null(value); !number.is_null() || is_missing(value))
      value = std::move(number);
  }
}

Projection::Projection(const Origin& origin, Notify notify)
    : origin_(origin), spec_(origin.spec()), notify_(std::move(notify)) {
  if (const auto& name = spec_.time) event_time_ = clock(*name, spec_.time_format);
  if (const auto& name = spec_.arrival)
    arrival_time_ = clock(*name, spec_.arrival_format.value_or(spec_.time_format));
}

std::size_t Projection::field(const std::string& name, Use use) {
  if (const auto known = positions_.find({name, use}); known != positions_.end()) return known->second;
  if (auto expression = built_in(name)) return computed(std::move(*expression), name, use);
  const std::size_t position = fields_.size();
  fields_.push_back({name});
  positions_[{name, use}] = position;
  if (use != Use::as_read) preparations_.push_back({position, use, name});
  return position;
}

std::size_t Projection::argument(const std::string& text, Use use) {
  if (sampled(text) || (!sample() && can_only_be_a_name(text))) return field(text, use);
  if (const Syntax syntax = parse_expression(text); syntax.kind == Syntax::Kind::field)
    return field(syntax.name, use);
  return computed(compile(text, {[this](const std::string& name) { return reader_of(name); }, spec_.zone}),
                  text, use);
}

void Projection::keep_if(const std::string& condition) {
  // A shell strips the quotes of `type = 'view'` so easily that the hint should not wait for the input's end.
  const auto checked_reader_of = [this](const std::string& name) {
    if (sample() && !sampled(name) && !name.starts_with('_')) {
      notify_(fmt::format("--where: the first records have no field \"{0}\"; if you meant text, write '{0}'",
                          name));
    }
    return reader_of(name);
  };
  condition_ =
      sampled(condition) ? reader_of(condition) : compile(condition, {checked_reader_of, spec_.zone});
}

ReadOptions<Row> Projection::read_options(SourceBase& source) const {
  ReadOptions<Row> options;
  options.max_future(spec_.max_future).idle_timeout(spec_.idle_timeout).idle_advance(spec_.idle_advance);
  if (event_time_) options.event_time(*event_time_);
  if (arrival_time_) options.arrival_time(*arrival_time_);
  if (spec_.watermark_delay) options.watermark_delay(*spec_.watermark_delay);
  options.on_bad(origin_.on_bad());
  if (spec_.time_range) {
    const Window range = blaming(
        "time-range", [&] { return parse_time_range(*spec_.time_range, {spec_.time_format, spec_.zone}); });
    options.time_range(range.start, range.end);
  }
  const auto watch = source.traits().endless ? std::make_shared<FieldWatch>(source, notify_) : nullptr;
  if (!watch && !condition_ && preparations_.empty()) return options;
  return options.screen([watch, condition = condition_, preparations = preparations_](Row& row) {
    if (watch) watch->count_record();
    if (condition && condition->truth(row) != true) return false;
    for (const Preparation& prepare : preparations) prepare(row);
    return true;
  });
}

void Projection::remember_units(Pipeline& pipeline) const {
  const auto remember = [&](std::string name, TimeReader reader) {
    pipeline.remember(
        std::move(name), [reader] { return reader.save(); },
        [reader](std::string_view saved) mutable { reader.restore(saved); });
  };
  if (event_time_) remember("time", event_time_->reader);
  if (arrival_time_) remember("arrival", arrival_time_->reader);
}

FieldNames Projection::numeric_fields() const {
  FieldNames names;
  for (const Preparation& preparation : preparations_) {
    if (!preparation.computed) names.insert(preparation.name);
  }
  return names;
}

Projection::Clock Projection::clock(const std::string& name, const std::string& format) {
  // The run would stop at the first record, and blame that for what is more likely a misspelling.
  const bool is_needed = origin_.on_bad() == OnBad::stop && !name.starts_with('_');
  if (const auto& names = sample(); is_needed && names && !names->contains(name)) {
    refuse("the first records have no field \"{}\"; {}", name,
           suggest_name(name, std::vector<std::string>(names->begin(), names->end())));
  }
  const auto [entry, is_new] = positions_.try_emplace({name, Use::as_read}, fields_.size());
  if (is_new) fields_.push_back({.name = name, .required = true});
  return {entry->second, TimeReader(name, {format, spec_.zone}, notify_)};
}

std::size_t Projection::computed(Expression expression, std::string name, Use use) {
  // The cheapest field holds the position until the value is computed.
  fields_.push_back({std::string(Field::line_number)});
  preparations_.push_back({fields_.size() - 1, use, std::move(name), std::move(expression)});
  return fields_.size() - 1;
}

std::optional<Expression> Projection::built_in(const std::string& name) {
  const bool of_kafka = !origin_.has_messages() && is_message_field(name);
  if ((name != "_time" && !of_kafka) || (name != spec_.time && sampled(name))) return std::nullopt;
  if (of_kafka) return Expression::constant({});
  if (!event_time_ && origin_.has_messages())
    return Expression::at(field(std::string(Message::time_field)), name);
  if (!event_time_) refuse("_time is the event time; name its field with --time");
  const auto evaluate = [clock = *event_time_](const Row& row, Value& scratch) -> const Value& {
    return scratch = Value::time(clock(row));
  };
  return Expression(evaluate, name);
}

Expression Projection::reader_of(const std::string& name) {
  if (auto expression = built_in(name)) return std::move(*expression);
  return Expression::at(field(name), name);
}

bool Projection::sampled(std::string_view name) {
  const auto& names = sample();
  return names && names->contains(name);
}

const std::optional<FieldNames>& Projection::sample() {
  if (!std::exchange(has_sampled_, true)) sample_ = sample_field_names(origin_);
  return sample_;
}

}  // namespace tidemark::jobs
