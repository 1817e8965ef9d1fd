#include "parts/folders.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "tidemark/io/detail/folder_names.hpp"
#include "tidemark/io/detail/row_formatter.hpp"
#include "tidemark/io/detail/schemes.hpp"
#include "tidemark/sinks/detail/part_sink.hpp"
#include "tidemark/windows.hpp"

namespace tidemark::sinks {

using detail::check_folder;
using detail::room_for_folder;
using io::detail::folder_name;
using io::detail::scheme_of;

namespace {

/// The letters of a strftime pattern's conversions.
std::string conversions_in(std::string_view pattern) {
  std::string letters;
  for (std::size_t at = pattern.find('%'); at != std::string_view::npos; at = pattern.find('%', at + 1)) {
    at = pattern.find_first_not_of("EO-_^#*0123456789", at + 1);
    if (at == std::string_view::npos) break;
    letters += pattern[at];
  }
  return letters;
}

/// How many units they tell, from the year down and with no gap. An hour without its day comes again.
std::size_t units_told_by(std::string_view conversions) {
  constexpr std::array<std::string_view, 5> telling{"YyFDs", "mbBhjFDs", "dejFDs", "HkRTs", "MRTs"};
  const auto is_told = [&](std::string_view letters) {
    return conversions.find_first_of(letters) != std::string_view::npos;
  };
  return std::ranges::find_if_not(telling, is_told) - telling.begin();
}

std::optional<Timestamp> time_in_stamp(Partition::Of of, const Stamp& stamp) {
  Timestamp time = stamp.time;
  if (of != Partition::Of::event_time)
    time = of == Partition::Of::window_start ? stamp.window.start : stamp.window.end;
  return time > min_time && time < end_of_global_window ? std::optional{time} : std::nullopt;
}

std::vector<OutputColumn> sources_of(const Partition& partition, const std::vector<OutputColumn>& columns) {
  const std::string& name = partition.name;
  if (name.empty() || name.starts_with('_') || name.starts_with('.'))
    throw InvalidPipeline(fmt::format(
        "readers pass over a folder named \"{}=…\"; give the partition a name that starts with a letter",
        name));
  std::vector<OutputColumn> records;
  std::vector<OutputColumn> own;
  for (const OutputColumn& column : columns) {
    if (column.from == OutputColumn::From::members) {
      records.push_back(column);
    } else if (partition.is_column && column.name == name) {
      own = {column};
    } else if (is_same_column(column.name, name)) {
      throw InvalidPipeline(
          fmt::format(R"(the partition "{}" would hide the column "{}"; rename one)", name, column.name));
    }
  }
  if (!own.empty()) return own;
  if (partition.is_column && records.empty())
    throw InvalidPipeline(fmt::format("there is no column \"{}\" to partition by; check its name", name));
  return records;
}

}  // namespace

bool is_same_column(std::string_view one, std::string_view other) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::equal(one, other, {}, lower, lower);
}

std::size_t detail::room_for_folder(std::string_view path, std::size_t levels) {
  // Each level gets an equal share of what a whole path may have, beside a part's name.
  const std::size_t longest_path = scheme_of(path).is_local() ? 4000 : 980;
  constexpr std::size_t longest_name = 256;
  return std::min(longest_name,
                  (longest_path - std::min(path.size(), longest_path)) / std::max<std::size_t>(levels, 1));
}

void detail::check_folder(std::string_view name, const Value& value, std::size_t room) {
  // Most values fit even if each byte is escaped, and a number or a time has fewer than this.
  constexpr std::size_t short_value = 32;
  const bool is_short =
      value.is_text() ? value.as_text().size() <= short_value : value.kind() < Value::Kind::text;
  if ((is_short && 3 * (name.size() + short_value + 1) <= room) || folder_name(name, value).size() < room)
    return;
  throw BadInput(
      fmt::format("\"{}\" is {}, which makes the path of its folder too long; partition by a part of it",
                  name, excerpt(value)));
}

Folders::Folders(std::string_view root, const OutputOptions& options,
                 const std::vector<OutputColumn>& columns)
    : room_(room_for_folder(root, options.partitions.size())),
      zone_name_(options.times.zone),
      zone_(zone_name_.value_or("UTC")) {
  std::map<Partition::Of, std::string> told;
  for (const Partition& partition : options.partitions) {
    if (std::ranges::any_of(levels_,
                            [&](const Level& each) { return is_same_column(each.name, partition.name); }))
      throw InvalidPipeline(fmt::format("two partitions are named \"{}\"; rename one", partition.name));
    std::string& conversions = told[partition.of];
    const std::size_t before = units_told_by(conversions);
    const std::size_t units = units_told_by(conversions += conversions_in(partition.time_format));
    if (units > before) timed_ = {levels_.size(), static_cast<CalendarUnit>(units - 1)};
    levels_.push_back({partition, sources_of(partition, columns)});
  }
}

void Folders::open(const StreamTraits& traits) {
  traits_ = traits;
  if (!zone_name_) zone_ = Zone(std::string(traits.zone));
  for (const Level& level : levels_) {
    if (!level.is_column && level.of != Partition::Of::event_time && !traits.windowed)
      throw InvalidPipeline(fmt::format(
          "the partition \"{}\" follows windows, but the stream has none; partition by the event time",
          level.name));
  }
}

Value Folders::column_value(const Level& level, const Row& row, const Stamp& stamp) {
  for (const OutputColumn& column : level.sources) {
    if (column.from == OutputColumn::From::position) return row.at(column.position);
    if (column.from != OutputColumn::From::members) return stamp_value(column.from, stamp);
    if (row.at(column.position).kind() != Value::Kind::object) continue;
    const std::span<const Member> members = row[column.position].as_object();
    if (const auto found = std::ranges::find(members, level.name, &Member::name); found != members.end())
      return found->value;
  }
  return {};
}

void Folders::append_key(Encoder& key, const Row& row, const Stamp& stamp) const {
  for (const Level& level : levels_) {
    if (level.is_column) {
      tidemark::encode(column_value(level, row, stamp), key);
      continue;
    }
    const Timestamp time = time_in_stamp(level.of, stamp).value_or(min_time);
    const bool may_show_fractions = level.time_format.find("%E") != std::string::npos;
    tidemark::encode(may_show_fractions ? time : Timestamp{std::chrono::floor<std::chrono::seconds>(time)},
                     key);
  }
}

Folder Folders::folder_of(const Row& row, const Stamp& stamp) const {
  Folder folder;
  for (std::size_t index = 0; index < levels_.size(); ++index) {
    const Level& level = levels_[index];
    const std::optional<Timestamp> time = time_in_stamp(level.of, stamp);
    Value value;
    if (level.is_column) {
      value = column_value(level, row, stamp);
    } else if (time) {
      value = Value::text(zone_.format(level.time_format, *time));
    }
    check_folder(level.name, value, room_);
    folder.path += folder_name(level.name, value);
    folder.path += '/';
    if (!time || !timed_ || timed_->level != index) continue;
    if (const auto closing = closing_of(level.of, zone_.end_of(timed_->unit, *time))) {
      folder.marked_size = folder.path.size();
      folder.complete_at = *closing + traits_.lateness;
    }
  }
  return folder;
}

std::optional<Timestamp> Folders::closing_of(Partition::Of of, Timestamp end) const {
  if (traits_.windows == nullptr) return end;
  // A session can grow for ever, keeping its start and withdrawing its earlier rows.
  if (traits_.windows->merges() && (traits_.retracts || of == Partition::Of::window_start))
    return std::nullopt;
  if (of == Partition::Of::window_end || (of == Partition::Of::event_time && !traits_.panes)) return end;
  return traits_.windows->latest_end(end - tick);
}

std::string Folders::describe() const {
  std::string names;
  for (const Level& level : levels_) names.append(names.empty() ? "" : "/").append(level.name);
  return names;
}

}  // namespace tidemark::sinks
