#include "bind/table_columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "bind/field_sample.hpp"
#include "functions/kernel.hpp"
#include "functions/members.hpp"
#include "tidemark/io/detail/names.hpp"

namespace tidemark::jobs {
namespace {

const std::string whole_table_row(Field::whole_record);

bool is_or_is_inside(std::string_view path, std::string_view name) {
  return path == name || is_inside(path, name);
}

bool has_member_for(const Value& object, std::string_view path) {
  const auto holds_it = [&](const Member& member) { return is_or_is_inside(path, member.name); };
  return object.kind() == Value::Kind::object && std::ranges::any_of(object.as_object(), holds_it);
}

/// Warns once of a field that neither the records nor their rows seem to have. Safe on any thread.
class NameCheck {
 public:
  NameCheck(std::string field, std::string prefix, Notify notify)
      : field_(std::move(field)), prefix_(std::move(prefix)), notify_(std::move(notify)) {}

  void see(const Value& row, const Value& record) {
    if (is_settled_.load(std::memory_order_relaxed)) return;
    if (has_member_for(record, field_) ||
        has_member_for(row, std::string_view(field_).substr(prefix_.size()))) {
      is_settled_ = true;
      return;
    }
    if (row.is_null()) return;
    const std::uint64_t misses = ++misses_;
    if (misses != 1 && misses != most_misses) return;
    std::vector<std::string> names;
    for (const Member& member : members_of(row)) names.push_back(prefix_ + member.name);
    for (const Member& member : members_of(record)) names.push_back(member.name);
    if ((misses == 1 && !nearest_name(field_, names)) || is_settled_.exchange(true)) return;
    notify_(
        fmt::format(R"(WARNING: so far neither a record nor the row that it found has the field "{}"; {})",
                    field_, suggest_name(field_, names)));
  }

 private:
  /// A name that is like no other may be that of an optional field.
  static constexpr std::uint64_t most_misses = 100;

  std::string field_;
  std::string prefix_;
  Notify notify_;
  std::atomic<bool> is_settled_ = false;
  std::atomic<std::uint64_t> misses_ = 0;
};

std::vector<std::string> outermost_names(const ResolvedSource& resolved) {
  const FieldNames all = sample_field_names(resolved).value_or(FieldSample{}).names;
  std::vector<std::string> names;
  for (const std::string& name : all) {
    const auto holds_it = [&](const std::string& other) { return is_inside(name, other); };
    if (std::ranges::none_of(names, holds_it)) names.push_back(name);
  }
  return names;
}

}  // namespace

TableColumns::TableColumns(const LookupTable& table, const LookupSpec& spec, const std::vector<LookupKey>& on,
                           const Diagnostics& diagnostics)
    : side_{table.rows}, prefix_(spec.prefix) {
  const Relation& rows = *table.rows;
  for (std::size_t i = 0; i < on.size(); ++i) {
    side_.key_names.push_back(on[i].column);
    diagnostics.at("on", i).attempt([&] { side_.key.push_back(rows.reader(on[i].column)); });
  }
  if (!spec.columns.empty()) {
    columns_.emplace();
    for (std::size_t i = 0; i < spec.columns.size(); ++i) {
      if (diagnostics.at("add", i).attempt([&] { side_.store(spec.columns[i]); }))
        columns_->push_back(spec.columns[i]);
    }
    return;
  }

  // Most records have a time of the same name, and would lose it to the time of the row's last change.
  left_out_ = side_.key_names;
  for (const auto& [field, spelling] : rows.properties.time_fields) {
    if (prefix_.empty() && !field.empty()) left_out_.push_back(field);
  }
  columns_ = rows.names();
  if (!columns_ && table.resolved != nullptr) sampled_ = outermost_names(*table.resolved);
  std::erase_if(columns_ ? *columns_ : sampled_, [&](const std::string& name) {
    return std::ranges::count(left_out_, name) > 0 || (prefix_.empty() && rows.stamp_of(name));
  });
  diagnostics.attempt([&] {
    for (const std::string& column : columns_.value_or(std::vector{whole_table_row})) side_.store(column);
  });
}

std::optional<std::string> TableColumns::column_of(const std::string& field) const {
  if (!field.starts_with(prefix_)) return std::nullopt;
  std::string column = field.substr(prefix_.size());
  if (columns_) return holder_of(column) != nullptr ? std::optional{column} : std::nullopt;
  // Such as `_time` and `_offset`, which say where the record is from.
  const bool is_place = field.starts_with('_') && prefix_.empty();
  const auto holds_it = [&](const std::string& name) { return is_or_is_inside(column, name); };
  return is_place || std::ranges::any_of(left_out_, holds_it) ? std::nullopt : std::optional{column};
}

const std::string* TableColumns::holder_of(const std::string& column) const {
  if (side_.stored.contains(column)) return &side_.stored.find(column)->first;
  const auto found =
      std::ranges::find_if(side_.stored, [&](const auto& each) { return is_inside(column, each.first); });
  return found == side_.stored.end() ? nullptr : &found->first;
}

Presence TableColumns::presence(const std::string& field) const {
  const std::optional<std::string> column = column_of(field);
  if (!column) return Presence::absent;
  if (std::ranges::count(sampled_, *column) > 0) return Presence::present;
  return columns_ ? Presence::present : side_.relation->presence(*column);
}

std::optional<std::vector<std::string>> TableColumns::names() const {
  std::optional<std::vector<std::string>> names = columns_;
  if (names) {
    for (std::string& name : *names) name.insert(0, prefix_);
  }
  return names;
}

Type TableColumns::type_of(const std::string& field) const {
  const auto found = side_.stored.find(column_of(field).value_or(""));
  return found == side_.stored.end() ? Type::any : found->second.type();
}

Expression TableColumns::stored(const std::string& column, std::size_t first) const {
  return Expression::column(first + side_.position_of(column), {});
}

Expression TableColumns::reader(const std::string& field, std::size_t first) const {
  const std::string column = field.substr(prefix_.size());
  const std::string* holder = holder_of(column);
  if (holder == nullptr) return member_of(stored(whole_table_row, first), column);
  if (*holder == column) return stored(column, first);
  return member_of(stored(*holder, first), column.substr(holder->size() + 1));
}

Expression TableColumns::reader_or(const std::string& field, std::size_t first, const Expression& own) const {
  const auto choose = [column = field.substr(prefix_.size())](const Value& row, const Value& of_record) {
    return has_member_for(row, column) ? member_at(row, column) : of_record;
  };
  return mapped<OnNull::call>(Type::any, choose, stored(whole_table_row, first), own);
}

Expression TableColumns::with_name_check(const std::string& field, std::size_t first,
                                         const Expression& record, const Expression& value,
                                         const Notify& notify) const {
  const auto look = [check = std::make_shared<NameCheck>(field, prefix_, notify)](
                        const Value& row, const Value& of_record, const Value& found) {
    check->see(row, of_record);
    return found;
  };
  return mapped<OnNull::call>(Type::any, look, stored(whole_table_row, first), record, value);
}

std::vector<ObjectPart> TableColumns::parts(std::size_t first) const {
  std::vector<ObjectPart> parts;
  if (columns_) {
    for (const std::string& column : *columns_) parts.push_back({prefix_ + column, stored(column, first)});
    return parts;
  }
  const auto added = [left_out = left_out_, sampled = sampled_](const Value& row) {
    std::vector<Member> members;
    members.reserve(sampled.size());
    for (const std::string& name : sampled) members.push_back({name, {}});
    for (Member& member : members_of(row)) {
      if (std::ranges::count(left_out, member.name) == 0)
        set_member(members, member.name, std::move(member.value));
    }
    return Value::object(std::move(members));
  };
  parts.push_back({prefix_, mapped<OnNull::call>(Type::any, added, stored(whole_table_row, first)), true});
  return parts;
}

}  // namespace tidemark::jobs
