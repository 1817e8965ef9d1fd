#include "tidemark/io/detail/row_formatter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>

#include "text/text.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/detail/paths.hpp"
#include "write/json_appender.hpp"

namespace tidemark {
namespace {

using From = OutputColumn::From;

const Value& value_at(const OutputColumn& column, const Row& row) {
  if (column.position < row.size()) return row[column.position];
  throw InvalidPipeline(fmt::format("column {} is at position {}, but a row has only {} values",
                                    io::detail::in_quotes(column.name), column.position, row.size()));
}

/// For any column but `members`.
template <class Use>
void with_value(const OutputColumn& column, const Row& row, const Stamp& stamp, Use use) {
  if (column.from == From::position) {
    use(value_at(column, row));
  } else {
    use(stamp_value(column.from, stamp));
  }
}

std::span<const Member> members_at(const OutputColumn& column, const Row& row) {
  const Value& value = value_at(column, row);
  return value.kind() == Value::Kind::object ? value.as_object() : std::span<const Member>{};
}

std::vector<std::string> names_of(std::span<const Member> members) {
  std::vector<std::string> names(members.size());
  std::ranges::transform(members, names.begin(), &Member::name);
  return names;
}

/// Other programs go by a file's name, so it must not promise what is not in it.
void check_extension(std::string_view path, const WriteOptions& options) {
  const std::string last = io::detail::last_extension(path);
  if (last == ".bz2" || last == ".xz" || last == ".lz4" || last == ".zip")
    throw InvalidPipeline(
        fmt::format("{} files are not written; end {} with .gz or .zst to compress it", last, path));
  const std::string own = io::detail::extension_of(path);
  if (!options.format && (own == ".orc" || own == ".arrow" || own == ".xlsx")) {
    throw InvalidPipeline(
        fmt::format("{} files are not written; end {} with .jsonl, .csv or .parquet", own, path));
  }
  const bool is_named_parquet = format_of(path) == Format::parquet;
  if (is_named_parquet && options.format.value_or(Format::parquet) != Format::parquet)
    throw InvalidPipeline(
        fmt::format("{} would not hold Parquet; give it the extension of its format", path));
  if (last != own && (is_named_parquet || options.format == Format::parquet)) {
    throw InvalidPipeline(io::detail::advice(
        "Parquet is compressed inside, so {} could not be read; leave out {}, and give --compression", path,
        last));
  }
}

/// Text that is already guarded counts too, so that taking one apostrophe off always gives the original.
bool looks_like_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" '");
  if (first == std::string_view::npos || text == "-") return false;
  return std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos &&
         io::detail::parse_number(text).is_null();
}

/// Every field was followed by a separator; the last of those becomes the line's end.
void end_line(std::string& out, std::size_t start, char end) {
  if (out.size() > start) out.pop_back();
  out += end;
}

}  // namespace

Value stamp_value(From from, const Stamp& stamp) {
  switch (from) {
    case From::window_start: return stamp.window.is_global() ? Value{} : Value::time(stamp.window.start);
    case From::window_end: return stamp.window.is_global() ? Value{} : Value::time(stamp.window.end);
    case From::timing: return Value::text(to_string(stamp.pane.timing));
    case From::pane: return Value::integer(stamp.pane.index);
    default: return Value::boolean(stamp.retraction);
  }
}

RowFormatter::RowFormatter(std::vector<OutputColumn> columns, const WriteOptions& options)
    : format_(options.format.value_or(Format::jsonl)),
      separator_(options.separator.value_or(',')),
      guard_formulas_(options.guard_formulas) {
  if (format_ == Format::avro || format_ == Format::w3c) {
    throw InvalidPipeline(fmt::format("{} can be read but not written; write a .jsonl or .csv file",
                                      format_ == Format::avro ? "Avro" : "The W3C format"));
  }
  if (format_ == Format::parquet)
    throw InvalidPipeline("Parquet is a format of whole files; give a file or a folder, or write JSON Lines");
  io::detail::check_separator(separator_);
  std::set<std::string> names;
  for (OutputColumn& column : columns) {
    if (column.from != From::members && !names.insert(column.name).second) {
      throw InvalidPipeline(
          fmt::format("two output columns are named {}; rename one", io::detail::in_quotes(column.name)));
    }
    Slot& slot = slots_.emplace_back(Slot{std::move(column)});
    io::detail::append_json_name(slot.json_name, slot.name);
  }
}

bool RowFormatter::needs_first_row() const {
  return format_ == Format::csv && std::ranges::find(slots_, From::members, &Slot::from) != slots_.end();
}

void RowFormatter::take_columns_from(const Row& first) {
  for (Slot& slot : slots_) {
    if (slot.from != From::members) continue;
    slot.members = names_of(members_at(slot, first));
  }
}

std::vector<std::vector<std::string>> RowFormatter::member_names() const {
  std::vector<std::vector<std::string>> names;
  for (const Slot& slot : slots_) {
    if (slot.from == From::members && format_ == Format::csv) names.push_back(slot.members);
  }
  return names;
}

bool RowFormatter::take_columns(const std::vector<std::vector<std::string>>& names) {
  if (std::ssize(names) != std::ranges::count(slots_, From::members, &Slot::from)) return false;
  auto next = names.begin();
  for (Slot& slot : slots_) {
    if (slot.from == From::members) slot.members = *next++;
  }
  return true;
}

bool RowFormatter::has_column(std::string_view name) const {
  return std::ranges::any_of(
      slots_, [&](const Slot& slot) { return slot.from != From::members && slot.name == name; });
}

std::string RowFormatter::other_name(std::string name, const std::vector<std::string>& siblings) const {
  while (has_column(name) || std::ranges::count(siblings, name) > 0) io::detail::add_input_prefix(name);
  return name;
}

std::string RowFormatter::header() const {
  std::string line;
  if (format_ != Format::csv) return line;
  for (const Slot& slot : slots_) {
    if (slot.from != From::members) append_csv_cell(line, Value::text(slot.name));
    for (const std::string& name : slot.members)
      append_csv_cell(line, Value::text(has_column(name) ? other_name(name, slot.members) : name));
  }
  if (!line.empty()) line.back() = '\n';
  return line;
}

void RowFormatter::append(std::string& out, const Row& row, const Stamp& stamp) const {
  switch (format_) {
    case Format::jsonl: append_json_line(out, row, stamp); break;
    case Format::csv: append_csv_line(out, row, stamp); break;
    case Format::text: append_text_line(out, row, stamp); break;
    case Format::avro:
    case Format::parquet:
    case Format::w3c: throw std::logic_error("the constructor must refuse a format that has no lines");
  }
}

void RowFormatter::append(std::string& out, const Elements<Row>& rows) const {
  const detail::Batch& batch = rows.batch();
  const io::detail::Vectors& values = detail::values_of<Row>(batch.values());
  if (format_ == Format::jsonl && has_only_named_columns(values.common_width()))
    return append_json_lines(out, batch);
  std::size_t index = 0;
  values.for_each(batch.selection(), [&](const Row& row) { append(out, row, batch.stamp(index++)); });
}

bool RowFormatter::has_only_named_columns(std::size_t width) const {
  return !slots_.empty() && std::ranges::all_of(slots_, [width](const Slot& slot) {
    return slot.from == From::position ? slot.position < width : slot.from != From::members;
  });
}

/// Straight from the vectors and the stamps' columns.
[[gnu::flatten]] void RowFormatter::append_json_lines(std::string& out, const detail::Batch& rows) const {
  const io::detail::Vectors& values = detail::values_of<Row>(rows.values());
  std::vector<io::detail::JsonAppender::Piece> names;
  names.reserve(slots_.size());
  for (const Slot& slot : slots_) names.emplace_back((names.empty() ? '{' : ',') + slot.json_name);
  io::detail::JsonAppender json(out);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Window& window = rows.windows[i];
    for (auto name = names.begin(); const Slot& slot : slots_) {
      json.raw(*name++);
      switch (slot.from) {
        case From::position: json.value(values.field(slot.position), rows.row(i)); break;
        case From::window_start: window.is_global() ? json.raw("null") : json.time(window.start); break;
        case From::window_end: window.is_global() ? json.raw("null") : json.time(window.end); break;
        case From::timing: json.timing(rows.panes[i].timing); break;
        case From::pane: json.integer(rows.panes[i].index); break;
        default: json.raw(rows.retractions[i] != 0 ? "true" : "false");
      }
    }
    json.raw("}\n");
  }
  json.flushed();
}

void RowFormatter::append_json_line(std::string& out, const Row& row, const Stamp& stamp) const {
  io::detail::JsonAppender json(out);
  char before = '{';
  for (const Slot& slot : slots_) {
    if (slot.from != From::members) {
      json.raw(std::exchange(before, ','));
      json.raw(slot.json_name);
      with_value(slot, row, stamp, [&](const Value& value) { json.value(value); });
      continue;
    }
    const auto members = members_at(slot, row);
    for (const Member& member : members) {
      json.raw(std::exchange(before, ','));
      if (has_column(member.name)) {
        io::detail::append_json_name(json.flushed(), other_name(member.name, names_of(members)));
      } else {
        io::detail::append_json_name(json.flushed(), member.name);
      }
      json.value(member.value);
    }
  }
  json.raw(before == '{' ? "{}\n" : "}\n");
  json.flushed();
}

void RowFormatter::append_csv_line(std::string& out, const Row& row, const Stamp& stamp) const {
  const std::size_t start = out.size();
  for (const Slot& slot : slots_) {
    if (slot.from == From::members) {
      append_csv_members(out, slot, row);
    } else {
      with_value(slot, row, stamp, [&](const Value& value) { append_csv_cell(out, value); });
    }
  }
  // Readers pass over an empty line.
  if (out.size() == start + 1) out.insert(start, "\"\"");
  end_line(out, start, '\n');
}

void RowFormatter::append_csv_members(std::string& out, const Slot& slot, const Row& row) const {
  const auto members = members_at(slot, row);
  if (std::ranges::equal(members, slot.members, {}, &Member::name)) {
    for (const Member& member : members) append_csv_cell(out, member.value);
    return;
  }
  for (const Member& member : members) {
    if (std::ranges::find(slot.members, member.name) != slot.members.end()) continue;
    throw Error(fmt::format(
        "a record has the field {}, but CSV took its columns from the first record, which does not; "
        "write JSON Lines (a .jsonl file) instead, or give the first record that field too, as null",
        io::detail::in_quotes(member.name)));
  }
  for (const std::string& name : slot.members) {
    const auto member = std::ranges::find(members, name, &Member::name);
    append_csv_cell(out, member == members.end() ? Value{} : member->value);
  }
}

void RowFormatter::append_csv_cell(std::string& out, const Value& value) const {
  const std::size_t start = out.size();
  if (guard_formulas_ && value.is_text() && looks_like_formula(value.as_text())) out += '\'';
  append_text(out, value);

  // A spreadsheet may split at any usual separator, whichever this file uses.
  const auto is_special = [&](char c) {
    return c == separator_ || c == '"' || c == ',' || c == ';' || c == '\t' || c == '\n' || c == '\r';
  };
  if (std::any_of(out.begin() + static_cast<std::ptrdiff_t>(start), out.end(), is_special)) {
    const std::string text = out.substr(start);
    out.resize(start);
    out += '"';
    for (const char c : text) out.append(c == '"' ? 2 : 1, c);
    out += '"';
  }
  out += separator_;
}

void RowFormatter::append_text_line(std::string& out, const Row& row, const Stamp& stamp) const {
  std::vector<std::string> texts;
  for (const Slot& slot : slots_) {
    if (slot.from != From::members) {
      with_value(slot, row, stamp, [&](const Value& value) { texts.push_back(to_string(value)); });
      continue;
    }
    for (const Member& member : members_at(slot, row)) texts.push_back(to_string(member.value));
  }
  const std::size_t start = out.size();
  for (const std::string& text : texts) {
    // A lone value is a line for people, who expect its backslashes as they were.
    io::detail::append_printable(out, text, texts.size() > 1);
    out += '\t';
  }
  end_line(out, start, '\n');
}

WriteOptions options_for_path(std::string_view path, WriteOptions options) {
  check_extension(path, options);
  if (path.ends_with('/')) path.remove_suffix(1);
  if (!options.format) options.format = format_of(path);
  if (!options.separator && io::detail::extension_of(path) == ".tsv") options.separator = '\t';
  return options;
}

}  // namespace tidemark
