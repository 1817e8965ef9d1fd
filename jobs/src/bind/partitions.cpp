#include "bind/partitions.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "bind/context.hpp"
#include "errors/refuse.hpp"
#include "functions/characters.hpp"
#include "functions/kernel.hpp"
#include "functions/members.hpp"
#include "tidemark/sinks/detail/part_sink.hpp"

namespace tidemark::jobs {
namespace {

/// What a part of a time tells of the calendar, as strftime patterns: by itself, and as what is truncated to.
struct CalendarPart {
  std::string_view name;
  std::string_view alone;
  std::string_view truncated;
};

constexpr auto calendar_parts = std::to_array<CalendarPart>({
    {"year", "%Y", "%Y"},
    {"month", "%m", "%Y%m"},
    {"day", "%d", "%F"},
    {"dayofyear", "%j", ""},
    {"hour", "%H", "%F%H"},
    {"minute", "%M", "%F%R"},
});

CalendarPart calendar_part(std::string_view written) {
  const std::string name = ascii_lower(written);
  const auto* const found = std::ranges::find_if(calendar_parts, [&](const CalendarPart& part) {
    return name == part.name || name == std::string(part.name) + 's';
  });
  return found == calendar_parts.end() ? CalendarPart{} : *found;
}

/// An expression that tells something of a field's time, and a pattern that tells the same.
struct TimeTold {
  const Syntax* time = nullptr;
  std::string pattern;
};

bool is_cast_to_date(const Syntax& value) {
  return (value.name == "cast" || value.name == "::") && value.arguments.size() == 2 &&
         ascii_lower(to_string(value.arguments[1].literal)) == "date";
}

/// Whether its value is always the midnight that begins a day.
bool is_date(const Syntax& value) {
  if (value.name != "date_trunc" || value.arguments.size() != 2) return is_cast_to_date(value);
  std::string unit = ascii_lower(to_string(value.arguments[0].literal));
  if (unit.ends_with('s')) unit.pop_back();
  return unit == "day" || unit == "week" || unit == "month" || unit == "quarter" || unit == "year";
}

TimeTold time_told_by(const Syntax& value) {
  const std::vector<Syntax>& arguments = value.arguments;
  if (value.kind == Syntax::Kind::field) return {&value, "%s"};
  if (arguments.size() == 1) return {arguments.data(), std::string(calendar_part(value.name).alone)};
  if (arguments.size() != 2) return {};
  const std::string first = to_string(arguments[0].literal);
  const std::string second = to_string(arguments[1].literal);
  if (value.name == "format_time") return {arguments.data(), second};
  if (value.name == "date_trunc") return {&arguments[1], std::string(calendar_part(first).truncated)};
  if (value.name == "date_part" || value.name == "extract")
    return {&arguments[1], std::string(calendar_part(first).alone)};
  if (is_cast_to_date(value)) return {arguments.data(), "%F"};
  return {};
}

std::optional<Partition::Of> stamp_time_in(const std::string& field, const Relation& input) {
  const std::optional<OutputColumn::From> stamp = input.stamp_of(field);
  if (stamp == OutputColumn::From::window_start) return Partition::Of::window_start;
  if (stamp == OutputColumn::From::window_end) return Partition::Of::window_end;
  const bool is_own_field = input.records != nullptr && input.presence(field) == Presence::present;
  const bool is_event_time = field == time_field ? !input.properties.has_other_time && !is_own_field
                                                 : field == input.properties.event_time_field;
  return is_event_time ? std::optional{Partition::Of::event_time} : std::nullopt;
}

void follow_time(const Syntax& value, const Relation& input, Partition& partition) {
  const auto [time, pattern] = time_told_by(value);
  if (time == nullptr || time->kind != Syntax::Kind::field) return;
  if (const auto of = stamp_time_in(time->name, input)) {
    partition.time_format = pattern;
    partition.of = *of;
  }
}

std::string partition_name(const Syntax& value, const std::string& text) {
  const bool names_itself = value.kind == Syntax::Kind::field || !calendar_part(value.name).name.empty();
  if (!names_itself || value.name.starts_with('_'))
    refuse("`{0}` needs a name for its folders, as in NAME={0}", text);
  return value.name;
}

}  // namespace

PartitionBinder::PartitionBinder(const SinkSpec& spec, const Relation& input,
                                 const std::vector<TypedColumn>& columns, const Diagnostics& diagnostics)
    : output_(spec.output), bad_to_(input.properties.bad_to) {
  for (std::size_t i = 0; i < spec.partitions.size(); ++i)
    diagnostics.at("partition-by", i).attempt([&] {
      levels_.push_back(bind(spec.partitions[i], input, columns));
    });
}

PartitionBinder::Level PartitionBinder::bind(const std::string& text, const Relation& input,
                                             const std::vector<TypedColumn>& columns) {
  const auto [given, phrase] = input.presence(text) == Presence::present
                                   ? Assignment{std::nullopt, Phrase::of_name(text)}
                                   : parse_assignment(text);
  const Syntax syntax = input.presence(phrase.text()) == Presence::present
                            ? Syntax{.kind = Syntax::Kind::field, .name = phrase.text()}
                            : phrase.tree();
  const bool is_field = syntax.kind == Syntax::Kind::field;
  Level level{{given ? *given : partition_name(syntax, text)}};
  follow_time(syntax, input, level.partition);
  // A part of the `--time` field is taken from the time that was read there, however that was spelled.
  const bool follows_time = !is_field && (!level.partition.time_format.empty() || is_date(syntax));
  const auto reader = [&](const std::string& field) {
    return follows_time && field == input.properties.event_time_field ? event_time_reader()
                                                                      : input.reader(field);
  };
  level.value = is_field ? reader(syntax.name) : bind_expression(phrase, {reader, input.properties.zone});
  // As an instant in UTC, that midnight could name the day before.
  if (is_date(syntax)) {
    const auto [unnamed, date] = parse_assignment(fmt::format("format_time({}, '%F')", phrase.text()));
    level.value = bind_expression(date, {reader, input.properties.zone});
  }

  const std::string& name = level.partition.name;
  const bool is_itself = is_field && syntax.name == name;
  const bool is_column = std::ranges::count(columns, name, &OutputColumn::name) > 0;
  // Readers such as DuckDB ignore the case of names.
  const auto hidden = std::ranges::find_if(columns, [&](const OutputColumn& column) {
    return ascii_lower(column.name) == ascii_lower(name) && !(is_itself && column.name == name);
  });
  if (hidden != columns.end())
    refuse(
        "the output has a column \"{}\" too, which the folders would hide; give them another name, as in "
        "by_{}={}",
        hidden->name, name, phrase.text());
  const bool has_records = std::ranges::count(columns, OutputColumn::From::members, &OutputColumn::from) > 0;
  level.is_written = is_column || (is_itself && has_records && name.find('.') == std::string::npos);
  return level;
}

plan::Project PartitionBinder::add_values(plan::Id rows, std::string name, OutputLayout& layout) const {
  plan::Project project{.input = rows, .name = std::move(name), .bad_to = bad_to_};
  const auto load = [&](const std::string& field, Expression value) {
    project.loads.push_back({field, project.width, std::move(value)});
    return project.width++;
  };
  for (OutputColumn& column : layout.columns) {
    if (column.from != OutputColumn::From::position && column.from != OutputColumn::From::members) continue;
    column.position =
        load(column.name.empty() ? "record" : column.name, Expression::column(column.position, column.name));
  }
  for (const auto& [partition, value, is_written] : levels_) {
    const auto checked = [room = sinks::detail::room_for_folder(output_, levels_.size()),
                          folder = partition.name](const Value& each) {
      sinks::detail::check_folder(folder, each, room);
      return Value{};
    };
    const std::size_t position = load(partition.name, value);
    project.projection.checks.push_back(
        mapped(Type::any, checked, Expression::column(position, partition.name)));
    if (!is_written) layout.columns.push_back({partition.name, OutputColumn::From::position, position});
    layout.partitions.push_back(partition);
  }
  return project;
}

}  // namespace tidemark::jobs
